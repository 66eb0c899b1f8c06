"""Time against several parameters, as a non-negative sum of products of powers."""

import copy
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.common.notes import Note
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting import term_search
from perfmodels.fitting.bands import widening
from perfmodels.fitting.data import LOG_LIMIT, Floats, coefficient, column, median, numbers
from perfmodels.fitting.inverse import checked_limit, free_parameter, largest_within
from perfmodels.fitting.model import require_names
from perfmodels.fitting.points import LEAST_NOISE
from perfmodels.fitting.rerun import Swing

_SEARCH_ROWS = 1000  # the terms are chosen on a sample; their coefficients use every row
_OUTSIDE = 0.12  # added to the 90% band for each unit of ln parameter outside its measured range
_FACTOR = re.compile(r"([*/]?)\s*([^\W\d]\w*|1)\s*(?:\^\s*\(?(-?\d+\.?\d*)\)?)?\s*")


@dataclass(frozen=True)
class Term:
    coefficient: float
    powers: Mapping[str, float]
    """Without the parameters whose power is 0; the constant has none."""

    @property
    def name(self) -> str:
        return "*".join(name if power == 1 else f"{name}^{power:g}" for name, power in self.powers.items()) or "1"


def term_names(terms: Iterable[str]) -> list[str]:
    """The parameters that these terms mention."""
    return list(dict.fromkeys(match[2] for term in terms for match in _FACTOR.finditer(term) if match[2] != "1"))


def parse_terms(terms: str | Sequence[str], names: Sequence[str]) -> Floats:
    """Read `m*n*k + m^2 + n/threads` as rows of exponents. The constant is always the first."""
    rows = [(0.0,) * len(names)]
    for text in re.split(r"[+,]", terms if isinstance(terms, str) else "+".join(terms)):
        rest, row = "*" + text.strip().replace("**", "^").replace("·", "*"), dict.fromkeys(names, 0.0)
        while rest:
            match = _FACTOR.match(rest)
            if not (match and match[1] and (match[2] == "1" or match[2] in row) and abs(float(match[3] or 1)) < 20):
                raise DataError(
                    f"The term {text.strip()!r} cannot be read at {rest.lstrip('*')!r}. "
                    f"Write a product of powers of {', '.join(names)}, as in {'*'.join(names)} + {names[0]}^2."
                )
            if match[2] != "1":
                row[match[2]] += float(match[3] or 1) * (-1 if match[1] == "/" else 1)
            rest = rest[match.end() :]
        rows.append(tuple(row.values()))
    return np.array(list(dict.fromkeys(rows)))


