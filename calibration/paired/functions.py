"""Naming the functions that have added the time to a benchmark that is slower."""

import contextlib
import dataclasses
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from perfmodels.calibration.definition import Point
from perfmodels.calibration.execution.workers import STARTING_TIMEOUT, call_in_worker
from perfmodels.calibration.paired.matching import series_name
from perfmodels.calibration.paired.profiling import Profile, Use, profile_kernel
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.suites.cases import Suite, grouped
from perfmodels.calibration.suites.executor import SuiteExecutor
from perfmodels.comparison.regression.change import AddedTime, Change, PointChange
from perfmodels.measurements.metrics import TIME

_MOST_CHANGES = 10
_MOST_FUNCTIONS = 3
_WORTH_NAMING = 0.2  # of the time that was added
_SURE = 2.5  # standard errors of the sampling
_UNUSED = Use(None, 0, 0)


def with_functions(changes: Sequence[Change], trees: Sequence[InTree], options: Options) -> list[Change]:
    """The changes, of which the first few that are slower have their `functions`. `trees` are the old and the new."""
    slower = [one for one in changes if one.direction in ("slower", "mixed") and one.metric == TIME.name]
    slower = [one for one in slower if one.verdict != "pass"][:_MOST_CHANGES]
    if not slower:
        return list(changes)
    profiles = _of_suite if isinstance(trees[0].inner, Suite) else _of_kernels
    with ThreadPoolExecutor() as pool:
        old, new = pool.map(lambda tree: profiles(tree, slower, options), trees)
    added = {id(one): _added(_worst_point(one), *both) for one, *both in zip(slower, old, new, strict=True)}
    return [dataclasses.replace(one, functions=added.get(id(one), ())) for one in changes]


def _worst_point(change: Change) -> PointChange:
    return max(change.sizes, key=lambda point: point.new - point.old)


def _of_suite(tree: InTree, changes: Sequence[Change], _options: Options) -> list[Profile]:
    found: list[Profile] = [{} for _ in changes]
    with contextlib.closing(SuiteExecutor(tree)) as executor, contextlib.suppress(VisitFailed):
        executor.start()
        groups = {(group.symbol, group.name): group.sizes for group in grouped(executor.collected.cases)}
        for index, change in enumerate(changes):
            for id, size in groups.get((change.symbol, change.name), {}).items():
                if size == _worst_point(change).size:
                    found[index] = executor.profile(id)
    return found


def _of_kernels(tree: InTree, changes: Sequence[Change], options: Options) -> list[Profile]:
    found: list[Profile] = [{} for _ in changes]
    jobs = {(job.traits.symbol, series_name(job)): job for job in make_plan([tree], options).jobs}
    for index, change in enumerate(changes):
        job, worst = jobs.get((change.symbol, change.name)), _worst_point(change)
        if job and job.target.is_cpu and not (job.traits.is_program or job.traits.self_timed):
            point = Point(None if worst.size is None else int(worst.size), tuple(worst.params.items()))
            with contextlib.suppress(VisitFailed):
                found[index] = call_in_worker(profile_kernel, job, point, timeout=STARTING_TIMEOUT)
    return found


def _added(point: PointChange, old: Profile, new: Profile) -> tuple[AddedTime, ...]:
    if not (old and new):
        return ()
    found = []
    for (name, file), now in new.items():
        then = old.get((name, file), _UNUSED)
        added = now.share * point.new - then.share * point.old
        error = math.sqrt(now.variance * point.new**2 + then.variance * point.old**2)
        if added > max(_WORTH_NAMING * (point.new - point.old), _SURE * error):
            found.append(AddedTime(name, file, now.line, added, then.calls, now.calls))
    return tuple(sorted(found, key=lambda one: -one.added)[:_MOST_FUNCTIONS])
