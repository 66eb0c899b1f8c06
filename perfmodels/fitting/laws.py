"""The table of laws that a curve may follow past its largest size. `extrapolation` fits and weighs them.

A law is a sum of up to three terms with coefficients that are not negative. Each term is 1 at the largest size, and
logarithms count from the smallest, so that the unit of size does not matter.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.exponents import log_prior
from perfmodels.fitting.numerics import LOG_LIMIT, TINY, Floats

Shape = Literal["power", "flat", "logarithmic", "falling", "exponential", "factorial"]
EXPLOSIVE = ("exponential", "factorial")

MOST_TERMS = 3
_LARGEST_EXPLOSIVE = 100.0  # in ln size; it keeps a size, and the logarithm of its factorial, within floats


class LawTerm(NamedTuple):
    power: float = 0.0
    logarithms: float = 0.0
    ceiling: float = math.inf
    """The power stops growing at this ln size, counted from the largest."""
    rate: float = 0.0
    """An exponential's slope in log-log at the largest size."""
    factorials: float = 0.0
    present: float = 1.0


ONE, LOGARITHM, _ABSENT = LawTerm(), LawTerm(logarithms=1), LawTerm(present=0)


class Law(NamedTuple):
    shape: Shape
    name: str
    """Of its fastest-growing terms, in n."""
    odds: float
    """Before any data is seen."""
    terms: tuple[LawTerm, ...]
    is_local: bool = False
    """Whether it has so few coefficients that the last points alone can tell them."""


class LawTable:
    """Laws as arrays, with a row for each."""

    def __init__(self, laws: Sequence[Law]) -> None:
        self.laws = laws
        self.terms = np.array([(*law.terms, *[_ABSENT] * (MOST_TERMS - len(law.terms))) for law in laws], float)
        """By law, term and field of `LawTerm`."""
        self.log_odds: Floats = np.log([law.odds for law in laws])
        self.is_local = np.array([law.is_local for law in laws])
        self.is_power = np.array([law.shape == "power" for law in laws])
        self.parameters = np.array([len(law.terms) for law in laws])


def log_terms(terms: Floats, x: Floats, first: float, last: float) -> Floats:
    """ln of `LawTable.terms` by law, term and ln size. `first` and `last` are the ends of the measured ln sizes."""
    power, logarithms, ceiling, rate, factorials, present = terms.transpose(2, 0, 1)[..., None]
    offsets = x - last
    logs: Floats = power * (np.minimum(offsets, ceiling) - np.minimum(ceiling, 0))
    logs += logarithms * np.log(np.maximum((x - first) / (last - first), TINY)) + (present - 1) * 2 * LOG_LIMIT
    if rate.any():
        logs += rate * np.expm1(np.minimum(offsets, _LARGEST_EXPLOSIVE))
    if factorials.any():
        logs += factorials * (_log_factorials(x) - _log_factorials(np.array([last])))
    return logs


def _log_factorials(x: Floats) -> Floats:
    return np.array([math.lgamma(size + 1) for size in np.exp(np.minimum(x, _LARGEST_EXPLOSIVE)).tolist()])


def table_for(x: Floats, y: Floats, own_exponent: float | None, is_exact: bool) -> LawTable:
    """The fixed laws, and those whose exponent or rate comes from these ln sizes and ln times."""
    # The constants are part of the key, since benchmarks/retune.py changes them.
    fixed = _fixed_table(is_exact, has_fallen(y), tuple(vars(tuning.Laws).values()))
    own = [_power(own_exponent, tuning.Laws.OWN_POWER)] if own_exponent else []
    own += _explosive_laws(x, y) if is_steep(x, y) else []
    return LawTable([*fixed.laws, *own]) if own else fixed


def is_steep(x: Floats, y: Floats) -> bool:
    """Whether the last two gaps rise as only a high power or an exponential does. One alone may be a cliff."""
    return len(x) > 3 and bool((np.diff(y[-3:]) > tuning.Laws.STEEP * np.diff(x[-3:])).all())


def has_fallen(y: Floats) -> bool:
    """Otherwise a falling law with an overhead would only stand in for a rising one."""
    return bool(y[-1] < y[0] - tuning.Laws.LEAST_FALL)


@functools.lru_cache(maxsize=4)
def _fixed_table(is_exact: bool, may_fall: bool, _constants: object) -> LawTable:
    return LawTable([*_powers(is_exact), *_sums(is_exact), *_level_laws(), *(_falling_laws() if may_fall else ())])


