import numpy as np
import pytest

from perfmodels.fitting.difference import Criterion, Difference


@pytest.mark.parametrize(
    ("criterion", "dof", "margin"),
    [
        (Criterion(0.025), None, 1.960),
        (Criterion(0.025), 4, 2.776),  # from a table of Student's t
        (Criterion(0.025, least_errors=3), None, 3),
        (Criterion(0.025, least_gap=5), None, 5),
    ],
)
def test_the_strictest_condition_sets_the_margin(criterion, dof, margin):
    assert Difference(0.0, 1.0, dof).margin(criterion) == pytest.approx(margin, abs=1e-3)


def test_either_direction_is_a_difference_and_unknown_is_none():
    found = Difference(np.array([3, -3, 1, np.nan]), 1.0).is_clear(Criterion(0.025))
    assert found.tolist() == [True, True, False, False]


def test_only_the_end_that_faces_zero_allows_for_many_comparisons():
    usual, strict = Criterion(least_errors=2), Criterion(least_errors=4)
    assert Difference(10.0, 1.0).interval(usual, strict) == (6, 12)
    assert Difference(-10.0, 1.0).interval(usual, strict) == (-12, -6)
