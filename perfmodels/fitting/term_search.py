"""Choosing a short non-negative sum of products of powers, by leave-one-out cross-validation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.fitting import tuning
from perfmodels.fitting.numerics import TINY, Floats

# These bound the cost of the search.
_MOST_CANDIDATES = 1500
_BEAM_WIDTH = 8
_MOST_RIVALS = 24
_CROSS_VALIDATED = 48  # of the columns that could extend a sum, those that look best by their residuals alone
_EXTENDED_TWICE = 2  # the best replacements of a term, which are tried with a further term too

_EXACT = 1e-9  # smaller misses are rounding
_DEPENDENT = 1e-12  # a unit column with a smaller squared length outside the chosen ones adds nothing to them

Sum = tuple[int, ...]
"""The ascending indices of the candidate terms in a sum."""


class Candidates(NamedTuple):
    """The terms that a sum may have. The first is the constant."""

    exponents: Floats
    """With a row for each term and a column for each factor."""
    penalties: Floats
    """What each term adds to the score of a sum, and so has to earn by fitting better."""


def candidate_terms(varies: list[bool]) -> Candidates:
    """The plainest products of powers of the parameters that vary."""
    tuned = tuning.Terms
    # The power of a parameter, that of its logarithm, and their penalty.
    forms = [(power, 0, penalty) for power, penalty in tuned.EXPONENT_PENALTIES]
    forms += [(power, 1, penalty) for power, penalty in tuned.LOGARITHM_PENALTIES]
    # A penalty, with the powers of the parameters so far and those of their logarithms.
    plainest: list[tuple[float, tuple[float, ...], tuple[float, ...]]] = [(0.0, (), ())]
    for parameter_varies in varies:
        longer = []
        for power, log_power, more in forms if parameter_varies else [(0, 0, 0.0)]:
            longer += [(penalty + more, (*powers, power), (*logs, log_power)) for penalty, powers, logs in plainest]
        plainest = sorted(longer)[:_MOST_CANDIDATES]
    penalties = np.array([penalty for penalty, _, _ in plainest])
    exponents = np.array([powers + logs for _, powers, logs in plainest], dtype=float)
    degrees = exponents[:, : len(varies)].clip(0).sum(axis=1)
    penalties += tuned.DEGREE_PENALTY * np.maximum(degrees - tuned.USUAL_DEGREE, 0)
    gain_by_chance = 2 * math.log(len(plainest))  # the best of so many candidates fits noise about this well
    penalties[1:] += gain_by_chance + tuned.TERM_PENALTY
    penalties[0] = tuned.CONSTANT_PENALTY
    return Candidates(exponents, penalties)


def choose(design: Floats, target: Floats, penalties: Floats) -> list[Sum]:
    """The columns of `design` whose non-negative sum best predicts `target` at rows that are left out, and then the
    other sums that do so as well.

    A beam search adds one column at a time. Columns are then exchanged while that helps, since an early choice
    may only have stood in for the sum of two later ones.
    """
    search = _Search(design, target, penalties)
    most_terms = max(min(tuning.Terms.MOST_TERMS, len(target) // 2), 1)
    beam: list[Sum] = [()]
    for _ in range(most_terms):
        longer = {extension for chosen in beam for extension in search.extend(chosen)}
        beam = sorted(longer, key=search.rank)[:_BEAM_WIDTH]
    while True:
        best = min(search.scores, key=search.rank)
        search.try_exchanges(best, most_terms)
        if min(search.scores.values()) >= search.scores[best]:
            return [best, *search.rivals_of(best)]


class _Search:
    """The sums that have been scored so far. A lower score is better."""

    def __init__(self, design: Floats, target: Floats, penalties: Floats) -> None:
        self._design = design / np.maximum(np.linalg.norm(design, axis=0), TINY)
        self._target = target
        self._penalties = penalties
        self._extensions: dict[Sum, list[Sum]] = {}
        self.scores: dict[Sum, float] = {}

    def rank(self, chosen: Sum) -> tuple[float, Sum]:
        """Sorts by score, and breaks ties in favour of the plainer terms."""
        return self.scores[chosen], chosen

    def rivals_of(self, best: Sum) -> list[Sum]:
        """The plainest other sums that the data cannot tell from it."""

        def misfit(chosen: Sum) -> float:
            return self.scores[chosen] - float(self._penalties[list(chosen)].sum())

        highest_score = self.scores[best] + tuning.Surface.RIVAL_PENALTY
        highest_misfit = misfit(best) + tuning.Surface.RIVAL_MISFIT
        plausible = [chosen for chosen, score in self.scores.items() if chosen != best and score <= highest_score]
        rivals = [chosen for chosen in plausible if misfit(chosen) <= highest_misfit]
        return sorted(rivals, key=self.rank)[:_MOST_RIVALS]

    def try_exchanges(self, chosen: Sum, most_terms: int) -> None:
        """Score sums in which one or two terms are replaced by one or two others."""
        for without_one in _each_without_one(chosen):
            for shorter in [without_one, *_each_without_one(without_one)]:
                for longer in self.extend(shorter)[:_EXTENDED_TWICE]:
                    if len(longer) < most_terms:
                        self.extend(longer)

    def extend(self, chosen: Sum) -> list[Sum]:
        """Score the sums with one more term, and give the best few, the best first."""
        if chosen not in self._extensions:
            columns, scores = self._scores_with_a_column(chosen)
            self._extensions[chosen] = []
            for index in scores.argsort(kind="stable")[:_BEAM_WIDTH].tolist():
                if np.isfinite(scores[index]):
                    longer = tuple(sorted((*chosen, int(columns[index]))))
                    self.scores[longer] = float(scores[index])
                    self._extensions[chosen].append(longer)
        return self._extensions[chosen]

    def _misfits(self, mean_squares: Floats) -> Floats:
        misfits: Floats = min(len(self._target), tuning.Terms.MOST_EVIDENCE) * np.log(mean_squares + _EXACT**2)
        return misfits

    def _promising_columns(self, basis: Floats, triangle: Floats, residual: Floats) -> NDArray[np.intp]:
        """Those that would leave the least residual, with every coefficient positive. This needs no large array."""
        along_basis = basis.T @ self._design
        squared_norms = np.maximum(1 - (along_basis * along_basis).sum(axis=0), _DEPENDENT)
        new_coefficient = residual @ self._design / squared_norms
        others = np.linalg.inv(triangle) @ ((basis.T @ self._target)[:, None] - along_basis * new_coefficient)
        left = np.maximum(residual @ residual - new_coefficient**2 * squared_norms, 0)
        scores = self._misfits(left / len(residual)) + self._penalties
        scores[(squared_norms <= _DEPENDENT) | (new_coefficient <= 0) | (others <= 0).any(axis=0)] = np.inf
        return np.sort(scores.argsort(kind="stable")[:_CROSS_VALIDATED])

    def _scores_with_a_column(self, chosen: Sum) -> tuple[NDArray[np.intp], Floats]:
        """Some columns, and the score of the sum with each added: infinity where a coefficient is not positive."""
        target = self._target
        basis, triangle = np.linalg.qr(self._design[:, chosen])
        residual = target - basis @ (basis.T @ target)
        columns = self._promising_columns(basis, triangle, residual)
        design = self._design[:, columns]
        # What each column has that the chosen ones lack is fitted to what they leave of the target.
        along_basis = basis.T @ design
        new_parts = design - basis @ along_basis
        squared_norms = (new_parts * new_parts).sum(axis=0)
        independent = squared_norms > _DEPENDENT
        squared_norms[~independent] = 1
        new_coefficient = residual @ new_parts / squared_norms
        other_coefficients = np.linalg.solve(triangle, (basis.T @ target)[:, None] - along_basis * new_coefficient)
        # A row's miss when it is left out follows from its residual and its leverage, with no refit.
        leverage = (basis * basis).sum(axis=1)[:, None] + new_parts * new_parts / squared_norms
        misses = (residual[:, None] - new_parts * new_coefficient) / np.maximum(1 - leverage, 1e-6)
        penalties = self._penalties[columns] + self._penalties[list(chosen)].sum()
        scores: Floats = self._misfits((misses * misses).mean(axis=0)) + penalties
        scores[~(independent & (new_coefficient > 0) & (other_coefficients > 0).all(axis=0))] = np.inf
        return columns, scores


def _each_without_one(chosen: Sum) -> list[Sum]:
    return [chosen[:index] + chosen[index + 1 :] for index in range(len(chosen))]
