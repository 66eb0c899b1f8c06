"""Finding from the points which kind of size matters, if any does.

Each candidate is added to the Gaussian process of `trend`, and is weighed by how much likelier it makes the points.
"""

import math

import numpy as np

from perfmodels.fitting.beyond import normalised
from perfmodels.fitting.data import Floats
from perfmodels.fitting.kinds import (
    Aligned,
    Effect,
    Effects,
    Kind,
    Multiples,
    Padding,
    PowersOfTwo,
    SmallFactors,
    Whole,
    is_whole,
)
from perfmodels.fitting.points import Points, kinks, one_for_each_size
from perfmodels.fitting.trend import Trend

_FEWEST_SIZES = 7
_MOST_SIZES = 120  # the cost is cubic in them; more are thinned for the search
_JAGGED = 0.08  # a curve without two kinks this large each way has nothing to explain
_CONVINCING = 5.0  # ln of the odds that a kind needs against none, after its share of the prior
_CONVINCING_UNREPEATED = 9.0  # where no point has a known error, a few odd timings pass more easily for a kind
_LEAST_GAP = math.log(1.12)
_STEPS_SEEN, _LEAST_STEP = 3, math.log(1.4)  # at the last powers of two, for a padding to them
_FEWEST_TURNS = 3
_MOST_EFFECTS = 8
_KNOTS = 4  # of the gap's change along ln size
_GAP, _GAP_WALK = 0.8, 0.25  # prior deviations of the gap at the largest size, and of its change for a unit of ln size

_BINARY_TILES = [2**k for k in range(1, 11)]
_OTHER_TILES = [3, 5, 6, 10, 12, 24, 48, 96, 100, 1000]
_FAMILIES: list[list[Kind]] = [
    [
        *(SmallFactors(largest, 0.0) for largest in (7, 13, 50, 130)),
        *(SmallFactors(largest, fading) for largest in (50, 100, 200, 320, 500, 900) for fading in (0.4, 0.7, 1.0)),
    ],
    [Multiples(tile) for tile in _BINARY_TILES],
    [Multiples(tile) for tile in _OTHER_TILES],
    [Aligned(least, full) for least in (4, 16, 64) for full in (128, 512, 2048)],
    [PowersOfTwo()],
]
_PADDINGS = [[Padding(None)], [Padding(tile) for tile in [*_BINARY_TILES, *_OTHER_TILES, 2048, 4096] if tile > 3]]


def _prior(family: list[Kind] | list[Padding]) -> float:
    return -math.log(len(family) * (len(_FAMILIES) + len(_PADDINGS)))


def find_kinds(sizes: Floats, points: Points) -> Effects | Padding | None:
    """`sizes` are those of the points, exactly."""
    if not _worth_a_search(sizes, points):
        return None
    if len(sizes) > _MOST_SIZES:
        rows = np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int)
        sizes, points = sizes[rows], points.take(rows)
    trend = Trend(points)
    effects, for_effects = _effects(sizes, points, trend)
    padding, for_padding = _padding(sizes, points, trend)
    needed = _CONVINCING_UNREPEATED if np.isnan(points.error).all() else _CONVINCING
    if max(for_effects, for_padding) < needed:
        return None
    return padding if for_padding > for_effects else effects


def _worth_a_search(sizes: Floats, points: Points) -> bool:
    if len(sizes) < _FEWEST_SIZES:
        return False
    # Doublings of one number are all of one kind.
    fractions = np.frexp(sizes)[0]
    if np.count_nonzero(fractions != fractions[-1]) < 2 or not is_whole(sizes).all():
        return False
    bends = kinks(points.x, points.y)
    return bool(min(np.count_nonzero(bends > _JAGGED), np.count_nonzero(bends < -_JAGGED)) >= 2)


def _gap_basis(x: Floats, share: Floats) -> Floats:
    """Columns whose standard normal mixes are the gaps expected beforehand. All kinds have the same fixed cost."""
    knots = np.linspace(x[share > 0.1 * share.max()][0], x[-1], _KNOTS + 1)
    width = max(knots[1] - knots[0], 1e-9)
    ramps = np.clip((knots[1:] - x[:, None]) / width, 0, 1) * _GAP_WALK * math.sqrt(width)
    basis: Floats = np.column_stack([np.full(len(x), _GAP), ramps]) * (share / share.max())[:, None]
    return basis


