"""Which part of a kernel will cost the most at a size."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from perfmodels.catalog.selection import Selection
from perfmodels.catalog.timer_parts import parts_in_store
from perfmodels.common.notebook import Shown
from perfmodels.common.text import listed, quoted
from perfmodels.common.units import parse_size
from perfmodels.errors import DataError
from perfmodels.fitting import tuning
from perfmodels.fitting.part_laws import rises
from perfmodels.measurements.history import History
from perfmodels.measurements.part_growth import PartGrowth
from perfmodels.measurements.parts import COLLECTOR, OWN, Floats, Function, Parts

_DRAWS = 400
_STEPS = 40  # of the curves that pictures show
_MAIN = 0.02  # a part with a smaller share, both now and there, is not listed
_WHOLE = 0.9  # one with a larger share tells nothing without what it calls
_MOST_DRAWN = 6
_MOST_OWN, _MOST_OTHERS = 12, 5


@dataclass(frozen=True, kw_only=True)
class Part:
    """A function with all that it calls, or a profiler's timer. Shares are fractions of the whole time."""

    function: str
    file: str | None
    line: int | None
    share: float
    share_low: float
    share_high: float
    """With `share_low`, the 90% interval."""
    growth: float
    """The exponent of the size with which its time grows."""
    share_now: float
    """At the largest size that was measured."""
    caller: str | None
    """The listed part whose share holds most of this one's."""


@dataclass(frozen=True, kw_only=True)
class Culprit:
    """The function whose own work grows fastest, and faster than n log n."""

    function: str
    file: str | None
    line: int | None
    growth: float
    overtakes_at: float | None
    """The size from which that work is most of the time; None if it is at every size."""
    callers: list[str]
    """The nearest first."""
    callees: list[str]
    """The heaviest first."""


@dataclass(frozen=True, kw_only=True)
class Explanation(Shown):
    """The main `parts` at `size`, the user's own first, and the `culprit` if there is one."""

    symbol: str
    size: float
    measured: tuple[float, float]
    """The smallest and the largest size at which the parts were measured."""
    parts: list[Part]
    culprit: Culprit | None
    sizes: Floats = field(repr=False)
    curves: Floats = field(repr=False)
    """By part, its share and the ends of the interval, at each of the `sizes`."""

    @property
    def rows_to_draw(self) -> list[int]:
        """A picture has the culprit, and the largest of the parts that lie within no other."""
        blamed = self.culprit.function if self.culprit else None
        rows = [row for row, part in enumerate(self.parts) if not part.caller or part.function == blamed]
        rows = rows if len(rows) > 1 else list(range(len(self.parts)))
        return sorted(rows, key=lambda row: -self.curves[row, 0].max())[:_MOST_DRAWN]


def explain_symbol(selection: Selection, symbol: str, size: float | None) -> Explanation:
    """A calibrated function by what it calls, or a recorded or imported timer with the others of its program."""
    history = selection.load(symbol)
    if any("profile" in run.extra for run in history.runs):
        return explain(f"the program of {symbol}", PartGrowth(parts_in_store(selection, symbol)), size)
    return explain_history(history, size)


def explain_history(history: History, size: float | str | None = None) -> Explanation:
    """What `History.explain` gives."""
    found = {history.name_of(series): series.part_growth for series in history.series if series.part_growth}
    if not found:
        raise DataError(
            f"{quoted(history.symbol)} has no parts. They come from calibrating a Python function on the CPU, at sizes "
            "whose calls take a few milliseconds or more and with no other parameter that varies. For a program, give "
            "its profiler's reports: perfmodel-explain FILE... --size-from REGEX."
        )
    if len(found) > 1:
        raise DataError(f"{quoted(history.symbol)} has parts for {listed(found)}. Choose one with --arch or --variant.")
    (growth,) = found.values()
    return explain(history.symbol, growth, parse_size(size) if isinstance(size, str) else size)


