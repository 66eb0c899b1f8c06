"""The path that all accelerators share, on a real asynchronous device.

Times are only bounded from below, by work that cannot be quicker, or compared where they lie far apart.
"""

import gc
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from perfmodels import CalibrationError, PerfModelWarning, load
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.definition import Point
from perfmodels.calibration.definition.inputs import numpy_copy, numpy_dtype
from perfmodels.calibration.devices import events, opencl_objects
from perfmodels.calibration.kernels import ALL, named
from perfmodels.calibration.kernels.buffers import random
from perfmodels.calibration.kernels.multiply_adds import multiply_adds
from support import ROOT

pytestmark = pytest.mark.usefixtures("opencl")

# Each step waits for the one before, and no processor takes more than four in a nanosecond.
SPIN = """__kernel void spin(__global float* x, int steps) {
    float value = x[0];
    for (int i = 0; i < steps; i++) value = value * 0.5f + 1;
    x[0] = value;
}"""
STEPS, LEAST = 2_000_000, 5e-4


def spin(xp, x, steps, queue=None):
    return xp.program(SPIN).spin(queue or xp.queue, (1,), None, x.data, np.int32(steps))


def measured(function, sizes=(1,), budget=0.2):
    work = kernel(function, setup=lambda n, xp: (xp.ones(1, np.float32), n), devices="opencl")
    return calibrate(work, sizes, arch="opencl0", symbol="k", budget=budget, save=False)["opencl0"]


def kinds(series):
    return {warning.kind for warning in series.warnings}


def jacobi(grid, out):
    out[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
    return out


EXPECTED = {
    "axpy": (lambda x, y: y + x / 2, Point(1001)),
    "scal": (lambda x: -x, Point(1001)),
    "copy": (lambda x, y: x, Point(1001)),
    "dot": (np.dot, Point(9001)),
    "gemv": (lambda a, x, y: a @ x, Point(301)),
    "gemm": (lambda a, b, c: a @ b, Point(37)),
    "gemm_mnk": (lambda a, b, c: a @ b, Point(None, (("m", 5), ("n", 40), ("k", 19)))),
    "stencil": (jacobi, Point(133)),
}


def test_every_array_kernel_that_has_a_version_has_a_known_answer():
    assert {one.traits.symbol for one in ALL if "opencl" in one.versions and one.traits.dtypes} == set(EXPECTED)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-5), ("float16", 5e-4), ("bfloat16", 4e-3)]
)
def test_built_in_kernels_give_numpys_results(opencl, dtype, tolerance):
    for name, (reference, point) in EXPECTED.items():
        version = named(name)[0].versions["opencl"]
        function, args = version.prepare(point, {"xp": opencl.xp, "dtype": numpy_dtype(dtype).type})
        expected = reference(*(numpy_copy(arg).astype(float) for arg in args))
        returned = function(*args)
        found = numpy_copy(args[-1] if returned is None else returned)
        assert found.dtype.name == dtype
        np.testing.assert_allclose(found.astype(float), expected, rtol=tolerance, err_msg=name)


def test_the_copies_arrive(opencl):
    copies = [one.versions["opencl"] for one in named("transfers") if one.versions]
    assert len(copies) == 5
    for copy in copies:
        function, (source, target) = copy.prepare(Point(12), {"xp": opencl.xp})
        source.fill(7)
        function(source, target)
        assert numpy_copy(target).tolist() == [7] * 12


def test_the_kernel_for_peak_flops_keeps_its_values(opencl):
    function, args = multiply_adds.prepare(Point(64), {"xp": opencl.xp, "dtype": np.float32, "itemsize": 4})
    function(*args)
    assert numpy_copy(args[1]) == pytest.approx(np.full((64, 16), 0.5))


def test_the_work_is_timed_and_not_its_launch():
    found = measured(lambda x, n, xp: spin(xp, x, n), [STEPS, 20 * STEPS])
    assert (found.times > [LEAST, 20 * LEAST]).all()
    assert found.device["platform"]


def test_a_kernel_that_waits_for_its_queue_does_not_deadlock():
    found = measured(lambda x, n, xp: spin(xp, x, 10).wait(), budget=2)  # it has to show in several samples
    assert ("launch-included" in kinds(found), found.entries[0].launch) == (True, None)


