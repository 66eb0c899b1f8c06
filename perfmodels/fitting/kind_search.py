"""Finding from the points which kind of size matters, if any does.

Each candidate is added to the Gaussian process of `trend`, and is weighed by how much likelier it makes the points.
"""

import itertools
import math
from collections.abc import Sized
from typing import NamedTuple

import numpy as np

from perfmodels.fitting import tuning
from perfmodels.fitting.kinds import (
    Aligned,
    Effects,
    Kind,
    KindEffect,
    Multiples,
    Padding,
    PowersOfTwo,
    SmallFactors,
    WholeSizes,
    is_whole,
)
from perfmodels.fitting.numerics import Floats, probabilities_from
from perfmodels.fitting.points import Points, kinks, one_for_each_size
from perfmodels.fitting.smoothing import Smoother

_MOST_SIZES = 120  # the cost is cubic in them, so more are thinned for the search


def _kind_families() -> list[list[Kind]]:
    tuned = tuning.KindSearch
    factors = [
        *itertools.product(tuned.SHARP_FACTOR_LIMITS, [0.0]),
        *itertools.product(tuned.FADING_FACTOR_LIMITS, tuned.FADINGS),
    ]
    return [
        [SmallFactors(limit, fading) for limit, fading in factors],
        [Multiples(tile) for tile in tuned.BINARY_TILES],
        [Multiples(tile) for tile in tuned.OTHER_TILES],
        [Aligned(least, full) for least in tuned.LEAST_ALIGNMENTS for full in tuned.FULL_ALIGNMENTS],
        [PowersOfTwo()],
    ]


_KIND_FAMILIES = _kind_families()
_PADDING_FAMILIES = [[Padding(None)], [Padding(tile) for tile in tuning.KindSearch.PADDED_TILES]]


class _Finding(NamedTuple):
    """What a search found, and ln of its odds against no dependence on the kind of size."""

    result: Effects | Padding | None
    log_odds: float


_NOTHING = _Finding(None, -math.inf)


class _Candidate(NamedTuple):
    kind: Kind
    log_prior: float
    membership: Floats
    """That of each measured size."""


class _Posterior(NamedTuple):
    """The coefficients of the effect's basis. The first axes are the trend's grid of strengths, and the candidates."""

    means: Floats
    covariances: Floats
    log_likelihoods: Floats


def find_kinds(sizes: Floats, points: Points) -> Effects | Padding | None:
    """How the time depends on the kind of size, if the points show that it does. `sizes` are theirs, exactly."""
    if not _worth_a_search(sizes, points):
        return None
    if len(sizes) > _MOST_SIZES:
        rows = np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int)
        sizes, points = sizes[rows], points.take(rows)
    trend = Smoother(points)
    best = max(_find_effects(sizes, points, trend), _find_padding(sizes, points, trend), key=lambda one: one.log_odds)
    needed = tuning.KindSearch.CONVINCING if points.has_errors else tuning.KindSearch.CONVINCING_UNREPEATED
    if best.log_odds < needed:
        return None
    if isinstance(best.result, Effects) and _is_contradicted(best.result.explanations[0], sizes, points):
        return None
    return best.result


def _is_contradicted(found: KindEffect, sizes: Floats, points: Points) -> bool:
    """Whether the effect is the opposite before the last turn.

    The end of a cache looks like the effect of any kind that the largest sizes happen to share.
    """
    membership = found.kind.membership(WholeSizes(sizes))
    rows = np.arange(np.flatnonzero(np.diff(membership > 0.5))[-1] + 1)
    trend = Smoother(points.take(rows))
    basis = _effect_basis(points.x[rows], trend.growing_share)
    posterior = _posterior([_Candidate(found.kind, 0.0, membership[rows])], basis, trend)
    earlier_effect = probabilities_from(posterior.log_likelihoods[:, 0]) @ posterior.means[:, 0, 0]
    return bool(earlier_effect * np.sign(found.effect[-1]) < -tuning.KindSearch.LEAST_EFFECT)


