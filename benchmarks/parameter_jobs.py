"""Ordinary code with two or three parameters, for `parameters.py`."""

from typing import Any

import numpy as np
import scipy

from perfmodels.calibration import kernel


def matrix(*shape: int) -> Any:
    return np.random.default_rng(1).standard_normal(shape)


@kernel(setup=lambda n, taps: (matrix(n), matrix(taps)))
def convolve(signal: Any, filter: Any) -> Any:
    return scipy.signal.fftconvolve(signal, filter)


@kernel(setup=lambda n, batch: (matrix(batch, n, 64), matrix(64, 256), matrix(256, 64)))
def transformer(x: Any, up: Any, down: Any) -> Any:
    scores = x @ x.transpose(0, 2, 1) / 8
    weights = np.exp(scores - scores.max(axis=2, keepdims=True))
    x = x + weights / weights.sum(axis=2, keepdims=True) @ x
    return x + np.maximum(x @ up, 0) @ down


@kernel(setup=lambda n, features: (matrix(n, features), matrix(n)))
def tree(x: Any, y: Any, depth: int = 6) -> Any:
    """One regression tree of a random forest."""
    if depth == 0 or len(y) < 8:
        return y.mean()
    order = x.argsort(axis=0)
    gains = np.abs((y - y.mean())[order].cumsum(axis=0))
    row, feature = np.unravel_index(gains[:-1].argmax(), gains[:-1].shape)
    left, right = order[: row + 1, feature], order[row + 1 :, feature]
    return tree(x[left], y[left], depth - 1), tree(x[right], y[right], depth - 1)


@kernel(setup=lambda n, width: [[str(row * column) for column in range(width)] for row in range(n)])
def join_rows(rows: list[list[str]]) -> str:
    return "\n".join(",".join(map(repr, row)) for row in rows)


@kernel(setup=lambda n, rows, depth: (matrix(rows, depth), matrix(depth, n)))
def product(a: Any, b: Any) -> Any:
    return a @ b
