"""In a worker: the share of a call's time, and the calls, of each of the project's own functions."""

import functools
import time
from collections.abc import Callable
from typing import NamedTuple

from perfmodels.calibration.definition import Function as Call
from perfmodels.calibration.definition import Point
from perfmodels.calibration.execution.opening import open_device, provided_for
from perfmodels.calibration.execution.sampler import Sampler, counting_calls
from perfmodels.calibration.execution.stacks import function_of, split_of
from perfmodels.calibration.paired.trees import InTree, within
from perfmodels.calibration.plan.job import Job
from perfmodels.measurements.parts import Function, Path, Spent

_SECONDS = 0.6  # of sampling, in which a share of a tenth gets about a hundred ticks
_MOST_SPELLS = 5  # of that length, where most of it goes to the setup


class Use(NamedTuple):
    line: int | None
    share: float
    """Of the time, with what it calls outside the project."""
    calls: int
    variance: float = 0.0
    """Of the share."""


Profile = dict[tuple[str, str], Use]
"""By the function's name and its file within the project."""


def profile(prepare: Callable[[], Call], batch: int, tree: InTree) -> Profile:
    """`prepare` gives a call, which may then be made `batch` times."""

    def make_calls(function: Call) -> None:
        for _ in range(batch):
            function()

    @functools.cache
    def key_of(function: Function | None) -> tuple[str, str] | None:
        relative = within(function.file, tree.root) if function and function.file else None
        is_ours = relative and (tree.root / relative).is_file()
        return (function.name, relative.as_posix()) if function and relative and is_ours else None

    sampler, function = Sampler(sees_returns=False), prepare()
    if not sampler.is_possible:
        return {}
    with sampler.sampling(make_calls.__code__), counting_calls() as counts:
        function()
    uses = {key_of(one): Use(one.line, 0, count) for code, count in counts.items() if (one := function_of(code))}
    if not sampler.is_possible:
        return {}
    spent, tick = _sample(sampler, make_calls, prepare)
    total = sum(one.seconds for one in spent.values())
    for path, own in spent.items():
        if (innermost := next(filter(key_of, reversed(path)), None)) and total:
            use = uses.get(key_of(innermost), Use(innermost.line, 0, 0))
            # Each tick is a draw of its own, since the calls are many.
            variance = use.variance + own.seconds * tick / total**2
            uses[key_of(innermost)] = use._replace(share=use.share + own.seconds / total, variance=variance)
    return {key: use for key, use in uses.items() if key}


def _sample(
    sampler: Sampler, make_calls: Callable[[Call], None], prepare: Callable[[], Call]
) -> tuple[dict[Path, Spent], float]:
    """The time by path, and the seconds between ticks."""
    spent: dict[Path, Spent] = {}
    for _ in range(_MOST_SPELLS):
        end = time.monotonic() + _SECONDS
        with sampler.sampling(make_calls.__code__) as sampled:
            make_calls(prepare())
            while time.monotonic() < end:
                make_calls(prepare())
        for path, more in split_of(sampled).spent.items():
            spent[path] = spent.get(path, Spent()).plus(more)
        if sum(one.seconds for one in spent.values()) > _SECONDS / 2:
            break
    return spent, sampled.tick


def profile_kernel(job: Job, point: Point) -> Profile:
    assert isinstance(job.source, InTree)
    kernel = job.load_kernel()
    provided = provided_for(open_device(job, kernel, time.perf_counter), job.dtype, job.choices)

    def prepare() -> Call:
        function, args = kernel.prepare(point, provided)
        return functools.partial(function, *args)

    prepare()()  # what only a first call does is no part of the time
    return profile(prepare, 1, job.source)
