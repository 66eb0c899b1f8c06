"""Choosing a short non-negative sum of products of powers, by leave-one-out cross-validation."""

import math

import numpy as np

from perfmodels.fitting.data import Floats

MOST_TERMS = 6
_MOST_CANDIDATES = 1500
_BEAM = 8
_EXACT = 1e-9
# What each exponent costs in evidence: of two terms that fit alike, the plainer is the likelier.
_COST = {0: 0.0, 1: 0.5, 2: 2.0, -1: 3.0, 3: 3.0, 0.5: 4.0, 1.5: 5.0}

Chosen = tuple[int, ...]


def candidates(varying: list[bool]) -> tuple[Floats, Floats]:
    """The plainest terms as rows of exponents, and the evidence that each needs. The first is the constant."""
    rows: list[tuple[float, tuple[float, ...]]] = [(0.0, ())]
    for varies in varying:
        options = _COST.items() if varies else [(0, 0.0)]
        rows = sorted((cost + more, (*row, e)) for cost, row in rows for e, more in options)[:_MOST_CANDIDATES]
    costs = np.array([cost for cost, _ in rows])
    exponents = np.array([row for _, row in rows], dtype=float)
    # A steep term can mimic a cache effect in one corner of the data, and then ruins every extrapolation.
    costs += 20 * np.maximum(exponents.clip(0).sum(axis=1) - 3, 0)
    # The best of many candidates fits noise about this well. Nearly every kernel has a constant, so it needs little.
    costs[1:] += 2 * math.log(len(rows)) + 2
    costs[0] = 0.5
    return exponents, costs


def choose(design: Floats, target: Floats, costs: Floats) -> Chosen:
    """The columns of `design` whose non-negative sum best predicts `target` at rows that are left out.

    A beam search adds one column at a time. Columns are then exchanged while that helps, since an early choice
    may only have stood in for the sum of two later ones.
    """
    design = design / np.maximum(np.linalg.norm(design, axis=0), 1e-300)
    scores: dict[Chosen, float] = {}
    extended: dict[Chosen, list[Chosen]] = {}

    def extend(chosen: Chosen) -> list[Chosen]:
        if chosen not in extended:
            found = _extensions(design, target, costs, chosen)
            scores.update(found)
            extended[chosen] = list(found)
        return extended[chosen]

    most = max(min(MOST_TERMS, len(target) // 2), 1)
    beam: list[Chosen] = [()]
    for _ in range(most):
        beam = sorted({longer for chosen in beam for longer in extend(chosen)}, key=lambda c: (scores[c], c))[:_BEAM]
    while True:
        best = min(scores, key=lambda c: (scores[c], c))
        for rest in _one_less(best):
            for shorter in [rest, *_one_less(rest)]:
                for longer in extend(shorter)[:2]:
                    if len(longer) < most:
                        extend(longer)
        if min(scores.values()) >= scores[best]:
            return best


def _one_less(chosen: Chosen) -> list[Chosen]:
    return [chosen[:i] + chosen[i + 1 :] for i in range(len(chosen))]


def _extensions(design: Floats, target: Floats, costs: Floats, chosen: Chosen) -> dict[Chosen, float]:
    """The best few sums with one more column, and their scores."""
    basis, triangle = np.linalg.qr(design[:, chosen])
    along = basis.T @ design
    new = design - basis @ along
    norms = (new * new).sum(axis=0)
    independent = norms > 1e-12
    norms[~independent] = 1
    residual = target - basis @ (basis.T @ target)
    factor = residual @ new / norms
    others = np.linalg.solve(triangle, (basis.T @ target)[:, None] - along * factor)
    # A row's miss when it is left out follows from its residual and its leverage, with no refit.
    leverage = (basis * basis).sum(axis=1)[:, None] + new * new / norms
    misses = (residual[:, None] - new * factor) / np.maximum(1 - leverage, 1e-6)
    # Timings are not independent enough for thousands of rows to be thousands of pieces of evidence.
    evidence = min(len(target), 150)
    scores = evidence * np.log((misses * misses).mean(axis=0) + _EXACT**2) + costs + costs[list(chosen)].sum()
    scores[~(independent & (factor > 0) & (others > 0).all(axis=0))] = np.inf
    best = [int(column) for column in scores.argsort(kind="stable")[:_BEAM] if np.isfinite(scores[column])]
    return {tuple(sorted((*chosen, column))): float(scores[column]) for column in best}
