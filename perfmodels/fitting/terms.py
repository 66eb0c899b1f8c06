"""Time against several parameters, as a non-negative sum of products of powers.

Inside this module, `x` holds the logarithms of the parameters, with a column for each, and `y` is ln time. Both are
centred on the middle of their measured range, which keeps the terms within floats whatever the units.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.common.notes import Note
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting import term_search, tuning
from perfmodels.fitting.dependence import notes_on_dependence
from perfmodels.fitting.inputs import coefficient, column, numbers
from perfmodels.fitting.inverse import checked_limit, free_parameter, largest_within, smallest_within
from perfmodels.fitting.levels import Band, deviations, require_level, widening
from perfmodels.fitting.model import Sizes, require_names
from perfmodels.fitting.neighbours import Neighbours
from perfmodels.fitting.numerics import LOG_LIMIT, Floats, median, times_from
from perfmodels.fitting.rerun import Swing
from perfmodels.fitting.term_syntax import Term, factor_names, log_factors, parse_terms
from perfmodels.fitting.tuning import LEAST_NOISE
from perfmodels.fitting.uncertainty import Uncertainty

_SEARCH_ROWS = 400  # the terms are chosen on a sample; their coefficients use every row
_REWEIGHTINGS = 8  # rounds of the robust fit
_WIDEST = 100  # in ln time; it keeps the products and squares of terms and times within floats
_NEGLIGIBLE = 1e-9  # a term that is never a larger share of the time is rounding
_WITHIN_GRID = np.linspace(-10, 60, 7001)  # the ln values of a parameter among which `within` searches


class TermModel:
    """A `Model` of time against several parameters, as a sum of terms in the unit of the times fitted.

    `fit_terms` and `Series.fit` make one. Its methods take the parameters by name, or as one mapping; one that was
    measured at only one value may be left out. They give a number for numbers and an array for arrays, and raise
    `DataError` for a parameter that is missing, unknown, or not a finite number above zero.

    Attributes:
        names: The names of the parameters.
        ranges: The smallest and the largest measured value of each.
        terms: The terms of the sum, the steepest first.
        cv_error: The mean relative error at each point when the coefficients are fitted without it.
        warnings: What the fit found doubtful in its data.
    """

    _scatter, _swing = 0.0, Swing()
    _is_one_curve = False

    def __init__(self, params: Mapping[str, ArrayLike], times: ArrayLike, terms: str | Sequence[str] | None = None):
        """The arguments are those of `fit_terms`."""
        measured = column(times, "times")
        self.names = tuple(map(str, params))
        if not self.names:
            raise DataError("No parameter was given. Pass a mapping such as {'m': [...], 'n': [...]}.")
        values = np.array([column(params[name], str(name), like=measured) for name in params])
        given = self._given_exponents(terms, distinct_points=np.unique(values, axis=1).shape[1])
        self.ranges = {name: (float(row.min()), float(row.max())) for name, row in zip(self.names, values, strict=True)}

        order = np.lexsort((measured, *values))  # so that the caller's order cannot matter
        x, y = np.log(values[:, order].T), np.log(measured[order])
        self._x_centre = (x.min(axis=0) + x.max(axis=0)) / 2
        self._y_centre = float(y.min() + y.max()) / 2
        x, y = x - self._x_centre, np.clip(y - self._y_centre, -_WIDEST, _WIDEST)

        self._measured = Neighbours(x)

        weights = np.ones(len(y))
        for _ in range(2):  # the second pass chooses without the pull of outliers
            exponents, *rivals = self._chosen_exponents(x, y, weights) if given is None else [given]
            factors, weights = robust_fit(self._term_values(x, exponents), y)
        is_used = factors > 0
        self._exponents, self._factors = exponents[is_used], factors[is_used]
        self.terms = tuple(sorted(map(self._term, self._exponents, self._factors), key=_degree, reverse=True))
        self._learn_errors(x, y, weights, rivals)

        notes = []
        if given is not None:
            # The first is the constant, which the user did not ask for.
            notes += [_dropped(self._term(row, 1.0)) for row in given[1:][~is_used[1:]]]
        notes += notes_on_dependence(self.names, x + self._x_centre)
        self.warnings = tuple(notes)

    def _given_exponents(self, terms: str | Sequence[str] | None, distinct_points: int) -> Floats | None:
        """The exponents of the terms that the user named, if any. Too few points for them are refused."""
        # Two values of the only parameter that varies are a curve, as two sizes are.
        is_curve = terms is None and distinct_points == 2 and self._is_one_curve
        if distinct_points < 3 and not is_curve:
            raise InvalidFitError(
                f"A sum of terms needs at least 3 different points, and the data has {distinct_points}."
            )
        if terms is None:
            return None
        exponents = parse_terms(terms, self.names)
        if distinct_points <= len(exponents):
            raise InvalidFitError(
                f"{len(exponents)} terms, the constant included, need more than {distinct_points} different points. "
                "Measure more, or name fewer terms."
            )
        return exponents

    @property
    def _varying(self) -> list[str]:
        """The parameters that were measured at more than one value."""
        return [name for name, (low, high) in self.ranges.items() if low < high]

    def _chosen_exponents(self, x: Floats, y: Floats, weights: Floats) -> list[Floats]:
        """Those of the best sum, and then of its rivals."""
        candidates = term_search.candidate_terms([name in self._varying for name in self.names])
        rows = np.random.default_rng(0).permutation(len(y))[:_SEARCH_ROWS]
        root_weights = np.sqrt(weights[rows])
        # Dividing each row by its time makes the errors relative.
        design = self._term_values(x[rows], candidates.exponents) * (root_weights * np.exp(-y[rows]))[:, None]
        sums = term_search.choose(design, root_weights, candidates.penalties)
        return [candidates.exponents[list(chosen)] for chosen in sums]

    def _log_factors(self, x: Floats) -> Floats:
        """The centred ln of each factor."""
        return log_factors(x + self._x_centre) - log_factors(self._x_centre)

    def _term_values(self, x: Floats, exponents: Floats) -> Floats:
        """The products of powers, with a row for each point and a column for each term."""
        return np.exp(np.clip(self._log_factors(x) @ exponents.T, -_WIDEST, _WIDEST))

    def _term(self, exponents: Floats, factor: float) -> Term:
        """A term in the user's units, from its coefficient `factor` in the centred ones."""
        log_scale = math.log(factor) + self._y_centre - float(exponents @ log_factors(self._x_centre))
        powers = dict(zip(factor_names(self.names), exponents.tolist(), strict=True))
        return Term(coefficient(log_scale, "A sum of terms"), {name: power for name, power in powers.items() if power})

    def _learn_errors(self, x: Floats, y: Floats, weights: Floats, rivals: list[Floats]) -> None:
        """Set `cv_error`, and what intervals rest on. `rivals` are the exponents of other sums that fit as well."""
        shares, fitted = self._evaluate(x)
        self._covariance = np.linalg.pinv((shares.T * weights) @ shares)
        leverage = np.minimum(self._leverage(shares) * weights, tuning.Terms.MOST_LEVERAGE)
        held_out_misses = np.abs(y - fitted) / (1 - leverage)
        self.cv_error = math.expm1(min(float(held_out_misses.mean()), LOG_LIMIT))
        # The terms were chosen on these same points, which flatters the misses the more the fewer they are.
        self._misses = np.sort(held_out_misses * np.sqrt(1 - leverage)) * (1 + len(self.terms) / len(y))

    def _leverage(self, shares: Floats) -> Floats:
        """The variance of the fitted ln time at each point, over that of one measurement."""
        leverage: Floats = ((shares @ self._covariance) * shares).sum(axis=-1)
        return leverage

    def _evaluate(self, x: Floats) -> tuple[Floats, Floats]:
        """Each term's share of the time, and the centred ln time."""
        log_terms = self._log_factors(x) @ self._exponents.T + np.log(self._factors)
        y = np.logaddexp.reduce(log_terms, axis=-1)
        return np.exp(log_terms - y[..., None]), y

    def _x_of(self, point: Sizes | None, named: Mapping[str, ArrayLike]) -> Floats:
        """The centred logarithms of the parameters that a caller passed."""
        by_name: Any = {} if point is None else point
        if not hasattr(by_name, "keys"):  # a row of a frame has keys, and is no `Mapping`
            if len(self._varying) != 1:
                raise DataError(f"This model has the parameters {', '.join(self.names)}. Pass each by its name.")
            by_name = {self._varying[0]: point}
        constant = {name: low for name, (low, high) in self.ranges.items() if low == high}
        given = {**constant, **by_name, **named}
        require_names(given, self.names)
        values = {name: numbers(given[name], name) for name in self.names}
        for name, only_value in constant.items():
            if (values[name] != only_value).any():
                raise DataError(f"{name} was only measured at {only_value:g}, so its effect is unknown. Measure more.")
        try:
            x: Floats = np.log(np.stack(np.broadcast_arrays(*values.values()), axis=-1)) - self._x_centre
        except ValueError:
            shapes = [value.shape for value in values.values()]
            raise DataError(f"The parameters have the shapes {shapes}. Make them equal.") from None
        return x

    @property
    def _half_widths(self) -> Floats:
        """Of each parameter's measured range, in ln units."""
        half_widths: Floats = np.log([high for _, high in self.ranges.values()]) - self._x_centre
        return half_widths

    def _distance_outside(self, x: Floats) -> Floats:
        """How far the parameters lie outside their measured ranges, summed in ln units."""
        distance: Floats = np.maximum(np.abs(x) - self._half_widths - 1e-12, 0).sum(axis=-1)
        return distance

    def predict(self, point: Sizes | None = None, /, **named: ArrayLike) -> Any:
        """The typical time at a point, as in `predict(m=64, n=8)` or `predict({"m": 64, "n": 8})`."""
        return times_from(self._log_time(self._x_of(point, named)) + self._y_centre)

    def _log_time(self, x: Floats) -> Floats:
        return self._evaluate(x)[1]

    def _band(self, x: Floats, level: float) -> Band:
        shares, _ = self._evaluate(x)
        inside = self._miss_at(level) * np.sqrt(1 + np.maximum(self._leverage(shares), 0))
        half_width = inside + widening(level) * tuning.Terms.OUTSIDE * self._distance_outside(x)
        return Band(half_width, half_width)

    def interval(self, point: Sizes | None = None, /, level: float = 0.9, **named: ArrayLike) -> tuple[Any, Any]:
        """The lower and upper bounds between which a measurement at a point should fall with probability `level`."""
        y, band = self._log_time(self._x_of(point, named)), self.uncertainty(point, level, **named).total
        return times_from(y - band.below + self._y_centre), times_from(y + band.above + self._y_centre)

    def uncertainty(self, point: Sizes | None = None, /, level: float = 0.9, **named: ArrayLike) -> Uncertainty:
        """The parts of `interval`."""
        require_level(level)
        return Uncertainty(self._band(self._x_of(point, named), level), *self._rerun_bands(level))

    def _rerun_bands(self, level: float) -> tuple[float, Band]:
        return deviations(level) * self._scatter, self._swing.bands(level)

    def _miss_at(self, level: float) -> float:
        """The miss in ln time that this share of measurements stays within."""
        # The misses give their own quantile as far as there are enough of them, and `widening` goes on from there.
        count = len(self._misses)
        seen_level = min(level, count / (count + 1))
        seen_miss = float(np.interp(seen_level * (count + 1), np.arange(count + 1), [0, *self._misses]))
        return max(seen_miss * widening(level) / widening(seen_level), LEAST_NOISE * widening(level))

    def with_reruns(self, scatter: float, swing: Swing) -> "TermModel":
        """The same model, for runs whose ln times have this deviation, on a machine that changes its speed."""
        wider = copy.copy(self)
        wider._scatter, wider._swing = scatter, swing
        return wider

    def extrapolates(self, point: Sizes | None = None, /, **named: ArrayLike) -> Any:
        """Whether a parameter lies outside its measured range, or the point is far from every measured combination."""
        x = self._x_of(point, named)
        outside = (self._distance_outside(x) > 0) | self._measured.are_far(x)
        return outside if outside.ndim else bool(outside)

    def within(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None, **named: float
    ) -> float | None:
        """The largest value of one parameter that takes at most `time`.

        Args:
            time: The limit, in the unit of the times fitted.
            level: If given, the upper end of the interval at this level has to meet the limit.
            fixed: The values of all the other parameters. They may also be given as keywords.

        Returns:
            The value. It is None if even the smallest values take longer, and infinity if there is no limit.

        Example:
            >>> model = fit_terms({"m": [1, 2, 4, 8], "n": [4, 1, 8, 2]}, [4, 2, 32, 16], terms="m*n")
            >>> round(model.within(100, fixed={"n": 5}))
            20
        """
        log_times = self._sweep({**(fixed or {}), **named}, level)
        return largest_within(_WITHIN_GRID, log_times, math.log(checked_limit(time)))

    def at_least(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None, **named: float
    ) -> float | None:
        """As `within`, for a parameter along which the time falls: the smallest value that fits, or None."""
        log_times = self._sweep({**(fixed or {}), **named}, level)
        return smallest_within(_WITHIN_GRID, log_times, math.log(checked_limit(time)))

    def _sweep(self, fixed: Mapping[str, float], level: float | None) -> Floats:
        """ln time, or ln of its interval's upper end, along the one parameter that is not fixed."""
        point: dict[str, Any] = {**fixed, free_parameter(self._varying, fixed): np.exp(_WITHIN_GRID)}
        return np.asarray(np.log(self.predict(point) if level is None else self.interval(point, level)[1]))

    def as_data(self, level: float) -> dict[str, Any]:
        """All that predictions and their intervals at a level rest on, in the parameters that vary."""
        require_level(level)
        return {
            "ranges": [list(self.ranges[name]) for name in self._varying],
            "swing": np.hypot(*self._rerun_bands(level)).tolist(),
            "neighbours": self._measured.as_data(self._x_centre, self._columns),
            **self._model_data(level),
        }

    @property
    def _columns(self) -> list[int]:
        return [self.names.index(name) for name in self._varying]

    def _model_data(self, level: float) -> dict[str, Any]:
        terms = {
            "law": self._law_data(self._exponents, self._factors),
            "offset": self._y_centre,
            "covariance": self._covariance.tolist(),
            "miss": self._miss_at(level),
            "outside": widening(level) * tuning.Terms.OUTSIDE,
        }
        return {"terms": terms}

    def _law_data(self, exponents: Floats, factors: Floats) -> list[list[float]]:
        """For each term, ln of its coefficient for parameters that are not centred, and then its exponents."""
        columns = [*self._columns, *(len(self.names) + column for column in self._columns)]
        used = exponents[factors > 0][:, columns]
        coefficients = np.log(factors[factors > 0]) - used @ log_factors(self._x_centre)[columns]
        return list(np.column_stack([coefficients, used]).tolist())

    def formula(self, scale: float = 1.0) -> str:
        """The sum as text, with the times multiplied by `scale`."""
        texts = []
        for term in self.terms:
            number = f"{term.coefficient * scale:.4g}"
            texts.append(f"{number}*{term.name}" if term.powers else number)
        return " + ".join(texts)

    def __repr__(self) -> str:
        return f"<TermModel {self.formula()}>"


