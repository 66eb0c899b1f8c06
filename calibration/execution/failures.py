"""Describing what went wrong in a kernel, without the frames of the code that called it."""

import re
import signal
import traceback
from pathlib import Path

from perfmodels.calibration.devices.gauges import UnknownMemory
from perfmodels.calibration.devices.libraries import is_out_of_memory
from perfmodels.calibration.devices.sensors import Absent
from perfmodels.calibration.plan.job import Unmeasurable, VisitFailed
from perfmodels.errors import PerfModelError

_CALIBRATION = Path(__file__).resolve().parents[1]
# In the name or the message of an error of PyOpenCL, CuPy or Triton.
_COMPILE_FAILURE = re.compile("BUILD_PROGRAM_FAILURE|CompileException|CompilationError")
_WINDOWS_EXCEPTIONS = 0xC0000000  # exit codes from here on, such as that of an access violation
_COMPILER_ERROR = re.compile(r".*\berror\b.*")


def failure_from(error: BaseException) -> VisitFailed:
    """An exception as a failure, with the user's part of its traceback as the details."""
    if isinstance(error, VisitFailed):
        return error
    if isinstance(error, UnknownMemory):
        return Unmeasurable(str(error))
    if isinstance(error, PerfModelError | Absent):
        return VisitFailed(str(error))
    described = traceback.TracebackException.from_exception(error)
    described.stack[:] = [frame for frame in described.stack if not _is_harness(frame.filename)]
    return VisitFailed(_reason(error), "".join(described.format()).rstrip())


def _reason(error: BaseException) -> str:
    name, message = type(error).__name__, str(error).strip()
    first_line = message.partition("\n")[0]
    if _COMPILE_FAILURE.search(f"{name} {first_line}"):
        compiler_error = _COMPILER_ERROR.search(message)
        # The compiler's temporary file has another name each time, and equal reasons are reported together.
        words = re.sub(r"\S*/\S+\.cl?u?\b", "source", compiler_error[0].strip()) if compiler_error else first_line
        return f"it does not compile: {words}"
    kind = "out of memory" if is_out_of_memory(error) else name
    return f"{kind}: {first_line}" if first_line else kind


def _is_harness(filename: str) -> bool:
    """Whether a frame is of Python's import machinery or of this package. A built-in kernel counts as the user's."""
    if filename.startswith("<frozen "):
        return True
    file = Path(filename).resolve()
    return file.is_relative_to(_CALIBRATION) and not file.is_relative_to(_CALIBRATION / "kernels")


def cause_of_death(exit_code: int | None) -> str:
    """A negative exit code is the signal that ended the process."""
    if exit_code is not None and exit_code >= _WINDOWS_EXCEPTIONS:
        return f"the process crashed with the exception 0x{exit_code:X}"
    if exit_code is None or exit_code >= 0:
        return f"the process ended with exit code {exit_code}"
    number = -exit_code
    if number == signal.SIGKILL:
        return "the process was killed (SIGKILL), most likely for running out of memory"
    name = next((known.name for known in signal.Signals if known == number), f"signal {number}")
    return f"the process crashed: {signal.strsignal(number)} ({name})"