def explain(symbol: str, growth: PartGrowth, size: float | None = None) -> Explanation:
    """By default at the largest size that was measured."""
    parts = growth.parts
    first, last = parts.sizes[[0, -1]].tolist()
    size = last if size is None else size
    if not 0 < size < math.inf:
        raise DataError(f"The size is {size}; it must be a finite number above 0.")
    functions = list(dict.fromkeys(function for path in parts.paths for function in path))
    sizes = np.array([*np.geomspace(min(first, size), max(last, size), _STEPS), last, size])
    shares = dict(zip(functions, _shares(growth, functions, sizes), strict=True))
    main = {function: own[0, -1] for function, own in shares.items() if own[0, -2:].max() >= _MAIN}
    shown = _listed(parts, main, growth.blame.function if growth.blame else None)
    return Explanation(
        symbol=symbol,
        size=size,
        measured=(first, last),
        parts=[_part(growth, function, shares[function], shown) for function in shown],
        culprit=_culprit(growth),
        sizes=sizes[:-2],
        curves=np.array([shares[function][:, :-2] for function in shown]),
    )


def _shares(growth: PartGrowth, functions: list[Function], sizes: Floats) -> Floats:
    """By function: the mean, the 5th and the 95th percentile of its share at each size, over draws of the laws."""
    parts, random = growth.parts, np.random.default_rng(0)
    nearest = sizes.clip(*parts.sizes[[0, -1]])
    totals = parts.seconds.sum(axis=0)
    measured, errors = (
        np.array([np.interp(np.log(nearest), np.log(parts.sizes), row / totals) for row in table])
        for table in (parts.seconds, np.sqrt(parts.variances))
    )
    seconds = np.maximum(measured + errors * random.standard_normal((_DRAWS, len(measured), 1)), measured / 4)
    each_rise = rises(sizes / nearest)
    for group in growth.groups:
        laws = random.choice(len(each_rise), _DRAWS, p=group.law.probabilities)
        luck = random.lognormal(0, tuning.PartLaws.SHARE_NOISE, (_DRAWS, 1))
        seconds[:, group.rows] *= (each_rise[laws] * luck)[:, None]
    own = np.array([parts.rows_with(function) for function in functions], float) @ seconds
    is_counted = [parts.overlapping.isdisjoint(path) for path in parts.paths]
    shares = own / np.maximum(seconds[:, is_counted].sum(axis=1), own.max(axis=1))[:, None]
    mean, (low, high) = shares.mean(axis=0), np.quantile(shares, [0.05, 0.95], axis=0)
    return np.stack([mean, np.minimum(low, mean), np.maximum(high, mean)], axis=1)


def _listed(parts: Parts, shares: dict[Function, float], culprit: Function | None) -> list[Function]:
    """The user's own functions, and then what they call of libraries. The insides of those stay folded."""
    calls = {call for path in parts.paths for call in itertools.pairwise(path)}
    outermost = {path[0] for path in parts.paths if path}
    opened = {function for function in shares if function.package == OWN}
    while True:
        callees = outermost | {callee for caller, callee in calls if caller in opened}
        visible = (opened | callees | {COLLECTOR}) & shares.keys()
        is_telling = any(shares[function] < _WHOLE for function in visible - {COLLECTOR})
        if is_telling or visible <= opened:
            break
        opened |= visible
    # The kernel's own function is always all of the time.
    roots = outermost & {caller for caller, _ in calls} - {culprit}
    visible = visible - roots or visible
    ranked = sorted(visible, key=lambda function: (-shares[function], function.name))
    own = [function for function in ranked if function.package == OWN][:_MOST_OWN]
    others = [function for function in ranked if function.package != OWN][:_MOST_OTHERS]
    return list(dict.fromkeys(filter(None, [*own, *others, culprit])))


def _part(growth: PartGrowth, function: Function, shares: Floats, shown: list[Function]) -> Part:
    parts, rows = growth.parts, growth.parts.rows_with(function)
    heaviest = parts.heaviest(rows)
    callers = [one.name for one in heaviest[: heaviest.index(function)] if one in shown]
    share, low, high = shares[:, -1].tolist()
    law = growth.law_of(rows)
    return Part(
        function=function.name,
        file=function.file,
        line=function.line,
        share=share,
        share_low=low,
        share_high=high,
        growth=(law.at_most(tuning.PartLaws.COLLECTOR) if function == COLLECTOR else law).exponent,
        share_now=float(shares[0, -2]),
        caller=callers[-1] if callers and function != COLLECTOR else None,
    )


def _culprit(growth: PartGrowth) -> Culprit | None:
    if not (blame := growth.blame):
        return None
    return Culprit(
        function=blame.function.name,
        file=blame.function.file,
        line=blame.function.line,
        growth=blame.exponent,
        overtakes_at=blame.overtakes_at,
        callers=[one.name for one in blame.callers],
        callees=[one.name for one in blame.callees],
    )
