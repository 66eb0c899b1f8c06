"""Ending a calibration in good order when it is told to stop."""

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def ending_like_ctrl_c() -> Iterator[None]:
    """Let a scheduler's SIGTERM and a closed terminal raise KeyboardInterrupt, so that all is saved and cleared up."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under nohup a hang-up is meant to be ignored.
    unhandled = [number for number in endings if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
