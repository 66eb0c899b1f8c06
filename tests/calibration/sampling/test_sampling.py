"""The sampling and stopping rules, on a fake clock and a fake bench."""

import math
import random

import pytest

from perfmodels import fit
from perfmodels.calibration import kernel
from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Job, Target, VisitFailed
from perfmodels.calibration.sampling.diagnosis import diagnose
from perfmodels.calibration.sampling.search import size_kinds, sizing
from perfmodels.fitting.factors import next_smooth
from sampling_support import FakeExecutor, run, sizes_of


def warnings(samples, precision=None):
    job = Job(source=None, index=0, traits=kernel(abs).traits, target=Target("cpu"))
    return " ".join(diagnose(job, samples, precision=precision, renewable=True))


def noisy(spread, base=1e-3):
    chance = random.Random(1)
    return lambda n, _: base * n * math.exp(chance.gauss(0, spread))


def test_a_steady_kernel_stops_after_three_shuffled_rounds_in_each_of_three_processes():
    executor = FakeExecutor(lambda n, _: 1e-4 * n)
    samples = run(executor)
    rounds = [tuple(size for _, size in executor.log[start : start + 4]) for start in range(0, len(executor.log), 4)]
    assert [sorted(one) for one in rounds] == [[1, 2, 4, 8]] * 9
    assert len(set(rounds)) > 4
    assert [process for process, _ in executor.log] == [0] * 12 + [1] * 12 + [2] * 12
    assert [entry.time for entry in samples.entries()] == [1e-4, 2e-4, 4e-4, 8e-4]
    assert warnings(samples) == ""


def test_a_finer_precision_takes_more_samples_and_is_reached():
    counts = []
    for precision in (0.05, 0.01):
        samples = run(FakeExecutor(noisy(0.04)), precision=precision, budget=60)
        assert all(record.precision() <= precision for record in samples.by_point.values())
        assert [entry.time / entry.size for entry in samples.entries()] == pytest.approx(
            [1e-3] * 4, rel=1.5 * precision
        )
        counts.append(sum(entry.samples for entry in samples.entries()))
    assert counts[1] > 4 * counts[0]


@pytest.mark.parametrize("renewable", [True, False])
@pytest.mark.parametrize("budget", [0.5, 5, 20])
def test_a_noisy_kernel_ends_on_time_with_what_it_has(budget, renewable):
    executor = FakeExecutor(noisy(0.5), renewable=renewable, start=0.02)
    samples = run(executor, budget=budget, precision=0.001)
    assert 0.9 * budget < executor.clock() < 1.05 * budget
    assert "noisy" in warnings(samples)
    assert "not known to ±0.1%" in warnings(samples, precision=0.001)


def test_what_differs_between_processes_is_in_the_uncertainty():
    executor = FakeExecutor(lambda n, executor: 1e-3 * (1.2 if executor.process % 2 else 1))
    assert all(entry.uncertainty > 0.03 * entry.time for entry in run(executor).entries())
    assert executor.process == 7


def test_drift_becomes_noise_and_a_warning_and_not_an_exponent():
    samples = run(FakeExecutor(lambda n, executor: 1e-3 * n * (1 + executor.clock() / 5)), precision=1e-4)
    first, *_, last = samples.entries()
    assert math.log(last.time / first.time, 8) == pytest.approx(1, abs=0.02)
    assert "drifted" in warnings(samples)


def test_times_near_the_floor_are_pointed_out():
    assert "floor of 50.0 ns at size 1 and 1 other" in warnings(run(FakeExecutor(lambda n, _: 6e-8 * n)))


@pytest.mark.parametrize(("setup", "start"), [(0.3, 0.1), (0.55, 0.1), (0.9, 0.1), (0, 4)])
def test_slow_setups_and_starts_keep_the_budget_and_a_second_process(setup, start):
    executor = FakeExecutor(noisy(0.2), setup=lambda n: setup, start=start)
    run(executor)
    assert len({process for process, _ in executor.log}) > 1
    assert executor.clock() - start * (executor.process + 1) <= 5 * 1.1


def test_every_size_that_was_asked_for_is_measured_even_past_the_budget():
    samples = run(FakeExecutor(lambda n, _: 1.0 * n), budget=1)
    assert [entry.samples for entry in samples.entries()] == [1, 1, 1, 1]
    assert "Only one round" in warnings(samples)


def test_a_hang_costs_the_other_sizes_nothing():
    samples = run(FakeExecutor(lambda n, _: 1e9 if n == 4 else 1e-3), timeout=30)
    assert (list(samples.failures), [entry.samples for entry in samples.entries()]) == ([Point(4)], [9, 9, 9])


