"""The best predictor in several parameters: it follows the measurements where there are some, and a law elsewhere."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from perfmodels.common.notes import Note
from perfmodels.errors import InvalidFitError
from perfmodels.fitting import tuning
from perfmodels.fitting.assumptions import NOISY, Assumptions
from perfmodels.fitting.correction import Correction
from perfmodels.fitting.dependence import notes_on_constants
from perfmodels.fitting.inputs import column
from perfmodels.fitting.levels import Band, widening
from perfmodels.fitting.numerics import LOG_LIMIT, TINY, Floats
from perfmodels.fitting.predictor import Predictor
from perfmodels.fitting.terms import TermModel, robust_fit
from perfmodels.fitting.tuning import LEAST_NOISE

_Function = Callable[[Floats], Floats]

_FEWEST_VALUES = 3  # of the parameter, for a law without its largest ones

_MOST_POINTS = 2_000_000
_MOST_PARAMETERS = 20
_MOST_ROWS = 700  # of the correction, whose cost is cubic; the law's coefficients use every row
_RIVAL_ROWS = 200  # on which a rival's coefficients are fitted
_POOR = 0.25  # a cross-validated error at which predictions are rough


class FittedSum(NamedTuple):
    """A sum of terms. `at` gives its ln time for rows of ln parameters."""

    exponents: Floats
    factors: Floats
    at: _Function


class DoubtfulRise(NamedTuple):
    """For each point, the ln time that a law gains past the data but that only its last values support."""

    dropped: Floats
    kept: Floats


class StepGuard:
    """Growth that is faster than linear is believed as far as the data shows it without the largest values too."""

    def __init__(self, x: Floats, law: _Function, law_of_rows: Callable[[NDArray[np.bool_]], FittedSum]) -> None:
        """`law_of_rows` searches for the law of those rows of `x` that a mask selects."""
        self._x = x
        self._law = law
        self._law_of_rows = law_of_rows
        self._earlier_laws: dict[int, FittedSum | None] = {}

    def doubtful_rise(self, x: Floats) -> DoubtfulRise:
        doubtful = np.zeros(len(x))
        for axis, edge in enumerate(self._x.max(axis=0)):
            rows = np.flatnonzero(x[:, axis] > edge)
            there, at_edge = x[rows], x[rows]
            at_edge[:, axis] = edge
            rise, linear = self._law(there) - self._law(at_edge), there[:, axis] - edge
            if (rise > linear).any() and (earlier := self.earlier_law(axis)):
                supported = np.maximum(earlier.at(there) - earlier.at(at_edge), linear)
                doubtful[rows] += np.maximum(rise - supported, 0)
        kept = tuning.Surface.STEP_SHARE * doubtful
        return DoubtfulRise(doubtful - kept, kept)

    def earlier_law(self, axis: int) -> FittedSum | None:
        if axis not in self._earlier_laws:
            values = np.unique(self._x[:, axis])
            before_step = int(values.searchsorted(values[-1] - tuning.Surface.STEP_SPAN))
            kept = max(before_step, _FEWEST_VALUES)
            rows = self._x[:, axis] <= values[min(kept, len(values)) - 1]
            self._earlier_laws[axis] = self._law_of_rows(rows) if kept < len(values) else None
        return self._earlier_laws[axis]


class SurfaceModel(TermModel):
    """A `TermModel` whose `terms` are its law, and whose predictions are that law corrected towards the measurements.

    Its `cv_error` is that of the corrected predictions. Its interval also holds every other law that fits as well.
    """

    def __init__(self, params: Mapping[str, ArrayLike], times: ArrayLike, assume: Assumptions = NOISY) -> None:
        self._assume = assume
        super().__init__(params, times)
        self.warnings += tuple(notes_on_constants(self.names, np.log(list(self.ranges.values())).T))
        if self.cv_error > _POOR:
            finding = (
                f"The model fits badly: it misses a measurement that is left out by {self.cv_error:.0%} on average."
            )
            self.warnings += (Note("poor-fit", finding, "Measure more points.", error=self.cv_error),)

    def _learn_errors(self, x: Floats, y: Floats, weights: Floats, rivals: list[Floats]) -> None:
        shuffled = np.random.default_rng(0).permutation(len(y))
        rows = shuffled[:_MOST_ROWS]
        super()._learn_errors(x, y, weights, rivals)
        self._law_share = 1.0 if self.cv_error < tuning.Surface.TRUSTED_BELOW else tuning.Surface.LAW_SHARE
        self._correction = Correction(x[rows], y[rows] - self._law_share * self._evaluate(x[rows])[1])
        # The law was fitted to these same points, which flatters the misses the more the fewer they are.
        misses = np.abs(self._correction.held_out_misses) * (1 + self._law_share * len(self.terms) / len(y))
        self.cv_error = math.expm1(min(float(misses.mean()), LOG_LIMIT))
        self._usual_deviation = float(np.median(self._correction.held_out_deviations))
        self._misses = np.sort(misses * self._usual_deviation / self._correction.held_out_deviations)
        few = shuffled[:_RIVAL_ROWS]
        self._rivals = [(one, robust_fit(self._term_values(x[few], one), y[few])[0]) for one in rivals]
        # A law that holds to within the noise has no step, and caches put none into an amount of memory.
        is_trusted = self._law_share == 1 or self._assume.is_exact
        law_of_rows = functools.partial(self._law_of_rows, x, y, weights)
        self._steps = None if is_trusted else StepGuard(x, self._law, law_of_rows)

    def _law(self, x: Floats) -> Floats:
        return self._evaluate(x)[1]

    def _law_of_rows(self, x: Floats, y: Floats, weights: Floats, rows: NDArray[np.bool_]) -> FittedSum:
        exponents = self._chosen_exponents(x[rows], y[rows], weights[rows])[0]
        factors = robust_fit(self._term_values(x[rows], exponents), y[rows])[0]
        return FittedSum(exponents, factors, functools.partial(self._sum, exponents, factors))

    def _sum(self, exponents: Floats, factors: Floats, x: Floats) -> Floats:
        return np.asarray(np.log(self._term_values(x, exponents) @ factors + TINY))

    def _doubtful_rise(self, x: Floats) -> DoubtfulRise:
        if self._steps is None:
            return DoubtfulRise(*np.zeros((2, *x.shape[:-1])))
        parts = self._steps.doubtful_rise(x.reshape(-1, len(self.names)))
        return DoubtfulRise(*(part.reshape(x.shape[:-1]) for part in parts))

    def _log_time(self, x: Floats) -> Floats:
        # The correction's trend fades out past the measured range, where only the law can say anything.
        edge = self._nearest_in_range(x)
        reach = tuning.Surface.REACH
        near = edge + reach * np.tanh((x - edge) / reach)
        rows = near.reshape(-1, len(self.names))
        correction = self._correction.mean(rows) - (1 - self._law_share) * self._evaluate(rows)[1]
        return self._evaluate(x)[1] + correction.reshape(x.shape[:-1]) - self._doubtful_rise(x).dropped

    def _band(self, x: Floats, level: float) -> Band:
        rows = self._nearest_in_range(x).reshape(-1, len(self.names))
        law = self._evaluate(rows)[1]
        inside = self._miss_at(level) * self._correction.deviation(rows) / self._usual_deviation
        inside = np.maximum(inside, LEAST_NOISE * widening(level))
        # The search cannot meet every law that fits, so far from all measurements no exponent is taken as known.
        unknown = tuning.Surface.UNKNOWN_SLOPE * self._measured.unknown_distances(rows)
        inside = np.hypot(inside, widening(level) * unknown)
        others = [self._sum(exponents, factors, rows) for exponents, factors in self._rivals]
        gaps = np.array([law, *others]) - law
        outside = widening(level) * tuning.Surface.OUTSIDE * self._distance_outside(x)
        below, above = (np.hypot(inside, gap).reshape(x.shape[:-1]) for gap in (gaps.min(axis=0), gaps.max(axis=0)))
        dropped, kept = self._doubtful_rise(x)
        return Band(below + np.hypot(outside, kept), above + np.hypot(outside, dropped))

    def _model_data(self, level: float) -> dict[str, Any]:
        tuned = tuning.Surface
        earlier = [self._steps.earlier_law(column) if self._steps else None for column in self._columns]
        surface = {
            "law": self._law_data(self._exponents, self._factors),
            "rivals": [self._law_data(*rival) for rival in self._rivals],
            "earlier_laws": [self._law_data(law.exponents, law.factors) if law else None for law in earlier],
            "offset": self._y_centre,
            "law_share": self._law_share,
            "step_share": tuned.STEP_SHARE,
            "reach": tuned.REACH,
            "miss": self._miss_at(level) / self._usual_deviation,
            "least": widening(level) * LEAST_NOISE,
            "unknown_slope": widening(level) * tuned.UNKNOWN_SLOPE,
            "outside": widening(level) * tuned.OUTSIDE,
        }
        return {"surface": surface | self._correction.as_data(self._columns)}

    def _nearest_in_range(self, x: Floats) -> Floats:
        return np.clip(x, -self._half_widths, self._half_widths)


class CurveModel(SurfaceModel):
    """For data in which only one parameter varies. It has a law's formula, and predicts as for one size."""

    _is_one_curve = True

    def _learn_errors(self, x: Floats, y: Floats, weights: Floats, rivals: list[Floats]) -> None:
        self._column = self.names.index(self._varying[0])
        self._curve = Predictor(self._values(x), np.exp(y), assume=self._centred_assumptions)
        self.cv_error = self._curve.cv_error or 0.0

    @property
    def _centred_assumptions(self) -> Assumptions:
        return self._assume._replace(resolution=self._assume.resolution * math.exp(-self._y_centre))

    def _values(self, x: Floats) -> Floats:
        values = np.exp(x[..., self._column] + self._x_centre[self._column])
        # Whole numbers must come back whole, since their kind may matter.
        return np.asarray(np.where(np.isclose(values, values.round(), rtol=1e-12, atol=0), values.round(), values))

    def _log_time(self, x: Floats) -> Floats:
        return np.asarray(np.log(self._curve.predict(self._values(x))))

    def _band(self, x: Floats, level: float) -> Band:
        y = self._log_time(x)
        low, high = np.log(self._curve.interval(self._values(x), level))
        return Band(y - low, high - y)

    def _model_data(self, level: float) -> dict[str, Any]:
        curve = self._curve.as_data(level)["curve"]
        return {"curve": curve | {name: [y + self._y_centre for y in curve[name]] for name in ("y", "low", "high")}}


def fit_surface(params: Mapping[str, ArrayLike], times: ArrayLike, assume: Assumptions = NOISY) -> TermModel:
    """What `fit` gives for a mapping."""
    measured = column(times, "times")
    if len(measured) > _MOST_POINTS:
        raise InvalidFitError(f"There are {len(measured):,} points, and the limit is {_MOST_POINTS:,}. Pass a sample.")
    columns = {name: column(values, str(name), like=measured) for name, values in params.items()}
    varying = sum(1 for values in columns.values() if len(values) and np.ptp(values) > 0)
    if varying > _MOST_PARAMETERS:
        raise InvalidFitError(
            f"{varying} parameters vary, and the limit is {_MOST_PARAMETERS}. Drop some, or name the terms to fit."
        )
    return (CurveModel if varying == 1 else SurfaceModel)(columns, measured, assume)
