"""A recorder's workings: its timers, its background saving, and keeping every failure from the program."""

import contextlib
import functools
import hashlib
import itertools
import math
import multiprocessing
import re
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cpu import Clock
from perfmodels.calibration.recording import endings
from perfmodels.calibration.recording.blocks import Block, Channel, DeviceBlock, Key, Worker
from perfmodels.calibration.recording.events import Events
from perfmodels.calibration.recording.log import Account, Destination, Log, as_size
from perfmodels.common.text import quoted
from perfmodels.errors import DataError, PerfModelWarning
from perfmodels.model import architectures
from perfmodels.store.names import id_from, new_id

_UNSIZED = -math.inf
_ON_DEVICE = -2  # as a channel's number: the device, and with it the number, is found when a block is entered
_MOST_CHANNELS = 20_000
_MOST_COMPLAINTS = 20
_processor = functools.cache(machine.processor_name)
_recorders = itertools.count()


def _program_id() -> str:
    """The same in a program's spawned children, which have nothing else of their parent's but its secret key."""
    key = hashlib.sha256(multiprocessing.current_process().authkey).hexdigest()
    return id_from([key, 0 if endings.in_child() else next(_recorders)])


class Session:
    def __init__(self, destination: Destination, save_every: float | None, clock: Clock) -> None:
        self._destination, self._save_every, self._clock = destination, save_every, clock
        self._said: set[str] = set()
        self._program = _program_id()
        self.start_afresh(child=endings.in_child())
        endings.watch(self)

    def start_afresh(self, child: bool = True) -> None:
        """In a forked child: what the parent had, and any block that it had open, stays the parent's."""
        self.log = Log(self._program + new_id() * child, self._destination, self._clock, self.complain)
        self.worker = Worker(self.log)
        self._channels: dict[Key, Channel] = {}
        self._on_devices: dict[tuple[str, int, str], Channel] = {}
        self._events: dict[int, tuple[Events, dict[str, Any]]] = {}
        self._numbers: dict[Key, int] = {}
        self._closed = threading.Event()

    def timed(self, symbol: str, size: Any = None, *, arch: str = "cpu", size_unit: str = "n") -> Block:
        try:
            channel = self._channels[symbol, arch, size_unit]
        except (KeyError, TypeError):
            channel = self._open(symbol, arch, size_unit)
        block = Block() if channel.number != _ON_DEVICE else DeviceBlock()
        block.channel = channel
        block.open = False
        # Any other object may have changed by the time that the call is folded.
        block.size = size if type(size) is int or callable(size) else _UNSIZED if size is None else as_size(size)
        return block

    def _open(self, symbol: str, arch: str, size_unit: str) -> Channel:
        for name, text in {"symbol": symbol, "arch": arch, "size_unit": size_unit}.items():
            if not (isinstance(text, str) and text):
                raise DataError(f"The {name} is {repr(text)[:40]}; it must be text, as in timed('solve', size=n).")
        name, log = architectures.canonical(arch), self.log
        with log.lock:
            if not self._channels:
                self._begin()
            if re.fullmatch("cuda[0-9]*", name):
                number = _ON_DEVICE
            elif threads := architectures.threads(name):
                number = self._number(Account(symbol, name, size_unit, {"name": _processor(), "threads": threads}))
            else:
                raise DataError(f"{quoted(arch)} is not an architecture. Choose cpu, cpu:THREADS, cuda or cudaN.")
            channel = Channel(self, (symbol, arch, size_unit), number)
            if len(self._channels) < _MOST_CHANNELS:
                self._channels[symbol, arch, size_unit] = channel
        return channel

    def _number(self, account: Account) -> int:
        key = account.symbol, account.arch, account.size_unit
        if key not in self._numbers and (number := self.log.open_account(account)) >= 0:
            self._numbers[key] = number
        return self._numbers.get(key, -1)

    def device_channel(self, symbol: str, arch: str, size_unit: str) -> Channel:
        import cupy

        from perfmodels.calibration.devices.cuda import Cuda

        index = int(digits[0]) if (digits := re.findall("[0-9]+", arch)) else cupy.cuda.runtime.getDevice()
        if (channel := self._on_devices.get((symbol, index, size_unit))) is None:
            with self.log.lock:
                if index not in self._events:
                    self._events[index] = Events(index, self.log), Cuda.find()[index]
                events, device = self._events[index]
                self.log.concurrent = True
                number = self._number(Account(symbol, f"cuda{index}", size_unit, device))
                channel = Channel(self, (symbol, arch, size_unit), number, events)
                if number >= 0:
                    self._on_devices[symbol, index, size_unit] = channel
        return channel

    def _begin(self) -> None:
        endings.watch(self)
        endings.guard_child()
        self._closed = threading.Event()
        if self._save_every is not None:
            saver = threading.Thread(target=self._keep_saving, args=(self._closed,), name="perfmodels", daemon=True)
            self.safely(saver.start)

    def _keep_saving(self, closed: threading.Event) -> None:
        while not closed.wait(self._save_every):
            # It leaves CUDA alone: a query from this thread could spoil a graph that the program is capturing.
            self.safely(self.log.save, False)

    def save(self) -> bool:
        waited = [self.safely(events.collect, 0) for events, _ in list(self._events.values())]
        return self.safely(self.log.save, True) and all(waited)

    def close(self) -> None:
        self._closed.set()
        if self.save():
            endings.forget(self)
        self._channels.clear()  # should it be used again, it begins again

    def safely(self, action: Callable[..., object], *args: Any) -> bool:
        try:
            action(*args)
        except Exception as error:
            self.complain(f"The recorder could not save or time some calls, and the program goes on. {error}")
            return False
        return True

    def complain(self, message: str) -> None:
        if message not in self._said and len(self._said) < _MOST_COMPLAINTS:
            self._said.add(message)
            try:
                warnings.warn(message, PerfModelWarning, stacklevel=2)
            except Exception:  # the program turns warnings into errors
                with contextlib.suppress(Exception):
                    sys.stderr.write(f"perfmodels: {message}\n")
