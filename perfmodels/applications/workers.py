"""The least time in which a mix of workers could do some calls, if no call had to wait for another."""

from typing import NamedTuple

import numpy as np

from perfmodels.model.entries import Floats


class Split(NamedTuple):
    time: float
    shares: Floats
    """For each kernel, the share of its calls that each kind of worker takes."""


def best_split(work: Floats, workers: Floats) -> Split:
    """By linear programming. `work` has the time of all calls of each kernel on one worker of each kind, or NaN."""
    from scipy.optimize import linprog

    kernels, kinds = work.shape
    alone = work / workers
    unit = np.nanmin(alone, axis=1).sum()  # the solver's tolerances are absolute
    if not unit:
        return Split(0.0, np.zeros(work.shape))
    # The unknowns are the shares, kernel by kernel, and last the time.
    busy = np.hstack([np.diag(row) for row in np.nan_to_num(alone / unit)])
    done = np.kron(np.eye(kernels), np.ones(kinds))
    solution = linprog(
        np.append(np.zeros(work.size), 1),
        A_ub=np.column_stack([busy, -np.ones(kinds)]),
        b_ub=np.zeros(kinds),
        A_eq=np.column_stack([done, np.zeros(kernels)]),
        b_eq=np.ones(kernels),
        bounds=[*((0, 0 if lacks else 1) for lacks in np.isnan(work).ravel()), (0, None)],
    ).x
    return Split(float(solution[-1] * unit), np.abs(solution[:-1]).reshape(work.shape))