def test_work_on_another_queue_is_waited_for_and_pointed_out():
    import pyopencl as cl

    def setup(n, xp):
        return xp.ones(1, np.float32), xp.ones(1, np.float32), cl.CommandQueue(xp.context)

    def work(x, y, other, xp):
        spin(xp, x, 1)
        spin(xp, y, 20 * STEPS, other)

    found = calibrate(kernel(work, setup=setup, devices="opencl"), [1], budget=0.2, save=False)["opencl0"]
    assert (found.times[0] > 20 * LEAST, "other-stream" in kinds(found)) == (True, True)


@pytest.mark.parametrize(("arch", "kind"), [("opencl0", "other-stream"), ("cpu", "uses-gpu")])
def test_work_on_a_queue_that_lives_for_one_call_is_waited_for(opencl, arch, kind):
    import pyopencl as cl

    xp, x = opencl.xp, opencl.xp.ones(1, np.float32)

    def work(n):
        spin(xp, x, n, cl.CommandQueue(xp.context))

    found = calibrate(work, [20 * STEPS], arch=arch, budget=0.2, save=False)[arch]
    assert (found.times[0] > 20 * LEAST, kind in kinds(found), type(xp.queue)) == (True, True, cl.CommandQueue)


def test_a_batch_that_fills_the_librarys_list_of_events_is_made_shorter(opencl, monkeypatch):
    monkeypatch.setattr(events, "_LEAST_PATIENCE", 0.3)  # so that no busy host looks like a kernel that waits
    x, y = opencl.xp.ones(100), opencl.xp.ones(100)

    def work(x, y):
        y += x
        y -= x

    stopwatch = opencl.stopwatch("device")
    stopwatch.warm_up(work, (x, y))
    while stopwatch.time(work, (x, y), 1) is None or not (stopwatch.launch or stopwatch.is_on_host):
        pass
    while stopwatch.time(work, (x, y), stopwatch.most_calls) is None:
        pass
    assert (stopwatch.most_calls, opencl.notes) == (4, [])


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_random_inputs_are_uniform_and_independent(opencl, dtype):
    x, y = (numpy_copy(array).astype(float) for array in random(opencl.xp, numpy_dtype(dtype).type, 10_000, 10_000))
    assert np.histogram(x, 10, (0, 1))[0] == pytest.approx([1000] * 10, abs=120)
    assert max(abs(np.corrcoef(x, other)[0, 1]) for other in (y, np.roll(x, 1))) < 0.04


HIDDEN = """
import functools, numpy as np

@functools.cache
def helper():
    import pyopencl as cl
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(1, np.float32))
    return {{"queue": cl.CommandQueue(context)}}, cl.Program(context, {source!r}).build().spin, buffer

def work(n):
    holder, compiled, buffer = helper()
    compiled(holder["queue"], (1,), None, buffer, np.int32(n))
"""


@pytest.mark.parametrize(("arch", "kind"), [("opencl0", "other-stream"), ("cpu", "uses-gpu")])
def test_a_queue_in_a_cached_helper_is_found(arch, kind):
    Path("hidden.py").write_text(HIDDEN.format(source=SPIN))
    found = calibrate("hidden.py:work", [10 * STEPS], arch=arch, budget=2, workers=True, save=False)[arch]
    assert (found.times[0] > 10 * LEAST, kind in kinds(found)) == (True, True)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_inputs_are_put_back(dtype):
    seen = set()

    @kernel(setup=lambda n, xp, dtype: xp.ones(n, dtype), devices="opencl")
    def clear(x):
        seen.add(float(numpy_copy(x)[0]))
        x.view(np.uint8).fill(0)

    calibrate(clear, [4], dtype=dtype, budget=0.05, save=False)
    assert seen == {1}


@pytest.mark.parametrize("seconds", [1e-3, 2e-2])
def test_work_on_the_host_is_not_lost(seconds):
    found = measured(lambda x, n, xp: (spin(xp, x, 1), time.sleep(seconds)), budget=2)
    assert found.times[0] > 0.7 * seconds
    assert kinds(found) & {"host-bound", "launch-included", "other-stream"}


def test_opencl_under_a_cpu_label_is_waited_for(opencl):
    work = kernel(lambda x: spin(opencl.xp, x, 20 * STEPS), setup=lambda n: opencl.xp.ones(1, np.float32), symbol="k")
    found = calibrate(work, [1], budget=0.1, save=False)["cpu"]
    assert (found.times[0] > 20 * LEAST, "uses-gpu" in kinds(found)) == (True, True)


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_a_kernel_written_for_numpy_gets_its_input_back(cache):
    seen = set()

    @kernel(setup=lambda n, xp: xp.ones((n, n)))
    def double(x):
        seen.add(x.get()[0, 0])
        x *= 2

    found = calibrate(double, [5], arch="opencl0", budget=0.1, cache=cache, save=False)["opencl0"]
    assert (seen, found.entries[0].data_bytes) == ({1}, 200)