class TermModel:
    """A sum of `terms`, in the unit of the times fitted. Parameters are passed by name, or as one mapping."""

    _swing = Swing()

    def __init__(self, params: Mapping[str, ArrayLike], times: ArrayLike, terms: str | Sequence[str] | None = None):
        measured = column(times, "times")
        self.names = tuple(map(str, params))
        if not self.names:
            raise DataError("No parameter was given. Pass a mapping such as {'m': [...], 'n': [...]}.")
        values = np.array([column(params[name], str(name), like=measured) for name in params])
        distinct = np.unique(values, axis=1).shape[1]
        if distinct < 3:
            raise InvalidFitError(f"A sum of terms needs at least 3 different points, and the data has {distinct}.")
        self.ranges = {name: (float(row.min()), float(row.max())) for name, row in zip(self.names, values, strict=True)}
        order = np.lexsort((measured, *values))
        logs, y = np.log(values[:, order].T), np.log(measured[order])
        # Centring keeps the terms within floats, whatever the units.
        self._centre, self._unit = (logs.min(axis=0) + logs.max(axis=0)) / 2, float(y.min() + y.max()) / 2
        logs, y = logs - self._centre, np.clip(y - self._unit, -100, 100)
        given = None if terms is None else parse_terms(terms, self.names)
        if given is not None and distinct <= len(given):
            raise InvalidFitError(
                f"{len(given)} terms, the constant included, need more than {distinct} different points. "
                "Measure more, or name fewer terms."
            )
        weights = np.ones(len(y))
        for _ in range(2):  # the second pass chooses without the pull of wild points
            exponents = self._choose(logs, y, weights) if given is None else given
            factors, weights = _robust_fit(_columns(logs, exponents), y)
        self._exponents, self._factors = exponents[factors > 0], factors[factors > 0]
        self.terms = tuple(
            sorted(map(self._term, self._exponents, self._factors), key=lambda t: -sum(map(abs, t.powers.values())))
        )
        self._validate(logs, y, weights)
        dropped = [] if given is None else [self._term(row, 1.0).name for row in exponents[1:][factors[1:] <= 0]]
        self.warnings = (
            *(
                Note(
                    "term-dropped",
                    f"The term {name} explains nothing that the others do not, and was dropped.",
                    term=name,
                )
                for name in dropped
            ),
            *self._confounded(logs),
        )

    def _choose(self, logs: Floats, y: Floats, weights: Floats) -> Floats:
        exponents, costs = term_search.candidates([low < high for low, high in self.ranges.values()])
        rows = np.random.default_rng(0).permutation(len(y))[:_SEARCH_ROWS]
        root = np.sqrt(weights[rows])
        design = _columns(logs[rows], exponents) * (root * np.exp(-y[rows]))[:, None]
        return exponents[list(term_search.choose(design, root, costs))]

    def _term(self, exponents: Floats, factor: float) -> Term:
        scale = coefficient(math.log(factor) + self._unit - exponents @ self._centre, "A sum of terms")
        return Term(scale, {name: float(e) for name, e in zip(self.names, exponents, strict=True) if e})

    def _validate(self, logs: Floats, y: Floats, weights: Floats) -> None:
        shares, fitted = self._shares(logs)
        self._covariance = np.linalg.pinv((shares.T * weights) @ shares)
        leverage = np.minimum(((shares @ self._covariance) * shares).sum(axis=1) * weights, 0.9)
        misses = np.abs(y - fitted) / (1 - leverage)
        self.cv_error = math.expm1(min(float(misses.mean()), LOG_LIMIT))
        """The mean relative error at each point when the coefficients are fitted without it."""
        # The terms were chosen on these same points, which flatters the misses the more the fewer they are.
        self._misses = np.sort(misses * np.sqrt(1 - leverage)) * (1 + len(self.terms) / len(y))

    def _confounded(self, logs: Floats) -> list[Note]:
        varying = [index for index, (low, high) in enumerate(self.ranges.values()) if low < high]
        if np.linalg.matrix_rank(logs[:, varying] - logs[:, varying].mean(axis=0), tol=1e-6) == len(varying):
            return []
        return [
            Note(
                "confounded-parameters",
                "Some parameters only ever changed together, so the model holds only where they do.",
                "Vary each alone.",
            )
        ]

    def _shares(self, logs: Floats) -> tuple[Floats, Floats]:
        """Each term's share of the time, and ln time."""
        parts = logs @ self._exponents.T + np.log(self._factors)
        total = np.logaddexp.reduce(parts, axis=-1)
        return np.exp(parts - total[..., None]), total

    def _logs(self, point: Mapping[str, ArrayLike] | None, named: Mapping[str, ArrayLike]) -> Floats:
        if point is not None and not hasattr(point, "keys"):
            raise DataError(f"This model has the parameters {', '.join(self.names)}. Pass each by its name.")
        fixed = {name: low for name, (low, high) in self.ranges.items() if low == high}
        given = {**fixed, **({} if point is None else point), **named}
        require_names(given, self.names)
        values = [numbers(given[name], name) for name in self.names]
        for name, value in zip(self.names, values, strict=True):
            if name in fixed and (value != fixed[name]).any():
                raise DataError(f"{name} was only measured at {fixed[name]:g}, so its effect is unknown. Measure more.")
        try:
            logs: Floats = np.log(np.stack(np.broadcast_arrays(*values), axis=-1)) - self._centre
        except ValueError:
            raise DataError(f"The parameters have the shapes {[v.shape for v in values]}. Make them equal.") from None
        return logs

    def _outside(self, logs: Floats) -> Floats:
        half = np.log(np.array(list(self.ranges.values()))[:, 1]) - self._centre
        distance: Floats = np.maximum(np.abs(logs) - half - 1e-12, 0).sum(axis=-1)
        return distance

    def _times(self, log_times: Floats) -> Any:
        times = np.exp(np.clip(log_times + self._unit, -LOG_LIMIT, LOG_LIMIT))
        return times if times.ndim else float(times)

    def predict(self, point: Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike) -> Any:
        """A float for numbers, an array for arrays."""
        return self._times(self._shares(self._logs(point, named))[1])

    def interval(
        self, point: Mapping[str, ArrayLike] | None = None, /, level: float = 0.9, **named: ArrayLike
    ) -> tuple[Any, Any]:
        """The bounds between which a measurement should fall with probability `level`."""
        factor, logs = widening(level), self._logs(point, named)
        shares, fitted = self._shares(logs)
        # The misses give their own quantile as far as there are enough of them.
        count = len(self._misses)
        seen = min(level, count / (count + 1))
        typical = (
            float(np.interp(seen * (count + 1), np.arange(count + 1), [0, *self._misses])) * factor / widening(seen)
        )
        leverage = np.maximum(((shares @ self._covariance) * shares).sum(axis=-1), 0)
        half = max(typical, LEAST_NOISE * factor) * np.sqrt(1 + leverage) + factor * _OUTSIDE * self._outside(logs)
        down, up = self._swing.bands(level)
        return self._times(fitted - np.hypot(half, down)), self._times(fitted + np.hypot(half, up))

    def swinging(self, swing: Swing) -> "TermModel":
        """The same model, with intervals that also hold the machine's changes of speed."""
        wider = copy.copy(self)
        wider._swing = swing
        return wider

    def extrapolates(self, point: Mapping[str, ArrayLike] | None = None, /, **named: ArrayLike) -> Any:
        """Whether any parameter lies outside its measured range."""
        outside = self._outside(self._logs(point, named)) > 0
        return outside if outside.ndim else bool(outside)

    def within(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None
    ) -> float | None:
        """The largest value of the one parameter that is not `fixed`, as `Predictor.within` gives it for a size."""
        varying = [name for name, (low, high) in self.ranges.items() if low < high]
        x = np.linspace(-10, 60, 7001)
        point: dict[str, Any] = {**(fixed or {}), free_parameter(varying, fixed): np.exp(x)}
        times = self.predict(point) if level is None else self.interval(point, level)[1]
        return largest_within(x, np.log(times), math.log(checked_limit(time)))

    def formula(self, scale: float = 1.0) -> str:
        """The sum as text, with the times multiplied by `scale`."""
        return " + ".join(f"{t.coefficient * scale:.4g}" + f"*{t.name}" * bool(t.powers) for t in self.terms)

    def __repr__(self) -> str:
        return f"<TermModel {self.formula()}>"


