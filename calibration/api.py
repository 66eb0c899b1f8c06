"""`calibrate`, for scripts and notebooks."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from perfmodels.calibration.definition import Function, Sizes, declared, kernel
from perfmodels.calibration.plan import sources
from perfmodels.calibration.plan.job import KernelSource
from perfmodels.calibration.plan.options import DEFAULT_BUDGET, Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.sampling.runner import Runner
from perfmodels.catalog.catalog import load
from perfmodels.common.notes import warn_user
from perfmodels.common.progress import Progress
from perfmodels.common.text import listed
from perfmodels.errors import CalibrationError, DataError
from perfmodels.measurements.history import History
from perfmodels.store.folder import Store, StorePath, this_host


def calibrate(
    what: Function | str | Sequence[Function | str],
    /,
    sizes: Sizes | None = None,
    *,
    setup: Function | None = None,
    data: Any = None,
    largest: int | str | None = None,
    params: Mapping[str, Sizes] | None = None,
    arch: str | Sequence[str] = (),
    dtype: Any = None,
    budget: float = DEFAULT_BUDGET,
    precision: float | None = None,
    cache: str = "warm",
    clock: str = "wall",
    metric: str | Sequence[str] = (),
    design: str = "grid",
    aim: int | str | None = None,
    check: bool = False,
    graph: bool = False,
    single_calls: bool = False,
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

    Args:
        what: A function of the size, a `@kernel`, a name as `perfmodel-calibrate` takes it, or a list of the
            implementations of one symbol.
        sizes: Numbers, or text such as "1k..1M". By default they are chosen to fit the budget.
        setup: For a plain function, builds its inputs from the size, as in `kernel`.
        data: For a plain function, a frame, array or sequence. It is timed on copies of growing first parts, and
            without `sizes` the aim is the whole.
        largest: For a plain function, the size beyond which it has no input.
        params: The values of each further axis, by its name. Words, as in "lu,qr", each give a series.
        arch: "cpu", "cpu:8", "cpu@3", "cuda0", "cuda" or "opencl0", or several. By default all that suit the kernel.
        dtype: One dtype or several, for a kernel that takes one.
        budget: The seconds for each implementation, architecture and dtype.
        precision: Sampling stops once each median is known to this fraction, which is 0.02 by default.
        cache: "warm", or "cold" to flush the caches before each call.
        clock: "wall", or "cpu" to leave out the time spent waiting.
        metric: "time", "memory" or "energy", or several. By default it is the time, and the memory at the sizes that
            the budget allows. The result has the time, and `History.of_metric` gives the others.
        design: "grid" for every combination of sizes and parameters, or "auto" for those that the budget allows.
        aim: Climb towards this one size, until the budget is spent or its time is known to `precision`.
        check: Whether to check first that the implementations give the same result.
        single_calls: Whether each sample is one call and the whole budget is spent, for predicting quantiles.
        graph: Whether a CUDA device launches each batch of calls as one graph, which suits kernels of a few µs.
        symbol: The name to store it under. By default it is the kernel's.
        label: A name for this revision.
        append: Whether to add to the current revision instead of starting one.
        resume: Whether to measure only what the last calibration left missing.
        store: The store's folder. By default it is `PERFMODELS_STORE` or the user's data folder.
        host: The name to store this machine under. By default it is its own.
        save: Whether to store the run at all.
        workers: Whether to run the kernel in fresh processes instead of this one. It must then be given by name.
        timeout: The seconds after which a worker's call is given up.
        progress: Is called after each visit to a size.

    Returns:
        The series that were measured, with times in seconds. Sizes that fail are named in a `PerfModelWarning`.

    Raises:
        DataError: An argument is invalid, or does not suit the kernel.
        CalibrationError: The kernel failed at every size, or cannot run here.

    Example:
        >>> from perfmodels.calibration import calibrate
        >>> history = calibrate(lambda n: sum(range(n)), [1000, 2000], symbol="total", budget=0.1, save=False)
        >>> history["cpu"].sizes.tolist()
        [1000.0, 2000.0]
    """
    declaring = _kernel_options(setup, data, largest)
    if data is not None and sizes is None and aim is None:
        aim = len(data)
    options = Options(
        sizes=sizes,
        params=params or {},
        archs=arch,
        dtypes=dtype,
        budget=budget,
        precision=precision,
        cache=cache,
        clock=clock,
        metric=metric,
        design=design,
        aim=aim,
        check=check,
        graph=graph,
        single_calls=single_calls,
        symbol=symbol,
        label=label,
        append=append,
        resume=resume,
        workers=workers,
        timeout=timeout,
    )
    kernels = what if isinstance(what, list | tuple) else [what]
    plan = make_plan([_source(one, workers, declaring) for one in kernels], options)
    symbols = list(dict.fromkeys(job.traits.symbol for job in plan.jobs))
    if len(symbols) > 1:
        raise DataError(f"These are several symbols: {listed(symbols)}. Calibrate one at a time, or pass symbol=...")
    runner = Runner(plan, options, Store(store, warn_user) if save else None, host or this_host())
    runner.run(progress)
    history = _result(runner, symbols[0])
    for failure in runner.left_out:
        warn_user(failure.note("size-left-out"))
    for failure in runner.failures:
        warn_user(failure.note())
    return dataclasses.replace(history, warnings=tuple(runner.plan.notes))


def _result(runner: Runner, symbol: str) -> History:
    if runner.store and not runner.plan.jobs:  # resuming found nothing missing
        return load(symbol, store=runner.store.path, host=runner.host, revision=runner.options.label)
    histories = runner.histories()
    if not histories:
        raise CalibrationError("\n".join(map(str, runner.failures)))
    return histories[0]


def _kernel_options(setup: Function | None, data: Any, largest: int | str | None) -> dict[str, Any]:
    """Those that make a kernel of a plain function."""
    if data is None:
        return {name: value for name, value in (("setup", setup), ("largest", largest)) if value is not None}
    if setup is not None:
        raise DataError("data= builds the inputs itself. Give either data= or setup=.")
    if not (hasattr(data, "__len__") and hasattr(data, "__getitem__")) or isinstance(data, Mapping):
        raise DataError(f"data is a {type(data).__name__}, which has no first part. Pass a frame, array or list.")
    if not len(data):
        raise DataError("data is empty, so there is nothing to time.")
    rows = getattr(data, "iloc", data)

    def first_part(n: int) -> tuple[Any]:
        if n > len(data):
            raise DataError(f"data has only {len(data):,} items")
        part = rows[:n]
        # A slice may share its values with the user's data. Copying them can take fifty times as long as a call.
        is_immutable = isinstance(part, list | tuple) and set(map(type, part)) <= {int, float, str, bytes}
        return (part if is_immutable else copy.deepcopy(part),)

    return {"setup": first_part, "largest": largest or len(data)}


def _source(what: Any, workers: bool, declaring: Mapping[str, Any]) -> KernelSource:
    if declaring and (isinstance(what, str) or declared(what)):
        raise DataError("setup=, data= and largest= go with a plain function. Give a kernel its own in @kernel(...).")
    if isinstance(what, str):
        return sources.find(what)
    if workers:
        raise DataError("A worker process cannot be handed a function. Name it, as 'file.py:function'.")
    if not callable(what):
        raise DataError(f"A kernel must be a function or a name, not {repr(what)[:40]}.")
    return sources.GivenKernel(declared(what) or kernel(what, **declaring))
