"""A recorder's workings: its timers, its background saving, and keeping every failure from the program.

A *timer* is one symbol with its architecture and size unit, and has a *number* in the log. A *channel* is
what a timed block needs in order to record under one timer.
"""

import contextlib
import functools
import hashlib
import itertools
import multiprocessing
import sys
import threading
from collections.abc import Callable
from typing import Any

from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cuda import Cuda
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.recording import endings
from perfmodels.calibration.recording.blocks import Channel, DeviceBlock, Key, ThreadNumber, TimedBlock
from perfmodels.calibration.recording.events import Events
from perfmodels.calibration.recording.log import NOT_RECORDED, UNSIZED, Log, TimerLog, as_size
from perfmodels.calibration.recording.saving import Destination, Saver
from perfmodels.common.notes import Note, warn_user
from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.measurements.arch import Arch
from perfmodels.store.names import id_from, new_id

_ON_DEVICE = -2  # as a channel's number: the device, and with it the number, is found when a block is entered
_MOST_CHANNELS = 20_000
_MOST_WARNINGS = 20
_processor = functools.cache(machine.processor_name)
_recorders = itertools.count()


def _program_id() -> str:
    """The same in a program's spawned children, which have nothing else of their parent's but its secret key."""
    key = hashlib.sha256(multiprocessing.current_process().authkey).hexdigest()
    return id_from([key, 0 if endings.in_child() else next(_recorders)])


@functools.cache
def _device_number(arch: str) -> int | None:
    return Arch.parse(arch).number


def _is_cuda(arch: Arch) -> bool:
    return Arch(Cuda.kind).matches(arch.name)


class Session:
    """All that a `Recorder` holds. Only a wrong argument raises; any other failure is a warning."""

    def __init__(self, destination: Destination, save_every: float | None, clock: Clock) -> None:
        self._destination, self._save_every, self._clock = destination, save_every, clock
        self._said: set[str] = set()
        self._program = _program_id()
        self.start_afresh(child=endings.in_child())
        endings.watch(self)

    def start_afresh(self, child: bool = True) -> None:
        """In a forked child: what the parent had, and any block that it had open, stays the parent's."""
        run_id = self._program + new_id() if child else self._program
        self.log = Log(self._clock, self.warn)
        self._saver = Saver(self.log, run_id, self._destination)
        self.worker = ThreadNumber(self.log)
        self._channels: dict[Key, Channel] = {}
        self._on_devices: dict[tuple[str, int, str], Channel] = {}
        self._events: dict[int, tuple[Events, dict[str, Any]]] = {}
        self._numbers: dict[Key, int] = {}
        self._closed = threading.Event()

    def timed(self, symbol: str, size: Any = None, *, arch: str = "cpu", size_unit: str = "n") -> TimedBlock:
        try:
            channel = self._channels[symbol, arch, size_unit]
        except (KeyError, TypeError):
            channel = self._open(symbol, arch, size_unit)
        block = TimedBlock() if channel.number != _ON_DEVICE else DeviceBlock()
        block.channel = channel
        block.open = False
        if type(size) is int or callable(size):
            block.size = size
        elif size is None:
            block.size = UNSIZED
        else:
            block.size = as_size(size)  # now, since the object may have changed by the time that the call is tallied
        return block

    def _open(self, symbol: str, arch: str, size_unit: str) -> Channel:
        for name, text in {"symbol": symbol, "arch": arch, "size_unit": size_unit}.items():
            if not (isinstance(text, str) and text):
                raise DataError(f"The {name} is {repr(text)[:40]}; it must be text, as in timed('solve', size=n).")
        parsed = Arch.parse(arch)
        with self.log.lock:
            if not self._channels:
                self._begin()
            if _is_cuda(parsed):
                number = _ON_DEVICE
            elif parsed.threads:
                device = {"name": _processor(), "threads": parsed.threads}
                number = self._number(TimerLog(symbol, parsed.name, size_unit, device))
            else:
                raise DataError(f"{quoted(arch)} is not an architecture. Choose cpu, cpu:THREADS, cuda or cudaN.")
            channel = Channel(self, (symbol, arch, size_unit), number)
            if len(self._channels) < _MOST_CHANNELS:
                self._channels[symbol, arch, size_unit] = channel
        return channel

    def _number(self, timer: TimerLog) -> int:
        """Several spellings of an architecture have a channel each, but share one timer."""
        key = timer.symbol, timer.arch, timer.size_unit
        if key in self._numbers:
            return self._numbers[key]
        number = self.log.add_timer(timer)
        if number != NOT_RECORDED:
            self._numbers[key] = number
        return number

    def device_channel(self, symbol: str, arch: str, size_unit: str) -> Channel:
        """The channel of the CUDA device that `arch` names, or of the current one."""
        import cupy

        index = _device_number(arch)
        if index is None:
            index = cupy.cuda.runtime.getDevice()
        if channel := self._on_devices.get((symbol, index, size_unit)):
            return channel
        with self.log.lock:
            if index not in self._events:
                self._events[index] = Events(index, self.log), Cuda.find()[index]
            events, device = self._events[index]
            self.log.concurrent = True
            number = self._number(TimerLog(symbol, Arch.accelerator(Cuda.kind, index).name, size_unit, device))
            channel = Channel(self, (symbol, arch, size_unit), number, events)
            if number != NOT_RECORDED:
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
            self.safely(self._saver.save, False)

    def save(self) -> bool:
        waited = [self.safely(events.collect, 0) for events, _ in list(self._events.values())]
        return self.safely(self._saver.save, True) and all(waited)

    def close(self) -> None:
        self._closed.set()
        if self.save():
            endings.forget(self)
        self._channels.clear()  # should it be used again, it begins again

    def safely(self, action: Callable[..., object], *args: Any) -> bool:
        try:
            action(*args)
        except Exception as error:
            finding = f"The recorder could not save or time some calls, and the program goes on. {error}"
            self.warn(Note("recorder-failed", finding))
            return False
        return True

    def warn(self, note: Note) -> None:
        """Say each thing once, and never raise."""
        if note in self._said or len(self._said) >= _MOST_WARNINGS:
            return
        self._said.add(note)
        try:
            warn_user(note)
        except Exception:  # the program turns warnings into errors
            with contextlib.suppress(Exception):
                sys.stderr.write(f"perfmodels: {note}\n")
