"""The small numerical helpers, against SciPy."""

import numpy as np
import pytest
from scipy.optimize import nnls

from perfmodels.fitting.numerics import non_negative_fits, quantiles


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_a_non_negative_fit_is_scipys(columns):
    noise = np.random.default_rng(columns)
    # Powers of the size over a measured time, as the laws have them.
    sizes, weights = np.geomspace(0.01, 1, 8), noise.random(8)
    times = sizes ** noise.uniform(0, 3, (100, 1, 1)) * np.exp(noise.normal(0, 0.1, (100, 1, 8)))
    designs = sizes ** np.array([[2], [1], [0]])[:columns] / times
    designs[0, -1] = 0
    expected = np.array([nnls((design * weights**0.5).T, weights**0.5)[0] for design in designs])
    assert non_negative_fits(designs, weights) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_quantiles_are_numpys(count):
    values, shares = np.random.default_rng(count).normal(size=count), [0, 0.05, 0.5, 0.84, 1]
    assert quantiles(values, shares) == pytest.approx(np.quantile(values, shares))