def _worth_a_search(sizes: Floats, points: Points) -> bool:
    if len(sizes) < tuning.KindSearch.FEWEST_SIZES:
        return False
    # Doublings of one number have the same mantissa, and are all of one kind.
    mantissas, _ = np.frexp(sizes)
    if np.count_nonzero(mantissas != mantissas[-1]) < 2 or not is_whole(sizes).all():
        return False
    bends, jagged = kinks(points.x, points.y), tuning.KindSearch.JAGGED
    return bool(np.count_nonzero(bends > jagged) >= 2 and np.count_nonzero(bends < -jagged) >= 2)


def _log_prior(family: Sized) -> float:
    """All families are equally likely, and so are the members of each."""
    return -math.log(len(family) * (len(_KIND_FAMILIES) + len(_PADDING_FAMILIES)))


def _find_effects(sizes: Floats, points: Points, trend: Smoother) -> _Finding:
    """The likeliest explanations by a kind, with the odds of all the candidates together."""
    candidates = _alternating_kinds(sizes, trend)
    if not candidates:
        return _NOTHING
    basis = _effect_basis(points.x, trend.growing_share)
    posterior = _posterior(candidates, basis, trend)
    log_priors = [candidate.log_prior for candidate in candidates]
    log_odds = np.logaddexp.reduce(posterior.log_likelihoods, axis=0) + log_priors - trend.log_evidence
    likeliest = np.argsort(-log_odds, kind="stable")[: tuning.KindSearch.MOST_EFFECTS]
    explanations = []
    for index, probability in zip(likeliest, probabilities_from(log_odds[likeliest]), strict=True):
        over_strengths = probabilities_from(posterior.log_likelihoods[:, index])
        mean = over_strengths @ posterior.means[:, index]
        covariance = np.tensordot(over_strengths, posterior.covariances[:, index], 1)
        error = np.sqrt(((basis @ covariance) * basis).sum(axis=1))
        explanations.append(KindEffect(candidates[index].kind, float(probability), basis @ mean, error))
    largest_effect = np.abs(explanations[0].effect * candidates[likeliest[0]].membership).max()
    if largest_effect < tuning.KindSearch.LEAST_EFFECT:
        return _NOTHING
    return _Finding(Effects(points.x, explanations), float(np.logaddexp.reduce(log_odds)))


def _alternating_kinds(sizes: Floats, trend: Smoother) -> list[_Candidate]:
    """The kinds whose sizes take turns with other sizes along the curve, above its fixed cost."""
    whole_sizes = WholeSizes(sizes)
    is_grown = trend.growing_share > tuning.KindSearch.GROWN_SHARE * trend.growing_share.max()
    candidates = []
    for family in _KIND_FAMILIES:
        for kind in family:
            membership = kind.membership(whole_sizes)
            turns = np.count_nonzero(np.diff(membership[is_grown] > 0.5))
            if turns >= tuning.KindSearch.FEWEST_TURNS:
                candidates.append(_Candidate(kind, _log_prior(family), membership))
    return candidates


def _effect_basis(x: Floats, growing_share: Floats) -> Floats:
    """The prior of an effect along ln size, as columns whose coefficients are standard normal.

    The first column is the effect at the largest size, and each other is a ramp by which it changes towards smaller
    ones. All fade with the growing share of the time, since all kinds have the same fixed cost.
    """
    tuned = tuning.KindSearch
    first_knot = x[growing_share > tuned.FIRST_KNOT_SHARE * growing_share.max()][0]
    knots = np.linspace(first_knot, x[-1], tuned.KNOTS + 1)
    width = max(knots[1] - knots[0], 1e-9)
    ramps = np.clip((knots[1:] - x[:, None]) / width, 0, 1) * tuned.EFFECT_WALK * math.sqrt(width)
    columns = np.column_stack([np.full(len(x), tuned.EFFECT_DEVIATION), ramps])
    basis: Floats = columns * (growing_share / growing_share.max())[:, None]
    return basis


