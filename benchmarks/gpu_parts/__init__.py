"""The parts of gpu.py, and what they share."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from perfmodels import History, Series
from perfmodels.calibration import calibrate
from report import ROOT, Report

OUT = Path(os.environ.get("GPU_REPORT_FOLDER", "."))
NETWORKS = ROOT / "examples" / "networks.py"
# The tests run every part without a device, on tiny inputs. Its figures then mean nothing.
REHEARSAL = bool(os.environ.get("GPU_REHEARSAL"))


def sized(real: Any, rehearsed: Any) -> Any:
    return rehearsed if REHEARSAL else real


def measure(what: Any, sizes: Any = None, **options: Any) -> History:
    """On cuda0, with a short budget if the sizes are given."""
    defaults = {"arch": "cuda0", "save": False, "budget": sized(1 if sizes else 4, 0.05)}
    return calibrate(what, sizes, **defaults | options)


def kinds(series: Series) -> set[str]:
    return {warning.kind for warning in series.warnings}


def in_a_loop(call: Callable[[], object], wait: Callable[[], object]) -> float:
    """The seconds of a call in the steady state, with nothing of perfmodels: the median of five loops."""

    def loop(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    loop(2)
    calls = sized(max(round(0.04 / loop(1)), 1), 1)
    return statistics.median(loop(calls) for _ in range(5))


def ratio(report: Report, what: str, ours: float, theirs: float, within: float | None) -> None:
    bounds = (1 - within, 1 + within) if within else ()
    report.figure(what, ours / theirs, "×", *bounds)


def failure_of(what: Any, sizes: Any, **options: Any) -> str:
    """The message of a calibration that fails at every size, which is empty if it does not."""
    from perfmodels import CalibrationError

    try:
        measure(what, sizes, **options)
    except CalibrationError as error:
        print(f"    {str(error).splitlines()[0]}")
        return str(error)
    return ""