def power_name(exponent: float) -> str:
    digits = f"{exponent:.3g}"
    return {"0": "1", "1": "n"}.get(digits, f"n^{digits}")


def _power(exponent: float, odds: float) -> Law:
    return Law("power", power_name(exponent), odds, (LawTerm(exponent), ONE), is_local=True)


def beside_linear(exponent: float) -> Law:
    """That of a steep part, beside a rest that is linear and gets a little dearer, as most code does."""
    return Law("power", f"n^{exponent:.3g} + n", 1, (LawTerm(exponent), LawTerm(1.05), ONE))


def _powers(is_exact: bool) -> Iterator[Law]:
    tuned = tuning.Laws
    usual = {1: tuned.LINEAR, 1.5: tuned.THREE_HALVES, 2: tuned.QUADRATIC, 3: tuned.CUBIC}
    others = np.exp(log_prior(tuning.EXPONENTS, tuned.OTHERS_CENTRE, tuned.OTHERS_WIDTH, {}))
    others[tuning.EXPONENTS == 1.1] += tuned.NEARLY_LINEAR
    for exponent, odds in zip(tuning.EXPONENTS.tolist(), others.tolist(), strict=True):
        yield _power(exponent, usual.get(exponent, 0) + odds * (tuned.ODD_IF_EXACT if is_exact else 1))


def _sums(is_exact: bool) -> Iterator[Law]:
    tuned = tuning.Laws
    odd = tuned.ODD_IF_EXACT if is_exact else 1
    yield Law("power", "n log n", odd * tuned.N_LOG_N, (LawTerm(1, logarithms=1), LawTerm(1), ONE))
    yield Law("power", "n^2 log n", odd * tuned.SUM, (LawTerm(2, logarithms=1), LawTerm(2), ONE))
    yield Law("power", "n^1.5 + n", odd * tuned.SUM, (LawTerm(1.5), LawTerm(1), ONE))
    yield Law("power", "n^2 + n", tuned.SUM, (LawTerm(2), LawTerm(1), ONE))
    yield Law("power", "n^3 + n^2", tuned.SUM, (LawTerm(3), LawTerm(2), ONE))


def _level_laws() -> Iterator[Law]:
    tuned = tuning.Laws
    yield Law("flat", "1", tuned.FLAT, (ONE,))
    yield Law("logarithmic", "log n", tuned.LOGARITHM, (LOGARITHM, ONE))
    for ceiling in tuned.CEILINGS:
        yield Law("flat", "1", tuned.CEILING, (LawTerm(1, ceiling=ceiling), ONE))


def _falling_laws() -> Iterator[Law]:
    """Strong scaling. The overheads are those of a tree, of a mesh, and of all with all."""
    tuned = tuning.Laws
    overheads = {"log n": LOGARITHM, "n^0.5": LawTerm(0.5), "n": LawTerm(1)}
    for exponent, odds in tuned.FALLING_EXPONENTS:
        name = "1/n" if exponent == 1 else f"1/n^{exponent}"
        yield Law("falling", name, tuned.FALLING * odds, (LawTerm(-exponent), ONE))
        for words, overhead in overheads.items():
            terms = LawTerm(-exponent), overhead, ONE
            yield Law("falling", f"{name} + {words}", tuned.FALLING * odds * tuned.OVERHEAD, terms)


def _explosive_laws(x: Floats, y: Floats) -> Iterator[Law]:
    """Each may be multiplied by a power. The rates are about that of the last gap, which a fixed cost lowers."""
    tuned = tuning.Laws
    gap, size = x[-1] - x[-2], math.exp(min(x[-1], _LARGEST_EXPLOSIVE))
    for power, odds in tuned.EXPLOSIVE_POWERS:
        yield Law("factorial", "n!", tuned.EXPLOSIVE * odds, (LawTerm(power, factorials=1), ONE), is_local=True)
        for multiple in tuned.RATE_MULTIPLES:
            rate = multiple * (y[-1] - y[-2] - power * gap) / -math.expm1(-gap)
            rarity = 1 if rate > tuned.LEAST_RATE * size else tuned.SLOW_RATE
            name = f"{math.exp(min(rate / size, LOG_LIMIT)):.3g}^n"
            each = tuned.EXPLOSIVE * odds * rarity / len(tuned.RATE_MULTIPLES)
            yield Law("exponential", name, each, (LawTerm(power, rate=rate), ONE), is_local=True)
