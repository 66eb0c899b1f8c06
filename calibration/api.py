"""`calibrate`, for scripts and notebooks."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from perfmodels.calibration.definition import Function, Sizes, declared, kernel
from perfmodels.calibration.plan import sources
from perfmodels.calibration.plan.job import Source
from perfmodels.calibration.plan.planning import DEFAULT_BUDGET, Options, make_plan, named_as_stored
from perfmodels.calibration.run.resuming import resumed
from perfmodels.calibration.run.runner import Runner
from perfmodels.catalog.loading import load
from perfmodels.common.progress import Progress
from perfmodels.common.text import listed
from perfmodels.errors import CalibrationError, DataError, warn_user
from perfmodels.model.history import History
from perfmodels.store.folder import Store, StorePath, this_host


def calibrate(
    what: Function | str | Sequence[Function | str],
    /,
    sizes: Sizes | None = None,
    *,
    params: Mapping[str, Sizes] | None = None,
    arch: str | Sequence[str] = (),
    dtype: Any = None,
    budget: float = DEFAULT_BUDGET,
    precision: float | None = None,
    cache: str = "warm",
    clock: str = "wall",
    aim: int | str | None = None,
    check: bool = False,
    symbol: str | None = None,
    label: str | None = None,
    append: bool = False,
    resume: bool = False,
    store: StorePath = None,
    host: str | None = None,
    save: bool = True,
    workers: bool = False,
    timeout: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> History:
    """Time a kernel across sizes, save the run, and give the series that were measured.

    `what` is a function of the size, a `@kernel`, a name as the command takes it, or a list of the implementations of
    one symbol. The other arguments mean what the options of `perfmodel-calibrate` do, with seconds and fractions as
    plain numbers. The kernel runs in this process, unless it was given by name and `workers` is true.

    Sizes that fail are named in a `PerfModelWarning`; if all do, a `CalibrationError` is raised.
    """
    options = Options(
        sizes=sizes,
        params=params or {},
        archs=arch,
        dtypes=dtype,
        budget=budget,
        precision=precision,
        cache=cache,
        clock=clock,
        aim=aim,
        check=check,
        symbol=symbol,
        label=label,
        append=append,
        resume=resume,
        workers=workers,
        timeout=timeout,
    )
    plan = make_plan([_source(one, workers) for one in (what if isinstance(what, list | tuple) else [what])], options)
    if len(symbols := dict.fromkeys(job.traits.symbol for job in plan.jobs)) > 1:
        raise DataError(f"These are several symbols: {listed(symbols)}. Calibrate one at a time, or pass symbol=...")
    folder, host = Store(store, warn_user) if save else None, host or this_host()
    if folder:
        plan = named_as_stored(plan, folder, host)
    if resume and folder:
        plan = resumed(plan, folder, host, label)
    runner = Runner(plan, options, folder, host, progress)
    runner.run()
    histories = runner.histories() if plan.jobs else [load(next(iter(symbols)), store=store, host=host, revision=label)]
    if not histories:
        raise CalibrationError("\n".join(map(str, runner.failures)))
    for failure in [*runner.left_out, *runner.failures]:
        warn_user(str(failure))
    return dataclasses.replace(histories[0], warnings=tuple(plan.notes))


def _source(what: Any, workers: bool) -> Source:
    if isinstance(what, str):
        return sources.find(what)
    if workers:
        raise DataError("A worker process cannot be handed a function. Name it, as 'file.py:function'.")
    if not callable(what):
        raise DataError(f"A kernel must be a function or a name, not {repr(what)[:40]}.")
    return sources.Given(declared(what) or kernel(what))
