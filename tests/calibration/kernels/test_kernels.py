"""Every built-in kernel's result: with NumPy, with the CuPy stand-in, and on a real device."""

import numpy as np
import pytest

from perfmodels import CalibrationError
from perfmodels.calibration import calibrate, kernel, kernels
from perfmodels.calibration.definition import Point, call_at
from perfmodels.calibration.devices.cuda import Cuda

N = 12


def transform(x):
    return np.exp(-2j * np.pi * np.outer(range(N), range(N)) / N) @ x


def jacobi(grid, out):
    for i, j in np.ndindex(N - 2, N - 2):
        out[i + 1, j + 1] = (grid[i, j + 1] + grid[i + 2, j + 1] + grid[i + 1, j] + grid[i + 1, j + 2]) / 4
    return out


# From the inputs, the result; then the flops, and the elements moved, at this size.
EXPECTED = {
    "axpy": (lambda x, y: y + x / 2, 24, 36),
    "scal": (lambda x: -x, 12, 24),
    "dot": (lambda x, y: sum(x * y), 24, 24),
    "copy": (lambda x, y: x, None, 24),
    "gemv": (lambda a, x, y: (a * x).sum(axis=1), 288, 168),
    "gemm": (lambda a, b, c: np.einsum("ik,kj", a, b), 3456, 432),
    "gemm_mnk": (lambda a, b, c: np.einsum("ik,kj", a, b), 48, 26),
    "cholesky": (lambda a: a, 650, 288),
    "fft": (transform, 60 * np.log2(12), 48),
    "sort": (lambda x: sorted(x), None, 24),
    "stencil": (jacobi, 400, 288),
}


def need_a_device():
    try:
        Cuda.find()
    except CalibrationError as error:
        pytest.skip(f"no CUDA device: {error}")


@pytest.fixture(params=["numpy", "stand-in", pytest.param("device", marks=pytest.mark.gpu)])
def xp(request):
    if request.param == "numpy":
        return np
    need_a_device() if request.param == "device" else request.getfixturevalue("gpu")
    import cupy

    return cupy


def host(array):
    return array.get() if hasattr(array, "get") else np.array(array)


def prepared(found, xp, dtype):
    point = Point(None, (("m", 2), ("n", 3), ("k", 4))) if found.traits.params else Point(N)
    provided = {"xp": xp, "dtype": dtype, "itemsize": np.dtype(dtype).itemsize}
    if xp is not np:
        found = found.versions.get("cuda", found)
    return *found.prepare(point, provided), lambda amount: amount and call_at(amount, point, provided)


def test_every_array_kernel_has_a_known_answer():
    assert {found.traits.symbol for found in kernels.ALL if found.traits.dtypes} == set(EXPECTED)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXPECTED)
def test_result_flops_and_bytes(name, dtype, xp):
    (found,), (reference, flops, elements) = kernels.named(name), EXPECTED[name]
    function, args, amount = prepared(found, xp, dtype)
    expected = reference(*map(host, args))
    returned = function(*args)
    result = host(args[-1] if returned is None else returned)
    assert result.real.dtype == dtype
    if name == "cholesky":
        assert not np.triu(result, 1).any()
        result = result @ result.T
    np.testing.assert_allclose(result, expected, rtol=200 * np.finfo(dtype).eps)
    assert amount(found.flops) == pytest.approx(flops)
    assert amount(found.moved_bytes) == elements * np.dtype(dtype).itemsize
    assert amount(found.memory) >= sum(arg.nbytes for arg in args)


@pytest.mark.parametrize("name", EXPECTED)
def test_inputs_stay_sane_however_often_a_kernel_is_repeated(name):
    function, args, _ = prepared(kernels.named(name)[0], np, np.float32)
    for _ in range(2000):
        function(*args)
    assert all(((abs(arg) > 1e-10) & (abs(arg) < 1e10)).all() for arg in args)


def test_the_copies_arrive(xp):
    copies = [found for found in kernels.named("transfers") if ("cpu" in found.traits.devices) == (xp is np)]
    assert len(copies) == (1 if xp is np else 5)
    for found in copies:
        function, (source, target), _ = prepared(found, xp, np.uint8)
        source.fill(7)
        function(source, target)
        assert host(target).tolist() == [7] * N


@pytest.mark.gpu
@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "gemm_mnk"] + ["h2d", "d2h", "d2d"])
def test_timing_on_a_device(name):
    need_a_device()
    small, large = (64, 4096) if name in ("gemv", "gemm", "cholesky", "stencil") else (1024, 2**25)
    for found in calibrate(name, [small, large], arch="cuda0", budget=0.3, save=False).series:
        assert 3e-7 < found.times[0] < found.times[1] / 3
        assert found.device["uuid"].startswith("GPU-")
        assert not any("did not compile" in warning or "not on the current" in warning for warning in found.warnings)
        # No memory moves 20 TB a second: that would be a launch, timed without its work.
        assert found.entries[1].moved_bytes / found.times[1] < 20e12


@pytest.mark.gpu
def test_a_kernel_that_synchronises_on_a_device():
    need_a_device()
    work = kernel(lambda x: float(x.sum()), setup=lambda n, xp: xp.ones(n))
    assert "synchronises" in " ".join(calibrate(work, [1000], arch="cuda0", budget=1)["cuda0"].warnings)


@pytest.mark.gpu
def test_work_on_another_stream_of_a_device():
    need_a_device()
    import cupy

    other = cupy.cuda.Stream(non_blocking=True)

    @kernel(setup=lambda n, xp: (xp.ones(1), xp.ones(n)), mutates=False)
    def work(small, large):
        small += 1
        with other:
            large += 1

    found = calibrate(work, [2**27], arch="cuda0", budget=1)["cuda0"]
    assert (16 * 2**27 / found.times[0] < 20e12, "not on the current" in " ".join(found.warnings)) == (True, True)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
@pytest.mark.parametrize("name", ["axpy", "dot", "stencil", "gemm"])
def test_a_device_agrees_with_the_cpu(name, dtype):
    need_a_device()
    history = calibrate(name, [77], arch=["cpu", "cuda0"], dtype=dtype, check=True, budget=0.1, save=False)
    assert "results-agree" in {note.kind for note in history.warnings}


@pytest.mark.gpu
def test_a_graph_on_a_device():
    need_a_device()
    found = calibrate("axpy", [1024, 2**25], arch="cuda0", graph=True, budget=1)["cuda0"]
    assert (3e-7 < found.times[0] < found.times[1] / 3, found.variant["launch"]) == (True, "graph")
    assert found.peaks.bandwidth < 20e12


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cuda_context", "cublas_init", "cublas_shutdown"])
def test_start_up_costs_on_a_device(name):
    need_a_device()
    (entry,) = calibrate(name, arch="cuda0", budget=0.01)["cuda0"].entries
    assert (entry.size, entry.time > 0) == (None, True)