def _posterior(candidates: list[_Candidate], basis: Floats, trend: Smoother) -> _Posterior:
    """Bayesian linear regression of the trend's residuals on each candidate's share of the basis."""
    design = np.array([candidate.membership for candidate in candidates])[:, :, None] * basis
    precisions = design.transpose(0, 2, 1) @ (trend.precisions[:, None] @ design) + np.eye(design.shape[2])
    # The axes are the grid of strengths, the points, the candidates and the basis.
    projections = np.einsum("gp,cpb->gcb", trend.scaled_residuals, design)
    covariances = np.linalg.inv(precisions)
    means = (covariances @ projections[..., None])[..., 0]
    gains = ((means * projections).sum(axis=2) - np.linalg.slogdet(precisions).logabsdet) / 2
    return _Posterior(means, covariances, trend.log_likelihoods[:, None] + gains)


def _find_padding(sizes: Floats, points: Points, trend: Smoother) -> _Finding:
    """The likeliest padding, if the steps that it implies are there."""
    log_evidences = {}
    for family in _PADDING_FAMILIES:
        for padding in family:
            if _could_show(padding, sizes, trend):
                log_evidences[padding] = Smoother(_at_sizes(points, padding.up(sizes))).log_evidence + _log_prior(
                    family
                )
    if not log_evidences:
        return _NOTHING
    best = max(log_evidences, key=lambda padding: log_evidences[padding])
    if best.tile is None:
        if not _keeps_doubling(best, sizes, points):
            return _NOTHING
        return _Finding(best, log_evidences[best] - trend.log_evidence)
    if not _steps_at_most_tiles(best, sizes, points, trend):
        return _NOTHING
    # A sharp knee at the first tile fits a padding too, so the steps above it have to count by themselves.
    knee = Smoother(_at_sizes(points, np.maximum(sizes, best.tile)))
    return _Finding(best, log_evidences[best] - max(trend.log_evidence, knee.log_evidence))


def _at_sizes(points: Points, sizes: Floats) -> Points:
    return points._replace(x=np.log(sizes))


def _could_show(padding: Padding, sizes: Floats, trend: Smoother) -> bool:
    """Whether the padding changes enough of the sizes that matter, and still leaves a curve."""
    tuned, padded = tuning.KindSearch, padding.up(sizes)
    matters = (sizes > (padding.tile or 1)) & (trend.growing_share > tuned.GROWN_SHARE)
    enlarged = np.count_nonzero(matters & (padded > tuned.LEAST_PADDING * sizes))
    return bool(enlarged >= 2 and len(np.unique(padded)) >= tuned.FEWEST_PADDED_SIZES)


def _steps_at_most_tiles(padding: Padding, sizes: Floats, points: Points, trend: Smoother) -> bool:
    """A few steps that happen to lie at multiples are no padding: the time has to rise at most of them."""
    tuned, padded = tuning.KindSearch, padding.up(sizes)
    enters_next_tile = (np.diff(padded) == padding.tile) & (trend.growing_share[1:] > tuned.GROWN_SHARE)
    rises, widths = np.diff(points.y)[enters_next_tile], np.diff(np.log(padded))[enters_next_tile]
    return bool(enters_next_tile.any() and np.mean(rises > tuned.LEAST_TILE_SLOPE * widths) > 0.5)


def _keeps_doubling(padding: Padding, sizes: Floats, points: Points) -> bool:
    """Steps among the small sizes alone, or those of a tile, must not put steps of 2× into an extrapolation."""
    tuned, padded = tuning.KindSearch, _at_sizes(points, padding.up(sizes))
    last_steps = np.diff(one_for_each_size(padded).y)[-tuned.DOUBLINGS_SEEN :]
    if last_steps.min() <= tuned.LEAST_DOUBLING_STEP:
        return False
    # The largest third of the sizes must favour the padding by themselves.
    top = np.arange(min(len(sizes) * 2 // 3, len(sizes) - tuned.FEWEST_SIZES), len(sizes))
    return Smoother(padded.take(top)).log_evidence > Smoother(points.take(top)).log_evidence
