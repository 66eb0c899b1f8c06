"""The first calls by which a kernel that caches its results is judged and predicted."""

import pytest

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Visit
from perfmodels.calibration.sampling.first_calls import slow_first_calls
from perfmodels.calibration.sampling.samples import JobSamples

SIZES = [40, 80, 160, 320, 640]


def first_calls(counted_until=0, waits=None):
    """Of a cached quadratic. Counting its calls makes it ten times slower."""
    samples = JobSamples()
    for size in SIZES:
        running = 1e-7 * size**2 * (10 if size <= counted_until else 1)
        waited = (waits or {}).get(size, 0.0)
        visit = Visit(
            times=[1e-7], first_call=running + waited, first_wait=waited, replaces_splits=size == counted_until
        )
        samples.add(Point(size), visit, process=0, round_number=0)
    return {point.size: seconds for point, seconds in slow_first_calls(samples.measured()).items()}


def test_calls_that_the_sampler_slowed_are_left_out():
    assert first_calls(counted_until=160) == pytest.approx({320: 0.01024, 640: 0.04096})


def test_the_cache_is_noticed_while_the_sampler_has_slowed_them_all():
    assert list(first_calls(counted_until=640)) == SIZES


def test_a_wait_for_a_core_is_no_part_of_a_first_call():
    assert first_calls(waits={80: 0.03, 320: 0.1}) == pytest.approx({size: 1e-7 * size**2 for size in SIZES})
