import asyncio
import json
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.calibration import Recorder
from perfmodels.calibration.recording import statistics as call_statistics
from support import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def recorder(clock):
    with Recorder(clock=clock, save_every=None) as one:
        yield one


def profile(cli):
    return json.loads(cli("display", "--profile", "--format", "json").stdout)


def counts(symbol, **options):
    return {entry.size: entry.samples for entry in perfmodels.load(symbol, **options)["cpu"].entries}


def test_blocks_and_decorators_feed_a_model(recorder, clock):
    @recorder.timed("solve", size=lambda a, scale=1: len(a) * scale)
    def solve(a, scale=1):
        """Solves."""
        clock.sleep(1e-6 * (len(a) * scale) ** 2)
        return "solved"

    for n in (10, 20, 40, 80):
        assert solve([0] * (n // 2), scale=2) == "solved"
        with recorder.timed("solve", size=np.int64(n)):
            clock.sleep(1e-6 * n**2)
    assert recorder.save()
    assert counts("solve") == {10: 2, 20: 2, 40: 2, 80: 2}
    assert perfmodels.load("solve")["cpu"].fit().predict(30) == pytest.approx(9e-4, rel=1e-3)
    assert (solve.__name__, solve.__doc__) == ("solve", "Solves.")


def test_regions_nest_and_a_call_that_raises_is_no_sample(recorder, clock, cli):
    with recorder.timed("step"):
        clock.sleep(1)
        for _ in range(3):
            with recorder.timed("relax", size=5):
                clock.sleep(2)
        with pytest.raises(KeyError), recorder.timed("relax", size=5):
            {}[clock.sleep(1)]
    clock.sleep(2)
    recorder.save()
    shown = profile(cli)
    assert [(t["name"], t["group"], t["calls"], t["total"]) for t in shown["timers"]] == [
        ("step", "regions", 1, 8),
        ("relax", "CPU kernels", 3, 6),
    ]
    assert [shown[key] for key in ("total", "in_kernels", "outside_kernels", "calls")] == [10, 6, 4, 3]


def test_tasks_do_not_enclose_each_other(recorder, clock, cli):
    @recorder.timed("fetch", size=lambda n: n)
    async def fetch(n):
        await asyncio.sleep(0)
        clock.sleep(1)

    async def both():
        await asyncio.gather(fetch(1), fetch(2))

    asyncio.run(both())
    recorder.save()
    assert perfmodels.load("fetch")["cpu"].times.tolist() == [1, 2]
    assert (profile(cli)["timers"][0]["kind"], profile(cli)["outside_kernels"]) == ("kernel", None)


def test_recursion_counts_once(recorder, clock, cli):
    @recorder.timed("walk", size=lambda depth: depth)
    def walk(depth):
        clock.sleep(1)
        return depth > 1 and walk(depth - 1)

    walk(3)
    recorder.save()
    assert perfmodels.load("walk")["cpu"].times.tolist() == [1, 2, 3]
    assert [profile(cli)[key] for key in ("total", "in_kernels", "calls")] == [3, 3, 3]


def test_a_hidden_coroutine_a_changing_size_and_a_reused_block(recorder, clock):
    async def slow():
        clock.sleep(5)

    asyncio.run(recorder.timed("hidden")(lambda: slow())())
    size, block = np.array(1), recorder.timed("reused")
    for _ in range(2):
        with recorder.timed("k", size=size):
            size += 100
    with pytest.warns(perfmodels.PerfModelWarning, match="while it was open"), block, block:
        pass
    with block:
        clock.sleep(1)
    recorder.save()
    assert [perfmodels.load(name)["cpu"].entries[0].mean for name in ("hidden", "reused")] == [5, 1]
    assert counts("k") == {1: 1, 101: 1}


def test_threads_lose_nothing_while_it_saves(cli):
    def work():
        for index in range(10_000):
            with recorder.timed("k", size=index % 4 + 1):
                pass

    with Recorder(save_every=0.01) as recorder:
        threads = [threading.Thread(target=work, name=f"worker {k}") for k in range(4)]
        for action in (threading.Thread.start, threading.Thread.join):
            list(map(action, threads))
    assert counts("k") == dict.fromkeys([1, 2, 3, 4], 10_000)
    assert {load["name"]: load["calls"] for load in profile(cli)["workers"]} == {
        f"worker {k}": 10_000 for k in range(4)
    }


def test_many_sizes_are_binned_without_bias():
    book, sizes = call_statistics.CallStatistics(), np.random.default_rng(0).permutation(np.arange(1.0, 300_001))
    for batch in np.split(sizes, [100, *range(4096, len(sizes), 4096)]):
        book.add(np.zeros(len(batch), int), batch, 1e-15 * batch**3, batch)
    entries = book.entries({0})[0]
    assert len(entries) < 300
    assert sum(entry.samples for entry in entries) == len(sizes)
    assert sum(entry.samples * entry.mean for entry in entries) == pytest.approx(1e-15 * (sizes**3).sum())
    assert [entry.time for entry in entries] == pytest.approx([1e-15 * entry.size**3 for entry in entries], rel=2e-3)
    assert max(len(entry.raw) for entry in entries) < 2 * call_statistics.MOST_SAMPLES


def test_the_median_is_of_the_whole_run():
    book = call_statistics.CallStatistics()
    for times in np.split(np.linspace(1, 3, 200_000), 50):
        book.add(np.zeros(len(times), int), np.ones(len(times)), times, times)
    (entry,) = book.entries({0})[0]
    assert (entry.time, entry.stddev) == (pytest.approx(2, abs=0.4), pytest.approx(3**-0.5, rel=1e-3))


def test_nothing_breaks_the_program(tmp_path, capsys):
    Path("file").touch()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        recorder = Recorder("file/store")
        for size in (1, -1, "big", [1], float("nan"), 10**400):
            with recorder.timed("k", size=size):
                pass
        assert recorder.timed("k", size=lambda: 1 / 0)(lambda: "ran")() == "ran"
        assert not recorder.save()
    told = capsys.readouterr().err
    assert [words for words in ("no number", "ZeroDivisionError", "cannot be written") if words not in told] == []
    Path("file").unlink()
    recorder.close()
    assert counts("k", store="file/store") == {1: 1}


def test_a_programmers_mistakes_show_at_once(recorder):
    for arguments in ({"symbol": print}, {"symbol": []}, {"symbol": "k", "arch": "gpu"}):
        with pytest.raises(perfmodels.DataError):
            recorder.timed(**arguments)
    with pytest.raises(perfmodels.DataError, match="generator"):
        recorder.timed("k")(lambda: (yield))


def test_recordings_pool_under_one_label(store):
    for label, arch in ((None, "cpu"), (None, "cpu"), ("new", "cpu")):
        with Recorder(label=label) as recorder:
            for name in (arch, "cpu:2"):
                with recorder.timed("k", size=1, arch=name):
                    recorder.save()
    assert (counts("k"), counts("k", revision="previous")) == ({1: 1}, {1: 2})
    assert len(list(store.rglob("*.json"))) == 3


def test_a_gpu_is_timed_by_events_and_not_waited_for(gpu):
    gpu.state.gpus.append(gpu.Gpu(warm=True))
    import cupy

    with Recorder(clock=gpu.clock) as recorder, cupy.cuda.Device(1):
        for n in [1, 2] * 20:
            with recorder.timed("k", size=n, arch="cuda"):
                gpu.launch(n * 1e-3)
        assert gpu.clock() < 0.01
    one = perfmodels.load("k")["cuda1"]
    assert (one.samples, one.device["name"]) == (40, "Stand-in GPU")
    assert one.times == pytest.approx([2e-3, 4e-3], rel=0.01)


def test_a_graph_that_is_being_captured_on_another_stream_is_not_spoilt(gpu):
    with Recorder(clock=gpu.clock) as recorder:
        gpu.state.capturing_elsewhere = True
        for _ in range(3):
            with recorder.timed("k", size=1, arch="cuda"):
                gpu.launch(1e-3)
    assert (gpu.state.capture_spoilt, gpu.state.capture_mode) == (False, gpu.GLOBAL)
    assert perfmodels.load("k")["cuda0"].samples == 3


def test_without_a_gpu_the_block_still_runs(recorder, no_gpu):
    ran = []
    with pytest.warns(perfmodels.PerfModelWarning, match="not timed"), recorder.timed("k", arch="cuda0"):
        ran.append(True)
    assert ran


@pytest.mark.gpu
def test_on_a_real_device():
    cupy = pytest.importorskip("cupy")
    if not cupy.cuda.is_available():
        pytest.skip("there is no CUDA device")
    with Recorder() as recorder:
        for n in [2**22, 2**26] * 10:
            x = cupy.ones(n)
            with recorder.timed("scale", size=n, arch="cuda"):
                x *= 2
    small, large = perfmodels.load("scale")["cuda0"].entries
    assert (small.samples, large.samples, large.time > 2 * small.time) == (10, 10, True)


PROGRAM = """
import concurrent.futures, multiprocessing, os, signal, sys, threading, time
from perfmodels.calibration import Recorder

recorder = Recorder(save_every=float(sys.argv[2]))

@recorder.timed("k", size=lambda n: n)
def work(n):
    pass

def in_thread(n):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(work, n).result()

if __name__ == "__main__":
    work(1)
    if sys.argv[1] == "kill":
        while not os.path.isdir("store") or not [f for _, _, files in os.walk("store") for f in files if f[0] != "."]:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)
    elif sys.argv[1] in ("exit", "_exit"):
        with recorder.timed("k", size=3):
            child = os.fork()
        work(2)
        os.waitpid(child, 0) if child else getattr(os if sys.argv[1] == "_exit" else sys, sys.argv[1])(0)
    elif sys.argv[1] == "blocked":
        if child := os.fork():
            sys.exit(os.waitpid(child, 0)[1] != signal.SIGTERM)
        work(2)
        signal.alarm(60)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()  # to that thread, so this one sleeps on
        threading.Event().wait()
    else:
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            pool.map(in_thread, [2] * 10, chunksize=1)
        raise SystemExit
"""


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("exit", {1: 1, 2: 2, 3: 1}),
        ("_exit", {1: 1, 2: 2, 3: 1}),
        ("fork", {1: 1, 2: 10}),
        ("spawn", {1: 1, 2: 10}),
        ("blocked", {1: 1, 2: 1}),
        ("kill", {1: 1}),
    ],
)
def test_children_neither_lose_nor_repeat_samples(ending, expected, cli):
    Path("program.py").write_text(PROGRAM)
    done = subprocess.run([sys.executable, "program.py", ending, "0.05" if ending == "kill" else "30"], timeout=100)
    assert (done.returncode, counts("k")) == (-signal.SIGKILL if ending == "kill" else 0, expected)
    assert profile(cli)["calls"] == sum(expected.values())


def test_calls_close_in_time_share_a_round(recorder, clock):
    for _ in range(320):
        with recorder.timed("solve", size=1):
            clock.sleep(0.01)
    recorder.save()
    (entry,) = perfmodels.load("solve")["cpu"].entries
    assert sorted(set(entry.raw["round"])) == list(range(32))
