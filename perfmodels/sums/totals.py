"""`predict_sum`: the time of an application that is written as a sum of kernels."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.catalog.selection import Selection
from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note
from perfmodels.common.text import listed, one_or_several, quoted
from perfmodels.comparison.ranking.transfers import Transfers
from perfmodels.errors import DataError, NotFoundError
from perfmodels.fitting.levels import require_level, widening
from perfmodels.fitting.uncertainty import is_clearly_slower
from perfmodels.measurements.arch import Arch, in_order
from perfmodels.measurements.metrics import TIME
from perfmodels.sums.costs import Cost, Costs
from perfmodels.sums.expression import CallsOfSymbol, calls_in, names_in, slip
from perfmodels.sums.workers import best_split

_LONGEST = 1e30  # seconds or joules

_Priced = Sequence[tuple[CallsOfSymbol, Mapping[str, Cost]]]


@dataclass(frozen=True, kw_only=True)
class Part:
    """The calls of one kernel at one point. `time` is that of them all, and `share` their part of all the work."""

    symbol: str
    arguments: Mapping[str, float | str]
    count: float
    time: float
    share: float
    extrapolated: bool
    split: Mapping[str, float]
    """How many of the calls each architecture or implementation takes."""


@dataclass(frozen=True, kw_only=True)
class Total:
    """The sum at one value of each variable, on one architecture or one mix of workers."""

    name: str
    variables: Mapping[str, float]
    time: float
    low: float
    high: float
    parts: tuple[Part, ...]
    extrapolated: bool
    fastest: bool = False
    """Whether it is the least of all the totals."""
    tied: bool = False
    """Whether the data cannot tell it from that one."""


@dataclass(frozen=True, kw_only=True)
class Totals(Shown):
    """What `predict_sum` gives. Its `time`, `low`, `high` and `parts` are those of the `best` of its `predictions`."""

    expression: str
    host: str
    metric: str
    level: float
    workers: Mapping[str, int] | None
    """With these, each time is a lower bound."""
    predictions: tuple[Total, ...]
    warnings: tuple[Note, ...]

    @property
    def best(self) -> Total:
        return next(total for total in self.predictions if total.fastest)

    @property
    def time(self) -> float:
        return self.best.time

    @property
    def low(self) -> float:
        return self.best.low

    @property
    def high(self) -> float:
        return self.best.high

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.best.parts


def predict_sum(
    expression: str,
    variables: Mapping[str, float | Sequence[float]] | None = None,
    *,
    workers: Mapping[str, int] | None = None,
    level: float = 0.9,
    with_transfers: bool = False,
    launch: bool | None = None,
    arch: str | Sequence[str] = (),
    variant: str | Sequence[str] = (),
    store: str | None = None,
    host: str | None = None,
    revision: str | None = None,
    metric: str | None = None,
) -> Totals:
    """Add up the predictions of kernels.

    Args:
        expression: A sum such as "16*potrf(256) + 680*gemm(256)". Counts and arguments may be arithmetic.
        variables: A value or several for each name in it. Every combination is predicted.
        workers: How many of each architecture share the calls, as {"cpu": 12, "cuda0": 1}. It gives a lower bound.
        level: The probability that a new run falls in the interval.
        with_transfers, launch, arch, variant, store, host, revision, metric: As for `compare`.

    Returns:
        The total in seconds on each architecture that has every kernel, with its interval and each kernel's share.

    Raises:
        DataError: The sum cannot be read. The message points at the place.
        NotFoundError: A kernel is unknown.

    Example:
        >>> import perfmodels, perfmodels.sample_models as samples
        >>> totals = perfmodels.predict_sum("(1024/b)^3*gemm(b)", {"b": [8, 512]}, store=samples.PATH, arch="cpu")
        >>> totals.best.variables, totals.parts[0].count
        ({'b': 512}, 8)
    """
    archs, variants = one_or_several(arch, commas=True), one_or_several(variant)
    selection = Selection(store and str(store), host, revision, archs, variants, metric=metric)
    grid = {name: np.atleast_1d(values).tolist() for name, values in (variables or {}).items()}
    costs = Costs(selection, level, launch, Transfers(selection.store) if with_transfers else None)
    return add_up(expression, grid, costs, workers)


def add_up(
    expression: str, grid: Mapping[str, Sequence[float]], costs: Costs, workers: Mapping[str, int] | None
) -> Totals:
    require_level(costs.level)
    _check(expression, grid, workers)
    totals: list[Total] = []
    for values in itertools.product(*grid.values()):
        variables = dict(zip(grid, values, strict=True))
        priced = [(call, _price(call, expression, costs)) for call in calls_in(expression, variables) if call.times]
        if not priced:
            raise DataError(
                f"Every count is 0{' at ' if variables else ''}{variables or ''}, so there is nothing to add."
            )
        costs.notes += [_fractional(call) for call, _ in priced if call.times % 1]
        totals += (
            [_on_workers(priced, variables, workers, costs)] if workers else _on_each_arch(priced, variables, costs)
        )
    host, metric = _one_host_and_metric(costs, workers)
    best = min(totals, key=lambda total: total.time)

    def is_behind(one: Total) -> bool:
        margin = math.hypot(math.log(one.time / one.low), math.log(best.high / best.time)) / widening(costs.level)
        return bool(is_clearly_slower(math.log(one.time / best.time), margin, len(totals)))

    marked = [
        dataclasses.replace(one, fastest=one is best, tied=one is not best and not is_behind(one)) for one in totals
    ]
    return Totals(
        expression=expression,
        host=host,
        metric=metric,
        level=costs.level,
        workers=workers,
        predictions=tuple(marked),
        warnings=tuple(dict.fromkeys(costs.notes)),
    )


def _check(expression: str, grid: Mapping[str, Sequence[float]], workers: Mapping[str, int] | None) -> None:
    for name, values in grid.items():
        if name not in names_in(expression):
            raise DataError(f"The sum has no variable {quoted(name)}. Use it, as in gemm({name}), or drop it.")
        if not values or not all(isinstance(value, int | float) and math.isfinite(value) for value in values):
            raise DataError(f"The variable {name} takes finite numbers. Put a word in the call, as in f(8, kind='lu').")
    if workers and not (all(isinstance(n, int) and n >= 0 for n in workers.values()) and any(workers.values())):
        raise DataError(f"The workers are {workers}. Give a whole number of each, and one at least.")


def _price(call: CallsOfSymbol, expression: str, costs: Costs) -> Mapping[str, Cost]:
    try:
        costs.load(call.symbol)
        return costs.by_arch(call)
    except (NotFoundError, DataError) as error:
        raise type(error)(slip(expression, call.position, str(error))) from None


def _fractional(call: CallsOfSymbol) -> Note:
    finding = f"The count of {call.symbol} is not a whole number, and is taken as it is."
    return Note("fractional-count", finding, "Round it with ceil().", symbol=call.symbol)


def _one_host_and_metric(costs: Costs, workers: object) -> tuple[str, str]:
    hosts = {history.host for history in costs.histories.values()}
    metrics = {history.series[0].metric for history in costs.histories.values()}
    if len(hosts) > 1:
        raise DataError(f"The kernels were measured on different hosts ({listed(sorted(hosts))}). Choose a --host.")
    if len(metrics) > 1 or (workers and metrics != {TIME.name}):
        raise DataError(f"The kernels give {listed(sorted(metrics))}. Choose one --metric; --workers takes time.")
    return hosts.pop(), metrics.pop()


def _on_each_arch(priced: _Priced, variables: Mapping[str, float], costs: Costs) -> list[Total]:
    totals = []
    for arch in in_order({arch for _, by_arch in priced for arch in by_arch}):
        if lacking := [call.symbol for call, by_arch in priced if arch not in by_arch]:
            costs.notes.append(Note("kernel-missing", f"{arch} is left out: it lacks {listed(lacking)}.", arch=arch))
        else:
            totals.append(_total(arch, priced, variables, {arch: 1}))
    if not totals:
        raise DataError("No architecture has all of these kernels. Name a mix, as with --workers cpu=4,cuda0=1.")
    return totals


def _on_workers(priced: _Priced, variables: Mapping[str, float], workers: Mapping[str, int], costs: Costs) -> Total:
    known = in_order({arch for _, by_arch in priced for arch in by_arch})
    counts: dict[str, int] = {}
    for typed, count in workers.items():
        found = Arch.parse(typed).select(known)
        if count and len(found) != 1:
            raise DataError(f"--workers has {quoted(typed)}. Name one of {listed(known)}.")
        if count:
            counts[found[0]] = counts.get(found[0], 0) + count
    if lacking := [call.symbol for call, by_arch in priced if by_arch.keys().isdisjoint(counts)]:
        raise DataError(f"None of these workers has a model of {listed(lacking)}. Calibrate it, or add workers.")
    total = _total(",".join(f"{arch}={count}" for arch, count in counts.items()), priced, variables, counts)
    for call, by_arch in priced:
        if min(by_arch[arch].time for arch in counts if arch in by_arch) > total.time * (1 + 1e-6) and call.times >= 1:
            finding = f"One call of {call.symbol} takes longer than the bound, which lets workers share a call."
            costs.notes.append(Note("call-over-bound", finding, symbol=call.symbol))
    return total


def _total(name: str, priced: _Priced, variables: Mapping[str, float], workers: Mapping[str, int]) -> Total:
    def table(field: str) -> np.ndarray:
        rows = [[getattr(by_arch.get(arch), field, math.nan) for arch in workers] for _, by_arch in priced]
        return np.array(rows, dtype=float)

    counts, number = np.array([[call.times] for call, _ in priced]), np.array(list(workers.values()), dtype=float)
    with np.errstate(over="ignore"):
        work = counts.astype(float) * table("time")
    if not np.nansum(work) < _LONGEST:
        raise DataError(f"The sum comes to over {_LONGEST:g}, which no computer runs. Check its counts and sizes.")
    time, shares = best_split(work, number)
    taken = np.nan_to_num(shares * work)
    # Errors that all calls share move every kernel at once. Only each call's own noise averages out.
    low, high = (best_split(work * np.exp(band), number).time for band in (-table("below"), table("above")))
    noise = math.sqrt(np.nansum(shares * counts * (table("time") * table("noise")) ** 2)) / taken.sum()
    parts = [
        Part(
            symbol=call.symbol,
            arguments=call.arguments,
            count=call.times,
            time=float(own.sum()),
            share=float(own.sum() / taken.sum()),
            extrapolated=any(by_arch[arch].extrapolated for arch in used),
            split={by_arch[arch].series: calls for arch, calls in used.items()},
        )
        for (call, by_arch), row, own in zip(priced, shares.tolist(), taken, strict=True)
        for used in [{arch: share * call.times for arch, share in zip(workers, row, strict=True) if share > 1e-9}]
    ]
    return Total(
        name=name,
        variables=variables,
        time=time,
        low=time * math.exp(-math.hypot(math.log(time / low), math.log1p(noise))),
        high=time * math.exp(math.hypot(math.log(high / time), math.log1p(noise))),
        parts=tuple(parts),
        extrapolated=any(part.extrapolated for part in parts),
    )
