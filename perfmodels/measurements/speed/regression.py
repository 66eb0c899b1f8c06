"""Fitting how a kernel's time follows the probes and the wait for a core."""

import math
from typing import NamedTuple

import numpy as np

from perfmodels.fitting.numerics import median
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.noise import MAD_TO_DEVIATION
from perfmodels.measurements.speed.visits import Visits

FARTHEST_READING = 1  # in ln time from its median; a probe that is farther off says little of the visit beside it

_LEAST_NOISE = 0.002  # in ln time; a floor, so that no visit is taken to be exact
_FEWEST_SPARE_VISITS = 8  # beyond one for each size, for anything to be fitted
_REWEIGHTINGS = 5
_OUTLIER = 2.5  # deviations, at which a visit counts half

# What typical code does, for the fit to lean on where its data is thin.
_PRIOR = np.array([0.3, 0.15, 0.2, 0.1, 1.0])  # the weights of the four probes, and that of the wait
_PRIOR_DEVIATION = 0.25
_PRIOR_IN_MIX = 0.2  # keeps a mix of probes defined where every fitted weight is 0
_TYPICAL_RESPONSE = 0.95  # to a lasting change of all the probes
_RESPONSE_DEVIATION = 0.25

_LARGEST_RESPONSE = 1.5
_LEAST_TRUST_IN_ROUND = 0.1  # summed over its visits, for a round to count as evidence
_WANDER = 0.035  # how far the probes move by themselves from round to round, in ln time
_MOST_FLATTENING = 3.0
_COMPUTING = (0.2, 0.5)  # a kernel's jitter over the probes': at most this if it waits, at least that if it computes
_FEWEST_VISITS_TO_DIFFER = 4  # for an entry to follow the probes less than its series does


class Weights(NamedTuple):
    """How much of each ln probe, and of the wait, shows in a visit's ln time. None is negative."""

    probes: Floats
    wait: float
    trust: Floats
    """For each visit, from 0 for an outlier to 1."""

    @property
    def mix(self) -> Floats:
        """The weights that sum the ln probes into one ln slowness for this kernel. They add up to 1."""
        mix: Floats = self.probes + _PRIOR_IN_MIX * _PRIOR[:-1]
        return mix / float(mix.sum())


class Response(NamedTuple):
    """By how much ln time follows a lasting change of the slowness, and the standard error of that."""

    value: float
    error: float


class MachinePart(NamedTuple):
    """What the probes explain of the timings."""

    of_visits: Floats
    """In ln time."""
    followed: Floats
    """How far each entry follows the probes, from 0 to 1 times as far as the series does."""


def robust_deviation(residuals: Floats) -> float:
    """The standard deviation of residuals around 0, unmoved by a few outliers."""
    return max(MAD_TO_DEVIATION * median(np.abs(residuals)), _LEAST_NOISE)


def fit_weights(visits: Visits) -> Weights:
    """Regress the visits' ln time on their probes and wait, by iteratively reweighted least squares."""
    trust = np.ones(len(visits))
    spare = len(visits) - len(visits.per_entry)
    if spare < _FEWEST_SPARE_VISITS:
        return Weights(np.zeros(len(_PRIOR) - 1), 0.0, trust)
    repeated = visits.of_entries_with(2)
    usual = visits.state.probes
    probes = np.clip(visits.probes, usual - FARTHEST_READING, usual + FARTHEST_READING)
    weights = _PRIOR
    for _ in range(_REWEIGHTINGS):
        centred = visits.centred([visits.ln_time, probes, visits.wait], trust)
        y, design = centred[:, 0], centred[:, 1:]
        # A kernel that ignores the machine is steadier uncorrected, and its data must be able to say so.
        corrected = y - design @ weights
        residuals = min(corrected, y, key=lambda some: robust_deviation(some[repeated]))
        noise = robust_deviation(residuals[repeated]) * math.sqrt(len(y) / spare)
        trust = 1 / (1 + (residuals / (_OUTLIER * noise)) ** 2) ** 2
        weights = _nonnegative_ridge(design * (trust**0.5 / noise)[:, None], y * trust**0.5 / noise)
    return Weights(weights[:-1], weights[-1], trust)


