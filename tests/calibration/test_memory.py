"""Memory, from measuring it to the answer. The amounts are real; no test depends on a time."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.sampling.search.steps import Step, can_afford
from support import Clock, measure, need

KERNELS = """
import ctypes, os, signal, numpy as np
from perfmodels.calibration import kernel

@kernel(setup=lambda n: np.ones(n))
def arrays(x):
    return (x + x).sum()

def objects(n):
    return [float(i) for i in range(n)]

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p

def in_c(n):
    block = ctypes.c_void_p(libc.malloc(8 * n))
    ctypes.memset(block, 1, 8 * n)
    libc.free(block)

kept = None

def scratch(n):
    global kept
    if kept is None or len(kept) < n:
        kept = None
        kept = np.ones(n)
    kept[:n] += 1

def hold(n):
    import time
    block = np.ones(n)
    time.sleep(0.5)

def in_children(n):
    import multiprocessing
    children = [multiprocessing.get_context("fork").Process(target=hold, args=(n,)) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()

def in_cycles(n):
    nodes = [[float(i)] for i in range(n)]
    for node in nodes:
        node.append(nodes)

def greedy(n):
    if n > 5000:
        os.kill(os.getpid(), signal.SIGKILL)
"""


def memory_of(cli, name, sizes, *flags, code=0):
    Path("k.py").write_text(KERNELS)
    result = cli("calibrate", f"k.py:{name}", "--sizes", sizes, "--budget", "0.1", *flags, code=code)
    return perfmodels.load(name, metric="memory")["cpu"], result


@pytest.mark.parametrize(("name", "inputs", "call"), [("arrays", 8, 8), ("objects", 0, 40), ("in_c", 0, 8)])
def test_every_allocator_counts_and_the_inputs_are_kept_apart(cli, name, inputs, call):
    found, _ = memory_of(cli, name, "1M,2M", "--metric", "time", "--metric", "memory")
    assert found.times / found.sizes == pytest.approx([inputs + call] * 2, rel=0.08)
    assert found.entries.column("data_bytes") / found.sizes == pytest.approx([inputs] * 2, abs=0.5)


def test_a_buffer_that_is_kept_between_calls_counts(cli):
    found, _ = memory_of(cli, "scratch", "1M,2M,4M")
    assert found.times / found.sizes == pytest.approx([8] * 3, rel=0.08)


def test_the_garbage_of_earlier_sizes_hides_nothing(cli):
    found, _ = memory_of(cli, "in_cycles", "2k..64k:+2k")
    # A node is a list with room for eight items, a float and a pointer. Pages that garbage has left may add to that.
    assert all(140 < each < 400 for each in (found.times / found.sizes)[-10:])


def test_all_the_kernels_processes_count_together(cli):
    found, _ = memory_of(cli, "in_children", "10M", "--metric", "memory")
    assert found.times[0] == pytest.approx(2 * 8e7, rel=0.08)


def test_all_of_a_programs_processes_count_together(cli):
    holding = f"{sys.executable} -S -c 'import time; a = b\"x\" * {{size}}; time.sleep(1)'"
    command = f"for i in 1 2 3; do {holding} & done; wait"
    cli("calibrate", "--command", command, "--shell", "--sizes", "80M", "--metric", "memory", "--as", "k")
    assert perfmodels.load("k", metric="memory")["cpu"].times[0] == pytest.approx(3 * 8e7, rel=0.1)


def test_it_comes_by_default_and_only_those_who_ask_see_it(cli):
    found, result = memory_of(cli, "arrays", "1000,10k")
    assert found.times == pytest.approx([16_000, 160_000], abs=4096)
    assert [series.metric for series in perfmodels.load("arrays").series] == ["time"]
    assert (len(perfmodels.load("arrays").runs), "memory" in result.stdout) == (1, True)
    assert len(json.loads(cli("display", "arrays", "--format", "json").stdout)["architectures"]) == 1
    assert cli("export", "arrays", "--to", "csv").stdout.count("\n") == 3
    assert ",memory," in cli("export", "arrays", "--to", "csv", "--metric", "memory").stdout
    cli("report", "-o", "page.html")
    assert "memory against size" in Path("page.html").read_text()


def test_a_smaller_size_after_a_larger_one_is_the_same_within_this_process():
    # In a new interpreter, since the heap that earlier tests leave behind moves a reading by a megabyte.
    script = """
import numpy as np
from perfmodels.calibration import calibrate
history = calibrate(lambda n: np.ones(n).sum(), [10**6, 8 * 10**6], metric="memory", budget=0.3, save=False)
for entry in history["cpu"].entries:
    print(*entry.raw["time"] / entry.size)
"""
    lines = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert len(lines) == 2
    for line in lines:
        assert np.array(line.split(), dtype=float) == pytest.approx(8, rel=0.08)


def test_a_program_has_its_own_size_and_not_the_workers(cli):
    need(shutil.which("cc"), "cc")
    source = "#include <stdlib.h>\n#include <string.h>\n"
    source += "int main(int c, char **v) { long n = atol(v[1]); memset(malloc(n), 1, n); }"
    Path("fill.c").write_text(source)
    subprocess.run(["cc", "-O0", "fill.c", "-o", "fill"], check=True)
    cli("calibrate", "--command", "./fill {size}", "--sizes", "4M,64M", "--budget", "0.1", "--metric", "memory")
    assert perfmodels.load("fill", metric="memory")["cpu"].times == pytest.approx([5e6, 65e6], abs=1.5e6)


@pytest.mark.parametrize("flags", [[], ["--metric", "memory"]])
def test_a_kill_is_named_and_the_smaller_sizes_are_kept(cli, flags):
    found, result = memory_of(cli, "greedy", "10,100,10k", *flags, code=1)
    assert (found.sizes.tolist(), "running out of memory" in result.stderr) == ([10, 100], True)


def test_a_killed_program_is_named_too(cli):
    command = f"{sys.executable} -c 'import os; os.kill(os.getpid(), 9)'"
    assert "running out of memory" in cli("calibrate", "--command", command, code=1).stderr


def test_a_long_call_gives_its_time_and_its_memory_together(monkeypatch):
    monkeypatch.setattr("perfmodels.calibration.execution.local.has_loaded_a_compiler", lambda: False)
    clock, calls = Clock(), []
    work = kernel(lambda n: calls.append(n) or clock.sleep(n / 1000))
    (history,) = measure(work, clock, sizes=[1, 10, 100, 5000], metric=()).histories()
    (memory,) = history.other_metrics
    assert (memory.sizes.tolist(), history["cpu"].times[-1]) == ([1, 10, 100, 5000], pytest.approx(5))
    assert calls.count(5000) == 1


def test_the_search_stops_before_the_memory_would_run_out():
    steps = [Step(2**k, 1e-9, 1e-9, 0.01 * 4.0 ** (k - 8)) for k in range(4, 9)]
    assert [can_afford(steps, size, 1) for size in (1024, 2048)] == [True, False]


@pytest.mark.parametrize("work", [lambda x, xp: xp.zeros(2 * x.size), lambda x: x * 2 + x])
def test_on_a_device_it_is_the_devices(opencl, work):
    temporary = kernel(work, setup=lambda n, xp: xp.ones(n), devices="opencl")
    history = calibrate(temporary, [10_000], arch="opencl0", metric="memory", budget=0.05, save=False)
    assert (history.series[0].times.tolist(), history.series[0].entries[0].data_bytes) == ([240_000], 80_000)


@pytest.mark.parametrize(("factor", "code"), [(1, 0), (1.2, 3)])
def test_the_gate(cli, factor, code):
    for name, scale in (("old", 1), ("new", factor)):
        Path(f"{name}.py").write_text(f"def f(n):\n    return b'x' * int(n * {scale})")
    flags = ["--metric", "memory", "--fail-above", "10%", "--sizes", "1000,8M,16M", "--budget", "3"]
    assert "larger by more than 10%" in cli("compare", "--measure", "old.py:f", "new.py:f", *flags, code=code).stdout


WITHOUT_PROC = """
from pathlib import Path
from perfmodels.calibration.devices import gauges
gauges._CLEAR_REFS = Path("/proc/absent/clear_refs")
"""


def test_a_system_that_cannot_reset_the_peak_gives_the_same_figures(cli):
    Path("bench.py").write_text(WITHOUT_PROC + KERNELS)
    cli("calibrate", "bench.py:arrays", "--sizes", "2M,4M,8M", "--metric", "memory")
    series = perfmodels.load("arrays", metric="memory")["cpu"]
    assert series.times == pytest.approx(16 * series.sizes, rel=0.1)
