"""The timed block. Every attribute look-up here is paid on each call of the program's."""

import functools
import inspect
import math
import threading
from collections.abc import Callable
from contextvars import ContextVar
from types import CoroutineType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from perfmodels.calibration.recording.events import Events
from perfmodels.calibration.recording.log import BATCH, ENCLOSES, RECURSIVE, Log
from perfmodels.common.notes import Note
from perfmodels.common.text import quoted
from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.calibration.recording.session import Session

F = TypeVar("F", bound=Callable[..., Any])
Key = tuple[str, str, str]
"""Symbol, architecture and size unit."""

_NO_SAMPLE = 4  # a role beside those that the log knows
_LONGEST_REASON = 200  # characters; CuPy's errors can fill a page
_REUSED = Note(
    "block-reused",
    "A timed block was entered while it was open, so it is no sample.",
    "Call timed() anew for each block.",
)

# A context variable, so that each thread and each asyncio task has its own.
_innermost: ContextVar["TimedBlock | None"] = ContextVar("perfmodels_innermost", default=None)
_get_innermost, _set_innermost = _innermost.get, _innermost.set


class ThreadNumber(threading.local):
    """Has the log's number of whichever thread asks."""

    def __init__(self, log: Log) -> None:
        self.number = log.worker_number(threading.current_thread().name)


class Channel:
    """All that a block needs, one attribute away."""

    __slots__ = ("clock", "events", "key", "number", "pending", "session", "worker")

    def __init__(self, session: "Session", key: Key, number: int, events: Events | None = None) -> None:
        self.session, self.key, self.number, self.events = session, key, number, events
        self.pending, self.clock, self.worker = session.log.pending, session.log.clock, session.worker


class TimedBlock:
    """One timed call, as a `with` block; or a decorator, which makes one for each call."""

    __slots__ = ("channel", "open", "outer", "role", "size", "start")
    channel: Channel
    size: Any
    start: Any
    outer: "TimedBlock | None"
    role: int
    open: bool

    def __enter__(self) -> None:
        if self.open:
            self.channel.session.warn(_REUSED)
            self.role |= _NO_SAMPLE
            return
        self.open, self.role = True, 0
        outer = self.outer = _get_innermost()
        if outer is not None:
            if outer.channel is not self.channel:
                outer.role |= ENCLOSES
            # Is a call of the same timer open further out?
            while outer is not None and outer.channel is not self.channel:
                outer = outer.outer
            if outer is not None and outer.open:
                self.role = RECURSIVE
        _set_innermost(self)
        self.start = self.channel.clock()

    def __exit__(self, failure: object, _error: object, _traceback: object) -> None:
        channel = self.channel
        end = channel.clock()
        _set_innermost(self.outer)
        self.outer, self.open = None, False
        if failure is None and self.role < _NO_SAMPLE:
            pending = channel.pending
            pending.extend((channel.number, self.size, self.start, end, channel.worker.number, self.role))
            if len(pending) > BATCH:
                channel.session.safely(channel.session.log.tally)

    def __call__(self, function: F) -> F:
        session, (symbol, arch, size_unit), size = self.channel.session, self.channel.key, self.size
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise DataError(f"Calling {symbol} only creates a generator. Time the loop that uses it up instead.")

        def block(args: tuple[Any, ...], keywords: dict[str, Any]) -> TimedBlock:
            try:
                return session.timed(
                    symbol, size(*args, **keywords) if callable(size) else size, arch=arch, size_unit=size_unit
                )
            except Exception as error:
                finding = f"The size function of {quoted(symbol)} raised {type(error).__name__}."
                session.warn(Note("size-function-failed", finding, symbol=symbol))
                return session.timed(symbol, math.nan, arch=arch, size_unit=size_unit)

        async def finish(coroutine: Any, size: Any) -> Any:
            with session.timed(symbol, size, arch=arch, size_unit=size_unit):
                return await coroutine

        @functools.wraps(function)
        def timed(*args: Any, **keywords: Any) -> Any:
            with (own := block(args, keywords)):
                result = function(*args, **keywords)
                if type(result) is CoroutineType:  # another decorator hid that it is async; its work is yet to come
                    own.role |= _NO_SAMPLE
                    return finish(result, own.size)
                return result

        @functools.wraps(function)
        async def awaited(*args: Any, **keywords: Any) -> Any:
            with block(args, keywords):
                return await function(*args, **keywords)

        return cast(F, awaited if inspect.iscoroutinefunction(function) else timed)


class DeviceBlock(TimedBlock):
    """Times what is queued on a CUDA stream, between two events."""

    __slots__ = ("device",)

    def __enter__(self) -> None:
        super().__enter__()
        session, (symbol, arch, size_unit) = self.channel.session, self.channel.key
        self.start = None
        try:
            # Only now, so that a decorator starts no CUDA while its module is imported.
            self.device = session.device_channel(symbol, arch, size_unit)
            self.start = self.device.events and self.device.events.mark()
        except Exception as error:
            reason = " ".join(str(error).split())[:_LONGEST_REASON]
            session.warn(Note("device-not-timed", f"Calls on {arch} are not timed: {reason}", arch=arch))

    def __exit__(self, failure: object, _error: object, _traceback: object) -> None:
        _set_innermost(self.outer)
        self.outer, self.open = None, False
        if failure is None and self.role < _NO_SAMPLE and self.start is not None and (channel := self.device).events:
            facts = channel.number, self.size, channel.clock(), channel.worker.number, self.role
            channel.session.safely(channel.events.close, self.start, *facts)
            if len(channel.pending) > BATCH:
                channel.session.safely(channel.session.log.tally)
