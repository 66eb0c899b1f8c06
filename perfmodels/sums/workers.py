"""The least time in which a mix of workers could do some calls, if no call had to wait for another."""

from typing import NamedTuple

import numpy as np

from perfmodels.measurements.entries import Floats


class WorkerSplit(NamedTuple):
    time: float
    shares: Floats
    """For each kernel, the share of its calls that each kind of worker takes."""


def best_split(work: Floats, workers: Floats) -> WorkerSplit:
    """By linear programming. `work` has the time of all calls of each kernel on one worker of each kind, or NaN."""
    kernels, kinds = work.shape
    alone = work / workers
    unit = np.nanmin(alone, axis=1).sum()  # the solver's tolerances are absolute
    if not unit or kinds == 1:
        return WorkerSplit(float(unit), np.full(work.shape, float(unit > 0)))
    from scipy import sparse
    from scipy.optimize import linprog

    # The unknowns are the shares, kernel by kernel, and last the time.
    busy = (np.nan_to_num(alone / unit)[:, :, None] * np.eye(kinds)).reshape(-1, kinds).T
    done = sparse.kron(sparse.eye(kernels), np.ones((1, kinds)))
    solution = linprog(
        np.append(np.zeros(work.size), 1),
        A_ub=np.column_stack([busy, -np.ones(kinds)]),
        b_ub=np.zeros(kinds),
        A_eq=sparse.hstack([done, np.zeros((kernels, 1))]),
        b_eq=np.ones(kernels),
        bounds=[*((0, 0 if lacks else 1) for lacks in np.isnan(work).ravel()), (0, None)],
    ).x
    return WorkerSplit(float(solution[-1] * unit), np.abs(solution[:-1]).reshape(work.shape))
