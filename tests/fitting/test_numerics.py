"""The small numerical helpers, against SciPy."""

import numpy as np
import pytest
from scipy.optimize import nnls

from perfmodels.fitting.numerics import non_negative_fits, quantiles


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_a_non_negative_fit_is_scipys(columns):
    noise = np.random.default_rng(columns)
    designs = noise.normal(size=(100, 8, columns)) * 10.0 ** noise.integers(-4, 5, (100, 1, columns))
    designs[0, :, -1] = 0
    target = noise.normal(size=8)
    expected = np.array([nnls(design, target)[0] for design in designs])
    assert non_negative_fits(designs, target) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_quantiles_are_numpys(count):
    values, shares = np.random.default_rng(count).normal(size=count), [0, 0.05, 0.5, 0.84, 1]
    assert quantiles(values, shares) == pytest.approx(np.quantile(values, shares))
