"""Whether measured amounts grow faster than a bound. These are rules on plain numbers.

The *excess* is ln(amount / bound). Caches raise it for a while and then stop, and a steeper term raises it for ever.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from perfmodels.calibration.growth.bounds import Bound
from perfmodels.common.units import format_size
from perfmodels.fitting import tuning
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.metrics import metric_named
from perfmodels.measurements.part_growth import PartGrowth
from perfmodels.measurements.parts import Parts

Verdict = Literal["pass", "fail", "unsure"]

_SIZES_SHOWN = 10
_DOUBLING = math.log(2)
_CLEAR_OF_FIXED_COST = 3.0  # times the least time

# A further power of n has a slope of 1 once it dominates. Caches have been seen to give 0.8, but not for long.
_STEEP = 0.75  # over the last two doublings, ...
_STILL_STEEP = 0.6  # ... and over each of the last few, since the end of a cache is one jump, ...
_STEEP_DOUBLINGS = 4  # ... or over the last two if no larger size can be had, ...
_LEAST_RISE = math.log(8)  # ... after so much rise in all
# A further root of n has a slope of a half from the start, and no cache lasts for three stretches of 8 times.
_STEADY = 0.33
_STRETCH = 3 * _DOUBLING
# Flat enough to pass: over the last two doublings, or after a rise that is dying away.
_FLAT = 0.3
_NOT_BENDING = 0.25  # a last doubling that is steeper than this and than the one before may be a new term's start
_FADING = 0.5
_LEAST_RANGE = 3 * _DOUBLING

_LEAST_MEMORY = 1 << 18  # bytes; a few pages more are no growth
_MEMORY_FAILS, _MEMORY_PASSES = 0.5, 0.35  # slopes over the last two doublings


@dataclass(frozen=True, kw_only=True)
class GrowthCheck:
    """How a kernel's time or memory grew against a bound. As a string it is a report with the measurements."""

    name: str
    metric: str
    bound: str
    verdict: Verdict
    """`pass`, `fail`, or `unsure` if the sizes that could be afforded do not tell."""
    sizes: tuple[int, ...]
    amounts: tuple[float, ...]
    """The seconds or bytes of one call at each size."""
    exponent: float | None
    """The slope in log-log over the last two doublings of the size."""
    function: str | None = None
    """The one that is to blame for a failure, with its file and line, if the parts show it."""
    function_exponent: float | None = None
    function_times: Mapping[int, float] = field(default_factory=dict)
    """The seconds of its growing part, at the sizes that were sampled."""

    @property
    def conclusion(self) -> str:
        subject = f"The {self.metric} of {self.name}"
        seen = "" if self.exponent is None else f" Over its last sizes it grows like n^{self.exponent:z.2f}."
        if self.verdict == "pass":
            return f"PASS: {subject} grows no faster than {self.bound}, up to n = {format_size(self.sizes[-1])}."
        if self.function:
            blame = f"{self.function} grows like n^{self.function_exponent:g}"
            return f"FAIL: {subject} grows faster than {self.bound}: {blame}.{seen.replace(' it ', ' the whole ')}"
        if self.verdict == "fail":
            return f"FAIL: {subject} grows faster than {self.bound}.{seen}"
        return f"UNSURE: {subject} may grow faster than {self.bound}.{seen} Raise the budget to reach larger sizes."

    def __str__(self) -> str:
        amount = metric_named(self.metric).format
        lines = [self.conclusion, f"{'n':>15}  {self.metric:>10}{'  in that function' * bool(self.function)}"]
        for size, one in list(zip(self.sizes, self.amounts, strict=True))[-_SIZES_SHOWN:]:
            part = f"  {amount(self.function_times[size]):>16}" if size in self.function_times else ""
            lines.append(f"{format_size(size):>15}  {amount(one):>10}{part}")
        return "\n".join(lines)


def slope(x: Floats, y: Floats, span: float, before: float = 0.0) -> float:
    """Over `span` of ln size, ending `before` the last. It is NaN if the sizes do not reach back so far."""
    end = x[-1] - before
    if end - span < x[0] - 1e-9:
        return math.nan
    return float(np.diff(np.interp([end - span, end], x, y))[0] / span)


