"""The curve past the largest size: every law of the table is fitted, and all are weighed by one score.

Each law is fitted twice. The *rough* fit is for a real curve, with its caches and knees: it is joined to the last
points, and judged mostly by them. The *exact* fit counts where the law leaves only noise over the whole range.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.assumptions import NOISY, Assumptions
from perfmodels.fitting.laws import Law, LawTable, Shape, beside_linear, has_fallen, log_terms, table_for
from perfmodels.fitting.numerics import (
    LOG_LIMIT,
    SQUARABLE_LOG_LIMIT,
    TINY,
    Floats,
    non_negative_fits,
    probabilities_from,
)
from perfmodels.fitting.part_laws import EXPONENTS, LEADING_SHARES, PartLaw
from perfmodels.fitting.points import Points, noise_of
from perfmodels.fitting.scan import best_exponent

_ROUGH, _EXACT = 0, 1
_NEGLIGIBLE = 1e-3  # a fit that is less probable is dropped
_DEVIATIONS = np.array([-1.3, -0.5, 0, 0.5, 1.3])  # equally likely values of normal noise
_TENFOLD = np.array([0, math.log(10)])


class SteepPart(NamedTuple):
    """A part of the kernel that is known to grow faster than the rest."""

    size: float
    share: float
    """Of the time at that size."""
    error: float
    """Of that share, relative to it."""
    law: PartLaw


class Extrapolation:
    """The fits that the points allow, with a row for each.

    Attributes:
        probabilities: Of each fit.
        noise: The standard deviation around the law that fits the whole range best, ...
        spare: ... and its degrees of freedom.
        misfit: The root mean square residual of the likely fits at the last points.
    """

    def __init__(self, points: Points, weights: Floats, assume: Assumptions = NOISY) -> None:
        x, y = points.x, points.y
        self._first, self._last, self._last_y = x[0], x[-1], y[-1]
        self._is_exact = assume.is_exact
        weights = weights * _relevance(x, y, assume.resolution)
        own_exponent = best_exponent(x, y, weights, tuning.Beyond.OWN_MISFIT) if len(x) > 3 else None
        self._table = table = table_for(x, y, own_exponent, self._is_exact)
        recent = self._recent_weights(x, y, weights)
        self._evidence = min(recent.sum(), tuning.Beyond.MOST_EVIDENCE)
        recent, whole = recent / recent.sum(), weights / weights.sum()

        # Divided by the measured time, a law reads coefficients · terms = 1.
        logs = log_terms(table.terms, x, x[0], x[-1]) - (y - y[-1])
        designs = np.exp(np.clip(logs, -LOG_LIMIT, SQUARABLE_LOG_LIMIT))
        fitted_to = np.where(np.outer([True, False], table.is_local)[..., None], recent, whole)
        coefficients = non_negative_fits(designs, fitted_to)
        residuals = -np.log((coefficients[..., None, :] @ designs)[..., 0, :] + TINY)
        levels = (residuals * fitted_to).sum(axis=-1)
        residuals -= levels[..., None]
        at_end, overall = residuals[_ROUGH] ** 2 @ recent, residuals[_EXACT] ** 2 @ whole
        levels[_ROUGH] += residuals[_ROUGH] @ self._level_weights(x, weights, recent)

        spare = np.maximum(1 / (whole @ whole) - table.parameters, 0)
        variances = overall * (spare + table.parameters) / np.maximum(spare, 1)
        noise = min(noise_of(x, y), tuning.Intervals.MOST_NOISE)
        rough = self._rough_scores(at_end, overall, len(x), noise)
        exact = rough.max() + self._exact_scores(variances, spare, len(x), noise)
        scores = np.stack([rough, exact]) + self._log_priors(coefficients, len(x))
        probabilities = probabilities_from(scores)

        kept = np.nonzero(probabilities > _NEGLIGIBLE)
        self._rows = kept[1]
        self._log_coefficients = np.log(coefficients[kept] + TINY) + levels[kept][:, None]
        self.probabilities: Floats = probabilities[kept] / probabilities[kept].sum()
        self.misfit = math.sqrt(self.probabilities @ np.stack([at_end, overall])[kept])
        best = int(scores[_EXACT].argmax())
        self.noise, self.spare = math.sqrt(variances[best]), float(spare[best])

    def bend(self, part: SteepPart) -> None:
        """Give most of the weight to the sum of a steep part and a rest, since the whole curve cannot show that yet."""
        tuned = tuning.PartLaws
        candidates = np.flatnonzero(part.law.probabilities > _NEGLIGIBLE)
        levels = np.exp(_DEVIATIONS * math.hypot(part.error, tuned.SHARE_NOISE))
        exponents = np.repeat(EXPONENTS[candidates], len(levels))
        shares = np.minimum(np.outer(LEADING_SHARES[candidates], part.share * levels).ravel(), 1)
        # The parts may have been sampled at a smaller size than the last.
        steep = shares * np.exp((exponents - 1) * (self._last - math.log(part.size)))
        coefficients = np.column_stack([steep, 1 - shares, 0 * shares]) / (steep + 1 - shares)[:, None]
        probabilities = np.repeat(part.law.probabilities[candidates], len(levels))
        probabilities *= tuned.LAW_WEIGHT / probabilities.sum()

        self._rows = np.append(self._rows, len(self._table.laws) + np.arange(len(exponents)))
        self._table = LawTable([*self._table.laws, *map(beside_linear, exponents.tolist())])
        self._log_coefficients = np.vstack([self._log_coefficients, np.log(coefficients + TINY)])
        self.probabilities = np.append((1 - tuned.LAW_WEIGHT) * self.probabilities, probabilities)

    def _recent_weights(self, x: Floats, y: Floats, weights: Floats) -> Floats:
        """How much each point says about larger sizes."""
        tuned = tuning.Beyond
        # The furthest that the curve lies below the last time, from each point onwards.
        depth = np.maximum.accumulate(y[-1] - y[::-1])[::-1]
        reach = tuned.DEPTH_IF_EXACT if self._is_exact else tuned.DEPTH
        fading = np.minimum(np.diff(x) / tuned.REACH - np.diff(depth) / reach, tuned.MOST_FADING)
        recent: Floats = np.exp(-np.append(fading[::-1].cumsum()[::-1], 0))
        recent *= weights / max(weights[-3:].tolist())
        return recent

    @staticmethod
    def _level_weights(x: Floats, weights: Floats, recent: Floats) -> Floats:
        """The points close to the last set the level. The worse the last is known, the more the earlier ones count."""
        shares: Floats = weights * np.exp((x - x[-1]) / tuning.Beyond.LEVEL_REACH) + recent * (1 - weights[-1])
        shares /= shares.sum()
        return shares

    def _rough_scores(self, at_end: Floats, overall: Floats, count: int, noise: float) -> Floats:
        """ln likelihood, from the mean squared residuals at the last points and at all of them."""
        tuned = tuning.Beyond
        floor = tuned.FLOOR_IF_EXACT if self._is_exact else tuned.MISFIT_FLOOR
        floor = math.hypot(floor, tuned.FEW_POINTS_FLOOR.get(count, 0), tuned.NOISE_IN_FLOOR * noise)
        scores: Floats = -tuned.SHARPNESS * self._evidence * np.log(at_end + floor**2)
        scores -= tuned.WHOLE_CURVE_WEIGHT * np.log(overall + tuned.WHOLE_CURVE_FLOOR**2)
        scores += math.log(tuned.ROUGH_SUM) * (self._table.is_power & ~self._table.is_local)
        return scores

    def _exact_scores(self, variances: Floats, spare: Floats, count: int, noise: float) -> Floats:
        """ln of how much better each law explains the whole range than a rough curve with such kinks does."""
        tuned, table = tuning.Beyond, self._table
        # A power's residuals may be those of caches, which foretell nothing, so it is held to a limit.
        limit = tuned.MOST_NOISE_IF_EXACT if self._is_exact else tuned.MOST_NOISE
        # What another law explains is no noise, however it kinks.
        unexplained = max(tuned.KINKS * math.sqrt(variances[spare >= 1].min(initial=np.inf)), limit)
        expected = np.minimum(tuned.CLEAN_MISFIT + tuned.KINKS * noise, np.where(table.is_power, limit, unexplained))
        closer = -np.log((variances + tuned.EXACT_FLOOR**2) / expected**2) / 2
        # Without spare points a close fit proves nothing, but a miss still does.
        for_a_miss = min(tuned.LEAST_SPARE, count - 1)
        gain = np.clip(spare, np.where(closer > 0, 0, for_a_miss), tuned.MOST_SPARE) * closer
        scores: Floats = gain - tuned.PARAMETER_PENALTY * table.parameters + math.log(tuned.EXACT)
        return scores

    def _log_priors(self, coefficients: Floats, count: int) -> Floats:
        """A steep power fits any few points behind a large constant. That it has only just come out is unlikely."""
        tuned, table = tuning.Beyond, self._table
        growing = (coefficients * (table.terms[..., 0] > 0)).sum(axis=-1)
        grown = np.minimum(growing / (coefficients.sum(axis=-1) - growing + 1e-9) + tuned.LEAST_GROWN, tuned.MOST_GROWN)
        preference = tuned.GROWN_PREFERENCE * tuned.FEW_POINTS_PLAINNESS.get(count, 1)
        priors = table.log_odds + table.is_power * preference * np.log(grown / tuned.MOST_GROWN)
        return np.where(table.parameters <= count, priors, -np.inf)

    def curves(self, x: Floats) -> Floats:
        """Each fit's ln time at these ln sizes."""
        logs = log_terms(self._table.terms[self._rows], x, self._first, self._last) + self._log_coefficients[..., None]
        curves: Floats = np.logaddexp.reduce(logs, axis=1) + self._last_y
        return curves

    def between(self, x: Floats, low: float, high: float) -> Floats:
        """At each ln size, the mean ln time of the fits between two quantiles."""
        curves = self.curves(x)
        order = curves.argsort(axis=0)
        shares = np.diff(np.clip(self.probabilities[order].cumsum(axis=0), low, high), axis=0, prepend=low)
        means: Floats = (shares * np.take_along_axis(curves, order, axis=0)).sum(axis=0) / (high - low)
        return means

    def at(self, x: Floats) -> Floats:
        """The prediction. It leaves out the extremes, since far out one unlikely steep law would outweigh the rest."""
        return self.between(x, tuning.Beyond.TRIMMED, 1 - tuning.Beyond.TRIMMED)

    @cached_property
    def shape(self) -> Shape:
        """The most probable."""
        totals: dict[Shape, float] = {}
        for row, probability in zip(self._rows.tolist(), self.probabilities.tolist(), strict=True):
            shape = self._table.laws[row].shape
            totals[shape] = totals.get(shape, 0) + probability
        return max(totals, key=totals.__getitem__)

    @cached_property
    def law(self) -> Law:
        """Of that shape, the likely one that the prediction follows most closely up to ten times the largest size."""
        x, laws = self._last + _TENFOLD, [self._table.laws[row] for row in self._rows.tolist()]
        apart = np.diff(self.curves(x) - self.at(x))[:, 0] / tuning.Beyond.SAME_RISE
        closeness = np.log(self.probabilities) - np.log1p(apart**2)
        return laws[int(np.where([law.shape == self.shape for law in laws], closeness, -np.inf).argmax())]


def _relevance(x: Floats, y: Floats, resolution: float) -> Floats:
    """How much each point can say about the law, beside its own error."""
    tuned, logs = tuning.Beyond, np.zeros(len(x))
    if resolution:
        logs -= np.logaddexp(0, 2 * (math.log(resolution / tuned.USUAL_STEP) - y))
    if has_fallen(y):
        logs += x / tuned.REACH_FOR_FALLING
        # After a superlinear step each worker's part fits in its cache or memory, and that will not happen again.
        steps = np.flatnonzero(np.diff(x + y) < -tuned.SUPERLINEAR)
        if len(steps) and len(x) - steps[-1] > 3:
            logs[: steps[-1] + 1] = -np.inf
    relevance: Floats = np.exp(np.maximum(logs - logs.max(), -SQUARABLE_LOG_LIMIT))
    return relevance
