"""--graph, on a stand-in that refuses what CUDA refuses."""

import pytest

from perfmodels import DataError
from perfmodels.calibration import kernel, kernels
from support import measure, only_series


def in_graphs(gpu, work, sizes=(1,)):
    return measure(work, gpu.clock, archs=["cuda0"], sizes=sizes, budget=4, graph=True)


def test_a_graph_leaves_out_the_gaps_between_launches(gpu):
    found = only_series(in_graphs(gpu, kernel(lambda n: gpu.launch(gpu.KERNEL + 3e-6))))
    assert found.times[0] == pytest.approx(gpu.GRAPH_NODE * gpu.KERNEL + 3e-6, rel=0.01)
    assert (found.variant, found.entries[0].launch < gpu.LAUNCH / 10) == ({"launch": "graph"}, True)


def test_a_call_that_is_long_on_the_host_is_captured_too(gpu):
    work = kernel(lambda n: [gpu.launch(2e-6) for _ in range(n)])
    found = only_series(in_graphs(gpu, work, [200, 300, 1000]))
    assert (found.times, found.warnings) == (pytest.approx([200e-6, 300e-6, 1e-3], rel=0.01), ())


@pytest.mark.parametrize("beside_one_that_is_captured", [False, True])
@pytest.mark.parametrize(
    ("launch", "cause"), [("launch_on_legacy_stream", "legacy stream"), ("launch_on_another_stream", "current stream")]
)
def test_work_that_would_be_missing_from_the_graph_is_refused(gpu, launch, cause, beside_one_that_is_captured):
    @kernel(setup=lambda n, xp: (xp.ones(4), n))
    def work(x, microseconds):
        if beside_one_that_is_captured:
            x *= 2
        getattr(gpu, launch)(microseconds * 1e-6)

    runner = in_graphs(gpu, work, [100, 1000, 3000])
    (failure,) = runner.failures
    assert (runner.histories(), len(failure.points), gpu.state.capturing) == ([], 3, None)
    assert "cannot be captured into a CUDA graph" in failure.reason
    assert cause in failure.reason


def test_an_empty_graph_is_refused_however_short_the_work(gpu):
    (failure,) = in_graphs(gpu, kernel(lambda n: gpu.launch_on_another_stream(1e-6))).failures
    assert "not on the current stream" in failure.reason


def test_what_a_library_refuses_is_given_in_its_words(gpu):
    (failure,) = in_graphs(gpu, kernel(lambda a: a.dot(a), setup=lambda n, xp: xp.ones((n, n)))).failures
    assert "cannot be captured into a CUDA graph (calling cuBLAS" in failure.reason


def test_a_built_in_kernel_that_cannot_be_captured_is_timed_without(gpu):
    runner = in_graphs(gpu, [*kernels.named("axpy"), *kernels.named("gemm")], [64])
    assert [history.series[0].variant.get("launch") for history in runner.histories()] == ["graph", None]
    assert (runner.failures, [note.kind for note in runner.plan.notes]) == ([], ["no-graph"])
    with pytest.raises(DataError, match="gemm cannot be captured"):
        in_graphs(gpu, kernels.named("gemm"))
    with pytest.raises(DataError, match="--graph needs"):
        measure(kernels.named("axpy"), gpu.clock, sizes=[8], graph=True)