GROWTHS = {
    "linear": lambda n: 1e-6 + 1e-9 * n,
    "cubic": lambda n: 1e-6 + 1e-10 * n**3,
    "fibonacci": lambda n: 1e-7 * 1.618 ** min(n, 999),
    "2^n under a high floor": lambda n: 1e-4 + 1e-10 * 2.0 ** min(n, 999),
    "slow exponential": lambda n: 1e-6 * 1.01 ** min(n, 9999),
    "factorial": lambda n: 1e-7 * math.factorial(min(n, 99)),
    "a program": lambda n: 0.02 + 1e-7 * n,
}


@pytest.mark.parametrize("growth", GROWTHS)
@pytest.mark.parametrize("renewable", [True, False])
def test_sizes_climb_to_a_good_part_of_the_budget_and_never_blow_it(growth, renewable):
    chance, time = random.Random(0), GROWTHS[growth]
    executor = FakeExecutor(lambda n, _: time(n) * chance.uniform(0.97, 1.03), renewable=renewable)
    samples = run(executor, sizes=None)
    assert 5 <= len(sizes_of(samples)) <= 40
    assert 0.3 < time(max(sizes_of(samples))) == max(time(size) for _, size in executor.log) < 3
    assert executor.clock() - executor.starting < 5 * 1.1


def test_sizes_stop_where_memory_is_short_or_the_setup_is_slow():
    hungry = FakeExecutor(lambda n, _: 1e-9 * n, memory=lambda n: (n / 4096) ** 2)
    assert 1500 < max(sizes_of(run(hungry, sizes=None))) <= 2048
    executor = FakeExecutor(lambda n, _: 1e-9 * n, setup=lambda n: 1e-6 * n)
    assert 5e5 < max(sizes_of(run(executor, sizes=None))) < 2.5e6
    assert executor.clock() < 5 * 1.1
    assert max(sizes_of(run(FakeExecutor(lambda n, _: 1e-6), sizes=None))) == max(size_kinds.ordinary())


def test_the_search_gets_past_a_programs_start_up():
    sizes = sizes_of(run(FakeExecutor(lambda n, _: 0.025 + 3e-8 * n), sizes=None))
    assert max(sizes) > 1e6
    assert sum(size < 1e5 for size in sizes) <= 6


def test_a_slow_setup_that_does_not_grow_leads_to_long_steps_or_a_warning():
    assert max(sizes_of(run(FakeExecutor(lambda n, _: 1e-6 + 1e-9 * n, setup=lambda n: 0.3), sizes=None))) > 1e5
    assert "before the time had begun to grow" in warnings(
        run(FakeExecutor(lambda n, _: 1e-6, setup=lambda n: 0.9), sizes=None)
    )


def test_sizes_are_added_where_the_curve_bends():
    sizes = [2**k for k in range(4, 14)]
    assert sizing.bend_sizes(sizes, [size**2 for size in sizes], size_kinds.ordinary()) == []
    stepped = [size * (3 if size > 300 else 1) for size in sizes]
    assert 300 < sizing.bend_sizes(sizes, stepped, size_kinds.ordinary())[0] < 430


def test_sizes_that_nobody_asked_for_may_fail():
    def powers_of_two_from_8(n, _):
        if n < 8 or n.bit_count() > 1:
            raise VisitFailed("ValueError")
        return 1e-7 * n

    samples = run(FakeExecutor(powers_of_two_from_8), sizes=None)
    assert (min(sizes_of(samples)), samples.failures) == (8, {})
    assert max(sizes_of(samples)) >= 2**19


def test_a_cliff_that_nothing_foretold_is_given_up():
    executor = FakeExecutor(lambda n, _: 1e-6 * n if n < 1000 else 1e6)
    samples = run(executor, sizes=None)
    assert (max(sizes_of(samples)) in range(512, 1000), samples.failures) == (True, {})
    assert executor.clock() - executor.starting < 5 * 1.2


@pytest.mark.parametrize("overrun", [1.5, 2, 2.5, 100])
def test_a_last_step_that_overruns_leaves_the_cheap_sizes_their_repeats(overrun):
    def linear(n, _):
        return 1e-8 * n

    last = max(sizes_of(run(FakeExecutor(linear), sizes=None)))

    def with_new_pages(n, executor):
        is_largest_so_far = all(n > size for _, size in executor.log)
        return linear(n, executor) * (5 if is_largest_so_far and 1e4 < n < 1e5 else 1) + (overrun if n == last else 0)

    executor = FakeExecutor(with_new_pages)
    entries = [entry for entry in run(executor, sizes=None).entries() if 1e4 < entry.size < 1e5]
    assert len(entries) >= 3
    assert [entry.time for entry in entries] == pytest.approx([1e-8 * entry.size for entry in entries])
    assert executor.clock() - executor.starting < 5 * 1.2