def _effects(sizes: Floats, points: Points, trend: Trend) -> tuple[Effects | None, float]:
    """The likeliest explanations by a kind, and ln of their joint odds against none."""
    whole = Whole(sizes)
    grown = trend.share > 0.3 * trend.share.max()
    candidates = [(kind, _prior(family), kind.degree(whole)) for family in _FAMILIES for kind in family]
    # Unless the kind and the others take turns along the curve, a step or one odd timing explains as much.
    candidates = [c for c in candidates if np.count_nonzero(np.diff(c[2][grown] > 0.5)) >= _FEWEST_TURNS]
    if not candidates:
        return None, -math.inf
    kinds, priors, degrees = zip(*candidates, strict=True)
    basis = _gap_basis(points.x, trend.share)
    design = np.array(degrees)[:, :, None] * basis
    # The axes are the trend's grid, the candidates, and the basis.
    precision = design.transpose(0, 2, 1) @ (trend.inverse[:, None] @ design) + np.eye(design.shape[2])
    pull = np.einsum("gn,cnb->gcb", trend.pull, design)
    covariance = np.linalg.inv(precision)
    mixes = (covariance @ pull[..., None])[..., 0]
    likelihoods = trend.log_likelihoods[:, None] + ((mixes * pull).sum(axis=2) - np.linalg.slogdet(precision)[1]) / 2
    log_odds = np.logaddexp.reduce(likelihoods, axis=0) + priors - trend.evidence
    likeliest = np.argsort(-log_odds, kind="stable")[:_MOST_EFFECTS]
    effects = []
    for index, odds in zip(likeliest, normalised(log_odds[likeliest]), strict=True):
        grid_odds = normalised(likelihoods[:, index])
        mix, spread = grid_odds @ mixes[:, index], np.tensordot(grid_odds, covariance[:, index], 1)
        doubt = np.sqrt(((basis @ spread) * basis).sum(axis=1))
        effects.append(Effect(kinds[index], float(odds), basis @ mix, doubt))
    if np.abs(effects[0].gap * degrees[likeliest[0]]).max() < _LEAST_GAP:
        return None, -math.inf
    return Effects(points.x, effects), float(np.logaddexp.reduce(log_odds))


def _padding(sizes: Floats, points: Points, trend: Trend) -> tuple[Padding | None, float]:
    """The likeliest padding, and ln of its odds against none."""
    found: list[tuple[float, Padding]] = []
    for family in _PADDINGS:
        for padding in family:
            padded = padding.up(sizes)
            moved = (padded > 1.05 * sizes) & (sizes > (padding.tile or 1)) & (trend.share > 0.3)
            if np.count_nonzero(moved) >= 2 and len(np.unique(padded)) >= 4:
                found.append((Trend(points._replace(x=np.log(padded))).evidence + _prior(family), padding))
    if not found:
        return None, -math.inf
    evidence, padding = max(found, key=lambda item: item[0])
    if padding.tile and not _steps_at_each_tile(sizes, points, padding, trend):
        return None, -math.inf
    if padding.tile:
        # A sharp knee at the first tile fits a padding too, so the steps above it have to count by themselves.
        knee = Trend(points._replace(x=np.log(np.maximum(sizes, padding.tile))))
        return padding, evidence - max(trend.evidence, knee.evidence)
    return padding, evidence - trend.evidence if _keeps_doubling(sizes, points, padding) else -math.inf


def _steps_at_each_tile(sizes: Floats, points: Points, padding: Padding, trend: Trend) -> bool:
    """A few steps that happen to lie at multiples are no padding: the time has to rise at most of them."""
    padded = padding.up(sizes)
    crossed = (np.diff(padded) == padding.tile) & (trend.share[1:] > 0.3)
    rises, expected = np.diff(points.y)[crossed], np.diff(np.log(padded))[crossed]
    return bool(crossed.any() and np.mean(rises > 0.1 * expected) > 0.5)


def _keeps_doubling(sizes: Floats, points: Points, padding: Padding) -> bool:
    """Steps among the small sizes alone, or those of a tile, must not put steps of 2× into an extrapolation."""
    padded = points._replace(x=np.log(padding.up(sizes)))
    steps = np.diff(one_for_each_size(padded).y)[-_STEPS_SEEN:]
    top = np.arange(len(sizes)) >= min(len(sizes) * 2 // 3, len(sizes) - _FEWEST_SIZES)
    return bool(steps.min() > _LEAST_STEP) and Trend(padded.take(top)).evidence > Trend(points.take(top)).evidence