def _nonnegative_ridge(design: Floats, y: Floats) -> Floats:
    """Least squares that lean towards the prior. The most negative weight is fixed at 0 until none is left."""
    normal = design.T @ design + np.eye(len(_PRIOR)) / _PRIOR_DEVIATION**2
    right = design.T @ y + _PRIOR / _PRIOR_DEVIATION**2
    free = np.ones(len(_PRIOR), bool)
    weights = np.zeros(len(_PRIOR))
    while free.any():
        weights[:] = 0
        weights[free] = np.linalg.solve(normal[np.ix_(free, free)], right[free])
        if weights.min() >= 0:
            break
        free[weights.argmin()] = False
    return np.maximum(weights, 0)


def fit_response(visits: Visits, weights: Weights, busy: float) -> Response:
    """Regress each round's ln time on its slowness, and blend the slope with what such a kernel is expected to have.

    A single reading is noisy, which makes the weights of single visits too small; a whole round's are not. `busy` is
    the share of a long call that is spent on a core.
    """
    centred = visits.centred([visits.ln_time - weights.wait * visits.wait, visits.probes @ weights.mix], weights.trust)
    trust = weights.trust * visits.of_entries_with(2)
    round_trust = np.bincount(visits.round, trust)
    # Each round's weighted mean, times the root of its weight, so that plain least squares weighs the rounds.
    y, slowness = (np.bincount(visits.round, trust * column) / np.sqrt(round_trust + 1e-9) for column in centred.T)
    spare = np.count_nonzero(round_trust > _LEAST_TRUST_IN_ROUND) - 2
    if spare < 2 or not slowness.any():
        return Response(0.0, 1.0)  # nothing is corrected on no evidence

    spread = float(slowness @ slowness)
    slope = float(y @ slowness / spread)
    residual_variance = float(((y - slope * slowness) ** 2).sum()) / spare
    variance = max(residual_variance, _LEAST_NOISE**2) / spread

    # A kernel that is far steadier than the probes is watching a clock, even if it keeps its core busy.
    jitter, probes_jitter = map(robust_deviation, centred[trust > 0].T)
    expected = busy * float(np.interp(jitter / probes_jitter, _COMPUTING, [0, _TYPICAL_RESPONSE]))
    # Where the machine hardly changed, the probes' own wandering flattens the slope, and may hide it.
    flattening = min(_WANDER**2 * float(round_trust.sum() / spread), _MOST_FLATTENING)
    variance += (max(slope, expected) * flattening) ** 2

    share_of_slope = _RESPONSE_DEVIATION**2 / (_RESPONSE_DEVIATION**2 + variance)
    blended = share_of_slope * slope + (1 - share_of_slope) * expected
    return Response(min(max(blended, 0.0), _LARGEST_RESPONSE), math.sqrt(share_of_slope * variance))


def machine_part(visits: Visits, weights: Weights) -> MachinePart:
    """Apply the weights entry by entry. Sizes may differ, as when the small ones compute and the large ones sleep."""
    explained = np.clip(visits.probes - visits.state.probes, -FARTHEST_READING, FARTHEST_READING) @ weights.probes
    y, x = visits.centred([visits.ln_time - weights.wait * visits.wait, explained], weights.trust).T
    xy, xx, yy = (np.bincount(visits.entry, weights.trust * product) for product in (y * x, x**2, y**2))
    # Each entry's slope of y on x, drawn towards 1. Its noise is that of the better of the slopes 0 and 1.
    noise = np.minimum(yy, yy - 2 * xy + xx) / np.maximum(visits.per_entry - 1, 1)
    pull = np.maximum(noise, _LEAST_NOISE**2) / _PRIOR_DEVIATION**2
    slopes = np.clip((xy + pull) / (xx + pull), 0, 1)
    followed = np.where(visits.per_entry >= _FEWEST_VISITS_TO_DIFFER, slopes, 1)
    return MachinePart(explained * followed[visits.entry], followed)
