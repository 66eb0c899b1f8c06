"""Describing what went wrong in a kernel, without the frames of the code that called it."""

import traceback
from pathlib import Path

from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.errors import PerfModelError

_CALIBRATION = Path(__file__).resolve().parents[1]


def failure_from(error: BaseException) -> VisitFailed:
    """An exception as a failure, with the user's part of its traceback as the details."""
    if isinstance(error, VisitFailed):
        return error
    if isinstance(error, PerfModelError):
        return VisitFailed(str(error))
    described = traceback.TracebackException.from_exception(error)
    described.stack[:] = [frame for frame in described.stack if not _is_harness(frame.filename)]
    kind = "out of memory" if isinstance(error, MemoryError) else type(error).__name__
    first_line = str(error).strip().partition("\n")[0]
    reason = f"{kind}: {first_line}" if first_line else kind
    return VisitFailed(reason, "".join(described.format()).rstrip())


def _is_harness(filename: str) -> bool:
    """Whether a frame is of Python's import machinery or of this package. A built-in kernel counts as the user's."""
    if filename.startswith("<frozen "):
        return True
    file = Path(filename).resolve()
    return file.is_relative_to(_CALIBRATION) and not file.is_relative_to(_CALIBRATION / "kernels")
