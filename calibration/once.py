"""Running kernels once and untimed, for a profiler to watch."""

import contextlib
import time
from collections.abc import Sequence
from typing import Any

from perfmodels.calibration.definition import Point
from perfmodels.calibration.execution.failures import failure_from
from perfmodels.calibration.execution.opening import open_device, provided_for
from perfmodels.calibration.plan.job import Job
from perfmodels.errors import CalibrationError, DataError


def run_once(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    """Call each job's kernel exactly once at each of its points, in this process, and give a row for each call.

    Raises:
        DataError: A job has no sizes, which only timing could choose.
        CalibrationError: A call failed.
    """
    for job in jobs:
        if job.points is None:
            raise DataError(f"--once times nothing, so it cannot choose sizes for {job.traits.symbol}. Give --sizes.")
    rows = []
    for job in jobs:
        for point in job.points or ():
            try:
                _call(job, point)
            except (Exception, SystemExit) as error:
                failure = failure_from(error)
                message = f"{job.title} failed at {point}: {failure.reason}\n{failure.details}"
                raise CalibrationError(message.rstrip()) from None
            rows.append({"ran": job.title, "at": str(point)})
    return rows


def _call(job: Job, point: Point) -> None:
    kernel = job.load_kernel()
    with contextlib.closing(open_device(job, kernel, time.perf_counter)) as device:
        function, args = kernel.prepare(point, provided_for(device, job.dtype, job.choices))
        device.prepare_libraries(point.threads)
        stopwatch = device.stopwatch("host")
        if job.cold:
            device.flush_cache()
        for wait in stopwatch.all_waits():
            wait()  # so that the setup's work stays out of the profile
        with device.profiled():
            stopwatch.warm_up(function, args)
