"""The plan of a paired comparison: which job of the old version goes with which of the new."""

import dataclasses
from collections.abc import Sequence

from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import Job, KernelSource
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import Plan, make_plan
from perfmodels.calibration.plan.sources import InModule
from perfmodels.common.text import quoted
from perfmodels.comparison.regression.gate import Gate, Skipped, only_in
from perfmodels.errors import CalibrationError


def match_jobs(old: KernelSource, new: KernelSource, options: Options, gate: Gate) -> list[tuple[Job, Job]]:
    """Two named kernels go together whatever their names; the kernels of whole files go by name.

    What only one side has is recorded in the gate as skipped.
    """
    new_plan = make_plan([new], options)
    old_plan = _plan_old_side(old, options, gate.baseline)
    if new_plan.skipped:
        gate.notes += new_plan.notes
    by_name = not (_is_one_kernel(old, old_plan) and _is_one_kernel(new, new_plan))
    old_jobs = {_key(job, by_name): job for job in old_plan.jobs}
    new_jobs = {_key(job, by_name): job for job in new_plan.jobs}
    _skip([job for key, job in old_jobs.items() if key not in new_jobs], "baseline", gate)
    _skip([job for key, job in new_jobs.items() if key not in old_jobs], "current", gate)
    return [_pair(old_jobs[key], job) for key, job in new_jobs.items() if key in old_jobs]


def series_name(job: Job) -> str:
    """As in "cpu (float64)"."""
    if not job.variant:
        return job.target.name
    return f"{job.target.name} ({', '.join(job.variant.values())})"


def _plan_old_side(old: KernelSource, options: Options, baseline: str) -> Plan:
    try:
        return make_plan([old], options)
    except CalibrationError as error:
        message = f"On the old side, {baseline}: {error}"
        if isinstance(old, InTree):
            message += "\nIf it needs files that git does not hold, make them with --build."
        raise CalibrationError(message) from None


def _is_one_kernel(source: KernelSource, plan: Plan) -> bool:
    inner = source.inner if isinstance(source, InTree) else source
    is_whole_file = isinstance(inner, InModule) and not inner.name
    return not is_whole_file and len({job.index for job in plan.jobs}) == 1


def _key(job: Job, by_name: bool) -> tuple[object, ...]:
    if by_name:
        return job.target.name, job.dtype, job.traits.symbol, *job.variant.items()
    return job.target.name, job.dtype, job.choices


def _skip(jobs: Sequence[Job], side: str, gate: Gate) -> None:
    gate.skipped += [Skipped(job.traits.symbol, series_name(job), side, only_in(side)) for job in jobs]


def _pair(old: Job, new: Job) -> tuple[Job, Job]:
    """Both at the new side's points."""
    symbol = quoted(new.traits.symbol)
    if isinstance(old.source, InTree) and old.traits.gets_size != new.traits.gets_size:
        raise CalibrationError(
            f"Only one version of {symbol} has a @kernel(setup=...), so they would not be "
            "timed on the same input. Commit that change by itself first."
        )
    if old.traits.size_unit != new.traits.size_unit:
        raise CalibrationError(
            f"{symbol} counts size in {quoted(new.traits.size_unit)}, and its old version in "
            f"{quoted(old.traits.size_unit)}, so they cannot be compared. Give both one unit."
        )
    return dataclasses.replace(old, points=new.points, params=new.params), new