def _degree(term: Term) -> float:
    return sum(abs(power) for power in term.powers.values())


def _dropped(term: Term) -> Note:
    finding = f"The term {term.name} explains nothing that the others do not, and was dropped."
    return Note("term-dropped", finding, term=term.name)


def robust_fit(term_values: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The terms' non-negative coefficients on relative error, and the points' weights, which are low for outliers."""
    from scipy.optimize import nnls

    times = np.exp(y)
    weights, fitted = np.ones(len(y)), times
    for _ in range(_REWEIGHTINGS):
        row_scales = np.sqrt(weights / (times * fitted))
        design = term_values * row_scales[:, None]
        norms = np.linalg.norm(design, axis=0)
        factors = nnls(design / norms, times * row_scales, maxiter=1000)[0] / norms
        if not factors.any():
            # This is rounding, where a term spans tens of orders of magnitude. Each is made to touch the data instead.
            factors = np.exp((y[:, None] - np.log(term_values)).min(axis=0))
        fitted = term_values @ factors
        misses = np.abs(np.log(fitted) - y)
        half_weight_miss = tuning.Terms.OUTLIER_MEDIANS * median(misses) + tuning.Terms.OUTLIER_MARGIN
        weights = 1 / (1 + (misses / half_weight_miss) ** 4)
    largest_shares = (term_values * factors / fitted[:, None]).max(axis=0)
    factors[largest_shares < _NEGLIGIBLE] = 0
    return factors, weights


def fit_terms(params: Mapping[str, ArrayLike], times: ArrayLike, terms: str | Sequence[str] | None = None) -> TermModel:
    """Fit time to several parameters, as a sum of products of their powers.

    Args:
        params: For each parameter's name, its value at each measurement.
        times: The time of each measurement, in any one unit.
        terms: The terms, as in `"m*n*k + m*n"`. By default cross-validation chooses them. A constant is always
            considered.

    Returns:
        The model, which answers in the unit of `times`.

    Raises:
        DataError: A value is not a finite number above zero, the lists differ in length, or a term cannot be read.
        InvalidFitError: There are fewer than three different points, or no more of them than terms.

    Example:
        >>> grid = {"m": [1, 1, 2, 2, 4, 4, 8, 8], "n": [1, 4, 2, 8, 1, 4, 2, 8]}
        >>> model = fit_terms(grid, [3, 6, 6, 18, 6, 18, 18, 66])
        >>> model.formula(), round(model.predict(m=3, n=5))
        ('1*m*n + 2', 17)
    """
    if not hasattr(params, "keys"):
        raise DataError("The parameters must be named. Pass a mapping such as {'m': [...], 'n': [...]}.")
    return TermModel(params, times, terms)