@pytest.mark.parametrize("aim", [1, 3, 1009, 4_999_999])
def test_an_aim_that_is_affordable_is_run_and_gets_most_of_the_time(aim):
    executor = FakeExecutor(lambda n, _: (1e-6 + 2e-8 * n) * random.Random(executor.clock()).uniform(0.8, 1.2))
    samples = run(executor, sizes=None, aim=aim)
    assert aim in sizes_of(samples)
    assert 3 <= len(sizes_of(samples)) <= 10
    assert len(samples.by_point[Point(aim)].visits) >= 9
    assert executor.clock() - executor.starting < 5 * 1.1


def test_an_aim_that_is_too_costly_is_approached_further_than_usual():
    def executor():
        return FakeExecutor(lambda n, _: 1e-6 + 2e-8 * n)

    aiming = executor()
    samples = run(aiming, sizes=None, aim=10**10)
    assert max(sizes_of(samples)) > 1.4 * max(sizes_of(run(executor(), sizes=None)))
    assert "Size 10,000,000,000 was not run" in warnings(samples)
    assert aiming.clock() - aiming.starting < 5 * 1.1


@pytest.mark.parametrize("aim", [2**30, 10**9, 10**9 + 7])
def test_an_aim_is_approached_by_sizes_of_its_own_kind(aim):
    def transform(n, _):
        return 1e-6 + 2e-8 * n * (1 if next_smooth(n) == n else 8)

    entries = run(FakeExecutor(transform), sizes=None, aim=aim).entries()
    assert fit(entries.column("size"), entries.column("time")).predict(aim) == pytest.approx(transform(aim, 0), rel=0.1)


def test_an_aim_that_fails_is_a_failure():
    def refusing(n, _):
        if n == 5000:
            raise VisitFailed("ValueError")
        return 1e-7 * n

    assert list(run(FakeExecutor(refusing), sizes=None, aim=5000).failures) == [Point(5000)]


def test_a_kernel_that_needs_a_multiple_of_8_still_gets_large_sizes():
    def tiled(n, _):
        if n % 8:
            raise VisitFailed("ValueError")
        return 1e-7 * n

    samples = run(FakeExecutor(tiled), sizes=None)
    assert (max(sizes_of(samples)) > 5e5, len(sizes_of(samples)) > 8, samples.failures) == (True, True, {})


def test_a_flat_start_is_crossed_in_big_steps_or_the_budget_for_that_is_named():
    def script():
        return FakeExecutor(lambda n, _: 1.6 + 6e-4 * n)

    executor = script()
    entries = run(executor, sizes=None, budget=30).entries()
    assert fit(entries.column("size"), entries.column("time")).predict(30_000) == pytest.approx(19.6, rel=0.05)
    assert (len(entries) <= 7, executor.clock() < 30) == (True, True)
    assert "give it about --budget 49" in warnings(run(script(), sizes=None, budget=4))


@pytest.mark.parametrize("exponent", [1, 1.5, 2, 3])
def test_more_time_buys_a_higher_climb_and_the_budget_holds(exponent):
    longest = []
    for budget in (4, 40, 400):
        executor = FakeExecutor(lambda n, _: 1e-5 + 1e-6 * n**exponent)
        samples = run(executor, sizes=None, budget=budget, aim=2 * 10**9 + 11)
        longest.append(samples.entries()[-1].time)
        assert (longest[-1] > 0.25 * budget, executor.clock() < 1.05 * budget, samples.entries()[-1].samples) == (
            1,
            1,
            1,
        )
    assert longest == sorted(longest)


def test_the_slow_first_touch_of_new_pages_is_no_cliff():
    def time(n, executor):
        is_first = (executor.process, n) not in executor.log
        return 1e-8 * n * (3 if 2e7 < n < 6e7 and is_first and executor.is_single else 1)

    class Executor(FakeExecutor):
        def step(self, point, timeout, how):
            self.is_single = how == "single"
            visit = super().step(point, timeout, how)
            self.is_single = False
            return visit

    entries = run(Executor(time), sizes=None).entries()
    first_large = next(entry for entry in entries if entry.size > 2e7)
    assert first_large.time == pytest.approx(1e-8 * first_large.size)
