"""The same questions, put to every type of model."""

import math

import numpy as np
import pytest

import perfmodels
from perfmodels import DataError, Model
from perfmodels.fitting import Formula
from support import jitter, series

SIZES = 2.0 ** np.arange(4, 12)
TIMES = jitter(1e-9 * SIZES**2, 0.01)
M, N = (axis.ravel() for axis in np.meshgrid(SIZES, [1.0, 2, 4]))

# Each takes 1e-9 s times the square of its first parameter, at the values given for its other parameters.
MODELS = {
    "predictor": (lambda: perfmodels.fit(SIZES, TIMES), {}),
    "series": (lambda: series(time=lambda n: 1e-9 * n**2, sizes=SIZES.tolist()).fit(), {}),
    "one parameter": (lambda: perfmodels.fit_terms({"m": SIZES}, TIMES), {}),
    "two parameters": (lambda: perfmodels.fit_terms({"m": M, "n": N}, jitter(5e-10 * M**2 * N, 0.01)), {"n": 2}),
}
FORMULAS = {
    "power": (lambda: perfmodels.fit_power(SIZES, TIMES), {}),
    "offset power": (lambda: perfmodels.fit_offset_power(SIZES, TIMES), {}),
}


@pytest.mark.parametrize("name", [*MODELS, *FORMULAS])
def test_every_model_predicts_and_inverts(name):
    make, fixed = {**MODELS, **FORMULAS}[name]
    model = make()
    free = model.names[0]
    assert isinstance(model, Formula)
    assert isinstance(model, Model) == (name in MODELS)
    assert type(model.predict({free: 300, **fixed})) is float
    assert model.predict({free: [100, 1000], **fixed}) == pytest.approx([1e-5, 1e-3], rel=0.03)
    assert model.predict({free: model.within(1e-3, fixed=fixed), **fixed}) == pytest.approx(1e-3, rel=1e-4)
    with pytest.raises(DataError, match="'x' is not a parameter"):
        model.predict({free: 300, "x": 1, **fixed})
    with pytest.raises(DataError, match="is missing"):
        model.predict(fixed)
    with pytest.raises(DataError, match=r"within\(\) finds"):
        model.within(1e-3, fixed={free: 300, **fixed})
    with pytest.raises(DataError, match="time is 0"):
        model.within(0, fixed=fixed)


@pytest.mark.parametrize("name", MODELS)
def test_every_full_model_knows_how_far_to_trust_it(name):
    make, fixed = MODELS[name]
    model = make()
    free = model.names[0]
    point = {free: [8, 300, 5000], **fixed}
    (low, high), (lower, higher) = model.interval(point), model.interval(point, level=0.99)
    assert (np.diff([lower, low, model.predict(point), high, higher], axis=0) > 0).all()
    assert model.extrapolates(point).tolist() == [True, False, True]
    assert model.extrapolates({free: SIZES[-1], **fixed}) is False
    safe = model.within(1e-3, 0.9, fixed=fixed)
    assert model.interval({free: safe, **fixed})[1] == pytest.approx(1e-3, rel=1e-4)
    assert model.cv_error < 0.03
    assert model.warnings == ()


def test_a_formula_may_have_no_largest_size():
    rising, falling = perfmodels.OffsetPowerFit(2, 1, 3, 0, 0), perfmodels.OffsetPowerFit(2, -1, 3, 0, 0)
    assert (rising.within(2), rising.within(11)) == (None, pytest.approx(4))
    assert (falling.within(2), falling.within(4)) == (None, math.inf)