def test_a_kernel_that_does_not_compile_gives_the_compilers_words():
    with pytest.raises(CalibrationError, match=r"it does not compile: .*undeclared identifier 'nope'"):
        measured(lambda x, n, xp: xp.program("__kernel void f() { nope = 1; }"))


def test_a_full_device_loses_only_that_size():
    work = kernel(lambda x: x.fill(1), setup=lambda n, xp: xp.empty(n, np.uint8), mutates=False, symbol="k")
    with pytest.warns(PerfModelWarning, match="out of memory: .*INVALID_BUFFER_SIZE"):
        history = calibrate(work, [100, 2**45], arch="opencl0", budget=0.1, save=False)
    assert history["opencl0"].sizes.tolist() == [100]


def test_what_xp_lacks_is_named():
    with pytest.raises(CalibrationError, match="on OpenCL, xp has no linalg"):
        measured(lambda x, n, xp: xp.linalg.norm(x))


def test_a_wrong_index_and_a_kernel_with_no_version(cli):
    assert "the devices are opencl0" in cli("calibrate", "axpy", "--arch", "opencl99", code=1).stderr
    assert "fft does not run on that --arch" in cli("calibrate", "fft", "--arch", "opencl:0", code=1).stderr


def test_no_driver_and_no_library(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    done = subprocess.run(["perfmodel-calibrate", "axpy", "--arch", "opencl0"], capture_output=True, text=True)
    assert (done.returncode, "no OpenCL driver is installed" in done.stderr) == (1, True)
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    assert "comes with the extra opencl" in cli("calibrate", "axpy", "--arch", "opencl0", code=1).stderr


def test_a_crash_in_the_device_keeps_the_other_sizes(cli, opencl):
    if not opencl.target.device["is_cpu"]:
        pytest.skip("a wild store may hang a GPU's driver")
    Path("wild.py").write_text(
        "import numpy as np\n"
        "SOURCE = '__kernel void f(int n) { if (n == 2) *(__global volatile int*)8 = 1; }'\n"
        "def work(n, xp):\n"
        "    xp.program(SOURCE).f(xp.queue, (1,), None, np.int32(n))\n"
    )
    result = cli("calibrate", "wild.py:work", "--arch", "opencl0", "--sizes", "1,2,3", "--budget", "0.1", code=1)
    assert ("size 2: the process crashed" in result.stderr, load("work")["opencl0"].sizes.tolist()) == (True, [1, 3])


def test_the_example_is_checked_against_the_cpu_and_exported_to_starpu(cli, opencl):
    path = shutil.copy(ROOT / "examples" / "opencl_kernel.py", ".")
    result = cli("calibrate", path, "--sizes", "100,1000", "--check", "--budget", "0.1")
    assert "The results agree" in result.stderr
    assert (
        ("opencl0 is a CPU" in result.stderr) == ("which is a CPU" in result.stdout) == opencl.target.device["is_cpu"]
    )
    cli("export", "square", "--to", "starpu", "-o", "sampling")
    assert load("square", store="sampling").architectures == ["cpu", "opencl0"]

    Path(path).write_text(Path(path).read_text().replace("x[i] * x[i]", "x[i] + x[i]"))
    assert "disagree at size 100" in cli("calibrate", path, "--sizes", "100", "--check", code=1).stderr


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_built_in_kernel_is_checked_against_the_cpu(dtype):
    arch = ["cpu", "opencl0"]
    history = calibrate("stencil", [20], arch=arch, dtype=dtype, check=True, budget=0.05, save=False)
    assert "results-agree" in {note.kind for note in history.warnings}


def test_start_up_costs(cli):
    result = cli("calibrate", "opencl_context", "opencl_build", "--budget", "0.01", "--format", "json")
    entries = [document["architectures"][0]["entries"] for document in json.loads(result.stdout)]
    assert [(entry["size"], entry["time"] > 0) for (entry,) in entries] == [(None, True)] * 2


def test_the_heap_is_not_searched_again_while_no_queue_is_made(monkeypatch):
    pytest.importorskip("pyopencl")
    gc.collect()
    opencl_objects.all_queues()
    monkeypatch.setattr(opencl_objects, "_search", lambda kind: pytest.fail("it searched"))
    with opencl_objects.queues_made():
        pass
    opencl_objects.all_queues()