def judge_times(sizes: Floats, times: Floats, bound: Bound, is_last_word: bool) -> Verdict:
    """For ascending sizes. `is_last_word` says that no larger size is coming."""
    is_narrow = math.log(sizes[-1] / sizes[0]) < _LEAST_RANGE - 1e-9
    # A fixed cost, such as a program's start, would hide the growth.
    grown = times > _CLEAR_OF_FIXED_COST * times.min()
    if grown[-3:].sum() == 3 and sizes[-1] >= 4 * sizes[grown][0]:
        sizes, times = sizes[grown], times[grown] - times.min()
    x, excess = np.log(sizes), np.log(times) - bound.log_at(sizes)
    last_two = slope(x, excess, 2 * _DOUBLING)
    doublings = [slope(x, excess, _DOUBLING, before * _DOUBLING) for before in range(_STEEP_DOUBLINGS)]
    last = doublings[0]
    has_stayed_steep = all(one >= _STILL_STEEP for one in (doublings[:2] if is_last_word else doublings))
    if last_two >= _STEEP and has_stayed_steep and excess[-1] - excess.min() >= _LEAST_RISE:
        return "fail"
    stretches = [slope(x, excess, _STRETCH, before * _STRETCH) for before in range(3)]
    if last_two >= _STEADY and all(one >= _STEADY for one in stretches) and (is_last_word or last_two < _STEEP):
        return "fail"
    if is_narrow:
        return "unsure"
    is_bending_up = last > max(_NOT_BENDING, doublings[1])
    if last_two <= _FLAT and last <= _FADING and (is_last_word or not is_bending_up):
        return "pass"
    is_fading = (
        last <= _FADING and last_two <= _FADING and last_two < slope(x, excess, 2 * _DOUBLING, 2 * _DOUBLING) + 0.1
    )
    return "pass" if is_last_word and is_fading and stretches[2] < _STEADY else "unsure"


def judge_parts(check: GrowthCheck, parts: Parts, bound: Bound, is_last_word: bool, can_climb: bool) -> GrowthCheck:
    """A part that clearly outgrows the bound fails the whole, and one that may do so keeps it from passing yet."""
    if bound.base > 1:
        return check
    growth = PartGrowth(parts, steep_from=bound.power + _STEEP)
    blame = growth.blame
    if not blame and check.verdict == "fail" and is_last_word:
        blame = PartGrowth(parts, bound.power + _STEEP, whole_is_steep=True).blame
    # A part that is most of the time shows no more than the whole does, and the end of a cache can look the same.
    is_the_whole = blame and blame.seconds[-1] > tuning.PartLaws.MOST_HIDDEN * parts.seconds[:, -1].sum()
    if is_the_whole and check.verdict != "fail" and can_climb and not is_last_word:
        return replace(check, verdict="unsure")
    if blame:
        return replace(
            check,
            verdict="fail",
            function=blame.function.located,
            function_exponent=blame.exponent,
            function_times=dict(zip(map(int, parts.sizes), blame.seconds.tolist(), strict=True)),
        )
    is_premature = check.verdict == "pass" and can_climb and growth.is_suspicious
    return replace(check, verdict="unsure") if is_premature else check


def judge_memory(sizes: Floats, amounts: Floats, bound: Bound) -> Verdict:
    """Memory has no caches, but steps: tables double or quadruple, which two doublings of the size even out."""

    def excess(least: float) -> float:
        return slope(np.log(sizes), np.log(np.maximum(amounts, least)) - bound.log_at(sizes), 2 * _DOUBLING)

    if excess(_LEAST_MEMORY) > _MEMORY_FAILS:
        return "fail"
    has_just_begun = amounts[-1] > 2 * _LEAST_MEMORY and excess(1) > _MEMORY_FAILS
    return "pass" if excess(_LEAST_MEMORY) <= _MEMORY_PASSES and not has_just_begun else "unsure"


def checked(name: str, metric: str, bound: Bound, verdict: Verdict, sizes: Floats, amounts: Floats) -> GrowthCheck:
    exponent = slope(np.log(sizes), np.log(np.maximum(amounts, 1e-12)), 2 * _DOUBLING) if len(sizes) else math.nan
    return GrowthCheck(
        name=name,
        metric=metric,
        bound=bound.text,
        verdict=verdict,
        sizes=tuple(map(int, sizes)),
        amounts=tuple(amounts.tolist()),
        exponent=None if math.isnan(exponent) else exponent,
    )