def _columns(logs: Floats, exponents: Floats) -> Floats:
    return np.exp(np.clip(logs @ exponents.T, -100, 100))


def _robust_fit(columns: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Non-negative factors on relative error, and the weights that wild points end up with."""
    from scipy.optimize import nnls

    times = np.exp(y)
    weights, fitted = np.ones(len(y)), times
    for _ in range(8):
        rows = np.sqrt(weights / (times * fitted))
        design = columns * rows[:, None]
        norms = np.linalg.norm(design, axis=0)
        factors = nnls(design / norms, times * rows, maxiter=1000)[0] / norms
        if not factors.any():  # rounding, where a term spans tens of orders of magnitude
            factors = np.exp((y[:, None] - np.log(columns)).min(axis=0))
        fitted = columns @ factors
        misses = np.abs(np.log(fitted) - y)
        weights = 1 / (1 + (misses / (6 * median(misses) + 0.01)) ** 4)
    factors[(columns * factors / fitted[:, None]).max(axis=0) < 1e-9] = 0
    return factors, weights


def fit_terms(params: Mapping[str, ArrayLike], times: ArrayLike, terms: str | Sequence[str] | None = None) -> TermModel:
    """Fit time to several parameters, each a named column of values.

    The terms are chosen by cross-validation, unless given as `"m*n*k + m*n"`. A constant is always considered.
    """
    if not hasattr(params, "keys"):
        raise DataError("The parameters must be named. Pass a mapping such as {'m': [...], 'n': [...]}.")
    return TermModel(params, times, terms)
