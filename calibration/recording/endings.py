"""Saving however a process ends, and starting afresh in a forked one."""

import _thread
import atexit
import contextlib
import ctypes
import multiprocessing
import os
import signal
import threading
import time
from typing import Any, NoReturn, Protocol


class Recording(Protocol):
    def save(self) -> bool: ...
    def start_afresh(self) -> None: ...


_open: list[Recording] = []
_forked = False
_guarded_in = 0
_wakeup: int | None = None
_TIME_TO_HANDLE = 0.5  # seconds


def watch(recording: Recording) -> None:
    if all(other is not recording for other in _open):
        _open.append(recording)


def forget(recording: Recording) -> None:
    _open[:] = [other for other in _open if other is not recording]


def _save_all() -> None:
    for recording in list(_open):
        recording.save()


def _after_fork() -> None:
    global _forked, _wakeup
    _forked = True
    # This process's signals must not reach its parent's watcher.
    if _wakeup is not None and (current := signal.set_wakeup_fd(-1)) != _wakeup:
        signal.set_wakeup_fd(current)
    _wakeup = None
    for recording in _open:
        recording.start_afresh()


atexit.register(_save_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def in_child() -> bool:
    # A spawned child imports the program before it learns of its parent.
    importing = getattr(multiprocessing.current_process(), "_inheriting", False)
    return _forked or importing or multiprocessing.parent_process() is not None


def guard_child() -> None:
    """Call it when a process first records. A child skips the exit handlers, and a pool ends its workers by SIGTERM."""
    global _guarded_in
    if _guarded_in == os.getpid() or not in_child():
        return
    _guarded_in, leave = os.getpid(), os._exit

    def save_and_leave(status: int) -> NoReturn:
        try:
            _save_all()
        finally:
            leave(status)

    os._exit = save_and_leave
    if threading.current_thread() is threading.main_thread():
        _catch_termination(None)
    else:  # only the main thread may set a handler, and it does so as soon as it runs
        ctypes.pythonapi.Py_AddPendingCall(_IN_MAIN_THREAD, None)


def _catch_termination(_: object) -> int:
    if signal.getsignal(signal.SIGTERM) in (signal.SIG_DFL, _on_termination):
        signal.signal(signal.SIGTERM, _on_termination)
        if os.name == "posix":
            _watch_signals()
    return 0


def _watch_signals() -> None:
    """A signal that comes just before the main thread blocks, or to another thread, leaves its handler waiting."""
    global _wakeup
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    if (other := signal.set_wakeup_fd(writing, warn_on_full_buffer=False)) != -1:  # an event loop's, which wakes it
        signal.set_wakeup_fd(other)
        os.close(reading)
        os.close(writing)
        return
    _wakeup = writing
    _thread.start_new_thread(_repeat_termination, (reading, threading.get_ident()))


def _repeat_termination(pipe: int, main_thread: int) -> None:
    with contextlib.suppress(OSError):  # the program may close every file
        while numbers := os.read(pipe, 64):
            if signal.SIGTERM in numbers:
                time.sleep(_TIME_TO_HANDLE)
                if signal.getsignal(signal.SIGTERM) is _on_termination:
                    signal.pthread_kill(main_thread, signal.SIGTERM)


_IN_MAIN_THREAD = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(_catch_termination)


def _on_termination(number: int, _: Any) -> None:
    def save_and_die() -> None:
        try:
            _save_all()
        finally:
            os.kill(os.getpid(), number)

    signal.signal(number, signal.SIG_DFL)
    # In a thread, since this one may be in the middle of a save.
    _thread.start_new_thread(save_and_die, ())
