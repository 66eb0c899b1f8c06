import pytest

from perfmodels.calibration.sampling.search import size_kinds
from perfmodels.calibration.sampling.search.sizing import finer_sizes, stands_apart
from perfmodels.calibration.sampling.search.steps import Step, next_size

CURVE = {100: [0.9, 1, 1.1], 400: [3.6, 4, 4.4]}


@pytest.mark.parametrize(
    ("times", "apart"),
    [([1, 1.1, 1.2], True), ([3, 3.1, 3.2], True), ([1, 1.1, 2], False), ([2, 3.1, 3.2], False), ([2.3] * 3, False)],
)
def test_a_size_stands_apart_only_if_it_is_far_off_the_curve_in_every_visit(times, apart):
    assert stands_apart(200, times, CURVE) == apart


def test_a_cached_call_does_not_invite_a_leap():
    steps = [Step(size, 1e-7, 0.2, first_call=5e-8 * size**2) for size in (10, 100, 800)]
    assert 800 < next_size(steps, size_kinds.ordinary(), budget=4, left=12) < 9000


def test_sizes_are_added_near_the_top_of_the_curve_and_not_far_below():
    kept = [2**k for k in range(4, 24)]
    candidates = dict(sorted({**dict.fromkeys(kept, 0), **{size * 3 // 2: 1 for size in kept}}.items()))
    added = finer_sizes([Step(size, 1e-8 * size, 0.1) for size in kept], kept, candidates)
    # Each gap doubles the time, which is too much only within a factor of 100 of the longest call.
    assert added == [2**k * 3 // 2 for k in range(22, 15, -1)]
