"""The memory of a CUDA device: what is recorded, and how far sizes go. test_real_cupy.py has CuPy's own pool."""

import pytest

from perfmodels.calibration import calibrate, kernel, kernels
from perfmodels.calibration.devices import machine
from perfmodels.calibration.sampling.search.steps import Step, can_afford
from support import measure, only_series


def with_memory(gpu, work, sizes):
    (history,) = measure(work, gpu.clock, archs=["cuda0"], sizes=sizes, budget=4, metric=()).histories()
    return history


def test_it_is_the_peak_without_our_copies_of_the_inputs(gpu):
    @kernel(setup=lambda n, xp: xp.ones(n))
    def work(x):
        x += x * 2

    (memory,) = with_memory(gpu, work, [100, 10**6]).other_metrics
    assert (memory.times.tolist(), memory.entries.column("data_bytes").tolist()) == ([1600, 16e6], [800, 8e6])


def test_weights_and_the_state_that_a_first_call_builds_count(gpu):
    import cupy

    weights = cupy.ones(1000)

    @kernel(setup=lambda n, xp: (xp.ones(n), type("Plan", (), {})()))
    def work(x, plan):
        weights * 1
        x * 2
        if not hasattr(plan, "workspace"):
            plan.workspace = x * 3

    (memory,) = with_memory(gpu, work, [10_000]).other_metrics
    assert (memory.times.tolist(), memory.extra["held_bytes"]) == ([8000 + 3 * 80_000], 8000)
    (built_in,) = calibrate("scal", [10_000], arch="cuda0", metric="memory", budget=0.05).series
    assert built_in.times.tolist() == [80_000]


def test_a_built_in_setup_needs_no_more_than_it_declares(gpu):
    gpu.state.memory = 100_000
    assert measure(kernels.named("scal"), gpu.clock, archs=["cuda0"], sizes=[11_000]).failures == []


@pytest.mark.parametrize("also_in_cupy", [False, True])
def test_memory_that_is_allocated_elsewhere_has_no_figure(gpu, also_in_cupy):
    @kernel(setup=lambda n, xp: (xp.ones(4) if also_in_cupy else None, n), mutates=False)
    def work(x, n):
        gpu.state.outside = n - gpu.state.outside % (n + 1)  # freed late, as by Numba
        gpu.launch(1e-4)

    history = with_memory(gpu, work, [10, 10**8])
    (note,) = history["cuda0"].warnings
    assert (history.other_metrics, note.kind, "memory is not known" in note) == ((), "memory-not-measured", True)


def test_a_kernel_that_uses_the_gpu_has_no_memory_as_the_cpus(gpu):
    import cupy

    (history,) = measure(kernel(lambda n: cupy.ones(n).get().sum()), gpu.clock, sizes=[10], metric=()).histories()
    assert history.other_metrics == ()
    assert {note.kind for note in history["cpu"].warnings} >= {"uses-gpu", "memory-not-measured"}


@pytest.mark.parametrize("arch", ["cuda0", "cpu"])
def test_sizes_climb_to_the_cards_memory_by_what_calls_take(gpu, arch):
    import cupy

    gpu.state.memory = 2**24
    weights = cupy.ones(2**18)
    runner = measure(kernel(lambda n: [weights, *(cupy.ones(n) for _ in range(10))]), gpu.clock, archs=[arch], budget=4)
    found = only_series(runner)
    assert 0.15 < 80 * found.sizes.max() / gpu.state.memory < 0.5
    assert "size-left-out" not in {note.kind for note in found.warnings}


def test_what_every_size_needs_does_not_end_the_climb():
    steps = [Step(size, 1e-9, 1e-9, 0.0, 0.6 + size / 10_000) for size in (1, 250, 500, 1000)]
    assert [can_afford(steps, size, 1) for size in (1900, 2100)] == [True, False]
    assert can_afford(steps[:1], 2, 1)


def test_the_hosts_side_of_a_copy_is_checked_and_pinned_exactly(gpu, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 10_000)
    runner = measure(kernels.named("h2d"), gpu.clock, archs=["cuda0"], sizes=[3000, 6000, 9500])
    assert [series.sizes.tolist() for series in runner.histories()[0].series] == [[3000, 6000], [3000]]
    assert set(gpu.state.pinned) == {3000}
    assert all("on the host" in failure.reason for failure in runner.failures)
