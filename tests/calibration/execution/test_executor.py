"""What happens around a kernel's calls in one process, on a fake clock."""

import array
import collections
import contextlib
import ctypes
import dataclasses
import functools
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import perfmodels
from perfmodels import CalibrationError, DataError, PerfModelWarning
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.devices import cpu, libraries, machine
from perfmodels.calibration.devices.counters import Counters
from perfmodels.calibration.devices.target import Target
from perfmodels.calibration.execution import trial
from perfmodels.calibration.execution.local import LocalExecutor
from perfmodels.calibration.execution.room import Room
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.plan.sources import GivenKernel
from perfmodels.store.folder import Store
from support import Clock, measure, only_series


@pytest.fixture
def clock():
    return Clock()


def test_setup_and_the_first_call_are_not_timed_and_short_calls_are_batched(clock):
    setups, calls = [], collections.Counter()

    def setup(n):
        setups.append(n)
        clock.sleep(0.05)
        return n

    @kernel(setup=setup)
    def work(n):
        clock.sleep(1e-6 * n if calls[n] else 0.01)
        calls[n] += 1

    found = only_series(measure(work, clock, sizes=[1, 10, 1000]))
    assert found.times == pytest.approx([1e-6, 1e-5, 1e-3])
    assert sorted(setups) == [1, 10, 1000]
    assert calls[1] > 400 * found.entries[0].samples


@dataclasses.dataclass(slots=True)
class Slotted:
    items: list


def last(node):
    return last(node.items[0]) if node.items[0] else node


class Box:
    def __init__(self):
        self.items = [3, 1, 2]


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: np.array([3.0, np.nan, 1]), np.ndarray.sort),
        (lambda: np.asfortranarray([[3, 1], [2, 0]]), np.ndarray.sort),
        (lambda: [3, 1, 2], list.sort),
        (lambda: [3, 1, 2], list.pop),
        (lambda: [[3, 1], [2]], lambda x: x[0].sort()),
        (lambda: {"a": np.array([2, 1])}, lambda x: x["a"].sort()),
        (lambda: {1: 2}, dict.clear),
        (lambda: {1, 2}, set.pop),
        (lambda: collections.deque([1, 2]), collections.deque.popleft),
        (lambda: bytearray(b"ba"), bytearray.reverse),
        (lambda: array.array("d", [1, 2]), array.array.reverse),
        (Box, lambda x: x.items.sort()),
        (lambda: Slotted([3, 1, 2]), lambda x: x.items.sort()),
        (lambda: Slotted([1]), lambda x: setattr(x, "items", None)),
        (lambda: functools.reduce(lambda rest, _: Slotted([rest]), range(20), None), lambda x: last(x).items.append(1)),
        (lambda: np.array([np.array([2, 1]), None], dtype=object), lambda x: x[0].sort()),
    ],
)
def test_a_kernel_that_changes_its_input_gets_it_back_for_every_call(clock, make, change):
    seen, setups = [], []

    @kernel(setup=lambda n: (setups.append(n) or make(),))
    def work(x):
        seen.append(repr(getattr(x, "__dict__", x)))
        change(x)
        clock.sleep(1e-4)

    assert only_series(measure(work, clock, sizes=[3])).times == pytest.approx([1e-4])
    assert len(seen) > 50
    assert (len(set(seen)), setups) == (1, [3])


def test_an_input_that_changes_only_in_a_later_call_is_noticed(clock):
    calls, lengths = collections.Counter(), []

    @kernel(setup=lambda n: [0])
    def work(x):
        calls["all"] += 1
        lengths.append(len(x))
        if calls["all"] > 1:
            x.append(0)
        clock.sleep(1e-4)

    measure(work, clock, sizes=[3])
    assert set(lengths[-50:]) == {1}


@pytest.mark.parametrize(("make", "mutates"), [(lambda: iter([1, 2]), None), (lambda: [1, 2], True)])
def test_what_cannot_be_put_back_is_set_up_again_outside_the_timer(clock, make, mutates):
    inputs = []

    @kernel(setup=lambda n: clock.sleep(1e-3) or make(), mutates=mutates)
    def work(x):
        inputs.append(x)
        clock.sleep(1e-4 * len(list(x)))

    assert only_series(measure(work, clock, sizes=[2])).times == pytest.approx([2e-4])
    assert len({id(x) for x in inputs}) == len(inputs)


def test_changes_through_a_bound_method_or_to_a_ctypes_array_are_noticed(clock):
    seen = set()

    @kernel(setup=lambda n: ([1, 2].pop, (ctypes.c_int * 1)(5)))
    def work(pop, cell):
        seen.add((pop(), cell[0]))
        cell[0] += 1
        clock.sleep(1e-3)

    assert (measure(work, clock, sizes=[1]).failures, seen) == ([], {(2, 5)})


def test_a_decorator_above_the_kernel_keeps_its_setup():
    seen = set()
    inner = kernel(lambda x: seen.add(x), setup=lambda n: -n)
    calibrate(functools.wraps(inner)(lambda *args: inner(*args)), [3], budget=0.01)
    assert seen == {-3}


def test_the_size_goes_to_the_argument_that_needs_it_and_defaults_stand():
    seen = set()

    def work(algorithm, repeats=3, *, n, dtype=np.int8):
        seen.add((algorithm, repeats, n, dtype))

    calibrate(functools.partial(work, algorithm="a"), [7], budget=0.01)
    assert seen == {("a", 3, 7, np.int8)}


def test_a_lazy_result_is_pointed_out():
    assert "returns an iterator" in calibrate(lambda n: map(abs, range(n)), [9], budget=0.01)["cpu"].warnings[0]
    with pytest.raises(CalibrationError, match="none of its work"):
        calibrate(lambda n: coroutine(n), [9])


@pytest.mark.parametrize(
    "option", [{"implementation": 2}, {"smallest": 0}, {"dtypes": "real"}, {"flops": 2}, {"set_up": id}]
)
def test_a_bad_option_is_refused_where_it_is_declared(option):
    with pytest.raises(DataError):
        kernel(abs, **option)


@pytest.mark.parametrize("change", [{"label": "after"}, {"params": {"k": [2]}}])
def test_what_is_unlike_is_not_appended(change):
    calibrate(lambda n, k=1: 0, [1], budget=0.01, label="before")
    with pytest.warns(PerfModelWarning, match="new revision instead"):
        assert len(calibrate(lambda n, k=1: 0, [1], budget=0.01, append=True, **change)["cpu"].runs) == 1


def test_a_failure_that_ends_the_search_for_sizes_shows_its_traceback():
    with pytest.warns(PerfModelWarning, match=r"(?s)IndexError.*test_executor\.py"):
        assert calibrate(lambda n: range(100)[n], budget=2)["cpu"].sizes.max() < 100


def test_one_large_value_does_not_hide_a_difference_from_the_check():
    with pytest.raises(CalibrationError, match=r"result\[1\]"):
        calibrate([kernel(lambda n, v=v: [1e12, v], implementation=str(v)) for v in (1.0, 50.0)], [1], check=True)


def test_the_detection_can_be_turned_off(clock):
    state = []
    measure(kernel(lambda x: x.append(clock.sleep(1e-3)), setup=lambda n: state, mutates=False), clock, sizes=[1])
    assert len(state) > 9


def test_the_bytes_of_the_buffers_and_of_the_transfers_differ(clock):
    @kernel(setup=lambda n: (np.ones(n), np.ones((n, 2), np.float32), 3.0), moved_bytes=lambda n: 99)
    def work(x, y, scalar):
        y += 1
        clock.sleep(1e-3)
        return x[:2] * scalar

    (entry,) = only_series(measure(work, clock, sizes=[10])).entries
    assert (entry.data_bytes, entry.bytes_in, entry.bytes_out, entry.moved_bytes, entry.flops) == (
        160,
        160,
        96,
        99,
        None,
    )
    assert entry.extra["buffers"][1] == {"shape": [10, 2], "itemsize": 4, "order": "C"}


def test_a_cold_cache_is_flushed_before_each_call_and_recorded(clock, monkeypatch):
    events = []
    monkeypatch.setattr(cpu.Cpu, "flush_cache", lambda _: events.append(clock.sleep(1e-3) or "flush"))
    runner = measure(kernel(lambda n: events.append(clock.sleep(1e-5) or "call")), clock, sizes=[1], cache="cold")
    found = only_series(runner)
    assert events[1:] == ["flush", "call"] * (len(events) // 2)
    assert (found.times[0], found.variant) == (pytest.approx(1e-5), {"cache": "cold"})
    assert found.runs[0].settings["cache"] == "cold"


def blas_threads():
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.skipif(len(machine.allowed_cores()) < 2, reason="it needs two cores")
def test_the_threads_are_really_set_and_then_restored(clock):
    before, seen = blas_threads(), collections.defaultdict(set)

    def work(n, arch, threads=None):
        seen[arch, threads] |= blas_threads()
        clock.sleep(0.01)

    measure(kernel(work), clock, sizes=[1], archs=["cpu", "cpu:2"])
    measure(kernel(work), clock, sizes=[1], params={"threads": [1, 2]})
    assert seen == {("cpu", None): {1}, ("cpu:2", None): {2}, ("cpu", 1): {1}, ("cpu", 2): {2}}
    assert blas_threads() == before


def test_several_threads_are_offered_only_to_kernels_that_use_them(clock, monkeypatch):
    monkeypatch.setattr(machine, "default_threads", lambda: 2)
    for threaded, archs in [(False, ["cpu"]), (True, ["cpu", "cpu:2"])]:
        runner = measure(kernel(lambda n: clock.sleep(0.01), threaded=threaded), clock, sizes=[1], archs=[])
        assert list(runner.histories()[0]) == archs


def test_work_that_outlasts_the_call_is_waited_for(clock, monkeypatch):
    class Future:
        shape = nbytes = dtype = 0
        sharding = types.SimpleNamespace(device_set=())
        left = 2e-3

        def block_until_ready(self):
            clock.sleep(self.left)
            self.left = 0

    assert only_series(measure(kernel(lambda n: Future()), clock, sizes=[1])).times == pytest.approx([2e-3])

    queued = []

    def synchronize():
        clock.sleep(sum(queued))
        queued.clear()

    cuda = types.SimpleNamespace(is_available=bool, memory_stats=dict, synchronize=synchronize)
    cuda.memory_reserved = cuda.memory_allocated = int
    monkeypatch.setattr(libraries, "torch_on_cuda", lambda: types.SimpleNamespace(cuda=cuda))
    assert only_series(measure(kernel(lambda n: queued.append(1e-4)), clock, sizes=[1])).times == pytest.approx([1e-4])


def test_a_size_that_does_not_fit_is_refused_before_its_setup(clock, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 2**20)
    made = []
    work = kernel(lambda x: clock.sleep(1e-3), setup=made.append, memory=lambda n: 1024 * n)
    runner = measure(work, clock, sizes=[1, 4096])
    assert (made, runner.failures[0].reason) == ([1], "it needs 4 MiB of memory and 1 MiB is free")


def test_a_grid_of_parameters(clock):
    runner = measure(kernel(lambda m, n: clock.sleep(1e-5 * m * n)), clock, params={"m": "2..16", "n": [1, 3, 9]})
    found = only_series(runner)
    assert (len(found.entries), found.size_unit, found.entries[0].size) == (12, None, None)
    assert found.fit().predict(m=5, n=5) == pytest.approx(25e-5)


def test_ctrl_c_keeps_what_was_measured(clock, store):
    def work(n):
        clock.sleep(1e-3)
        if clock() > 0.05:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measure(kernel(work), clock, Store(store, pytest.fail), sizes=[1, 2, 3])
    found = perfmodels.load("work")["cpu"]
    assert (found.finished, found.sizes.tolist(), len(found.planned)) == (False, [1, 2, 3], 3)


def test_progress_is_saved_along_the_way(clock, store):
    stored = []
    work = kernel(lambda n: clock.sleep(0.3))
    measure(
        work,
        clock,
        Store(store, pytest.fail),
        lambda _: stored.append(len(list(store.glob("*/*/*")))),
        sizes=[1],
        budget=9,
    )
    assert (stored[0], stored[-1], perfmodels.load("<lambda>")["cpu"].finished) == (0, 1, True)


def test_calibrate_from_python(no_gpu):
    history = calibrate(lambda n: sum(range(n)), sizes=np.logspace(1, 3, 3), budget=0.1, symbol="sum", label="one")
    assert history["cpu"].sizes.tolist() == [10, 100, 1000]
    assert perfmodels.load("sum", revision="one")["cpu"].entries == history["cpu"].entries
    assert "No GPU" in calibrate("dot", "8,16", dtype=np.float32, budget=0.05, save=False).warnings[0]
    with pytest.raises(perfmodels.NotFoundError):
        perfmodels.load("dot")


def test_failures_warn_and_raise_only_when_nothing_is_left():
    def fussy(n):
        return 1 / (n - 2)

    with pytest.warns(PerfModelWarning, match=r"(?s)at size 2: ZeroDivisionError.*in fussy"):
        assert calibrate(fussy, [1, 2], budget=0.05)["cpu"].sizes.tolist() == [1]
    with pytest.raises(CalibrationError, match="ZeroDivisionError"):
        calibrate(fussy, [2], budget=0.05)


async def coroutine(n):
    pass


@pytest.mark.parametrize(
    ("what", "options", "words"),
    [
        (abs, {"sizes": [1, -2]}, r"sizes\[1\]"),
        (abs, {"sizes": [1.5]}, "whole number"),
        (abs, {"sizes": []}, "empty"),
        (abs, {"budget": 0}, "budget"),
        (abs, {"dtype": "float32"}, "argument named dtype"),
        (abs, {"label": "previous"}, "taken"),
        (abs, {"params": {"m": [1]}}, "no parameter 'm'"),
        (abs, {"arch": "tpu"}, "not an architecture"),
        (abs, {"workers": True}, "file.py:function"),
        (lambda: 0, {"sizes": [1]}, "takes no size"),
        (lambda m, n: 0, {}, "--param n="),
        (lambda m, n: 0, {"params": {"m": "1..999:+1", "n": "1..999:+1"}}, "limit"),
        (coroutine, {}, "none of its work"),
        ([lambda n: 0, lambda n: 1], {}, "Two kernels"),
        (5, {}, "must be a function"),
    ],
)
def test_mistakes_are_found_before_anything_runs(what, options, words):
    with pytest.raises(DataError, match=words):
        calibrate(what, **options)


def test_a_store_that_cannot_be_written_fails_before_measuring(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(perfmodels.PerfModelError, match="cannot be written"):
        calibrate(lambda n: pytest.fail("it ran"), [1], store=tmp_path / "file" / "store")


def test_the_check_gives_all_the_same_input_and_names_the_first_difference():
    def variant(name, function):
        return kernel(function, symbol="s", implementation=name, setup=lambda n: np.random.default_rng().random(n))

    in_place, returning = variant("a", lambda x: x.sort()), variant("b", lambda x: sorted(x))
    history = calibrate([in_place, returning], [8, 16], budget=0.05, check=True)
    assert ([found.variant_name for found in history.series], "agree" in history.warnings[0]) == (["a", "b"], True)
    with pytest.raises(CalibrationError, match=r"Nothing was timed.*\(c\).*\(a\) disagree at size 8: the result\[0\]"):
        calibrate([in_place, variant("c", lambda x: np.sort(x)[::-1])], [8, 16], check=True)


def test_energy_counters_wrap_around_and_absent_ones_say_why(clock, tmp_path):
    for zone, name in [("intel-rapl:0", "package-0"), ("intel-rapl-mmio:0", "package-0"), ("intel-rapl:0:0", "dram")]:
        (tmp_path / zone).mkdir()
        (tmp_path / zone / "name").write_text(name)
        (tmp_path / zone / "max_energy_range_uj").write_text("10000000")
    energy = tmp_path / "intel-rapl:0" / "energy_uj"
    energy.write_text("5000000")
    counters = Counters([Target("cpu")], clock, tmp_path)
    for microjoules in ("9000000", "1000000"):
        energy.write_text(microjoules)
        clock.sleep(2)
        counters.read(Target("cpu"), 2**20)
    found = counters.summary()
    assert found["package energy"] == {
        "unit": "J",
        "samples": 2,
        "minimum": 2,
        "mean": 3,
        "maximum": 4,
        "stddev": 2**0.5,
    }
    assert (found["package power"]["mean"], found["peak memory"]["maximum"]) == (1.5, 1)
    assert "energy_uj cannot be read" in found["DRAM energy"]["absent"]
    assert found["GPU power"] == {"absent": "no GPU was measured"}


def test_a_function_of_arrays_that_is_given_a_size_is_told_so():
    clock = Clock()
    flat = only_series(measure(kernel(lambda x: clock.sleep(1e-5)), clock, sizes=[1, 1000, 10**6], budget=0.1))
    assert "build them in a setup" in flat.warnings[0]
    (failure,) = measure(kernel(lambda x: x.sum()), clock, sizes=[1]).failures
    assert "build them in a setup" in str(failure)


def test_a_sample_keeps_only_its_own_wait_for_a_core(clock, monkeypatch):
    waited = [100.0]
    monkeypatch.setattr(trial, "waited_for_a_core", lambda: waited[0])

    def work(n):
        clock.sleep(1e-3)
        waited[0] += 2.5e-4

    job = make_plan([GivenKernel(kernel(work))], Options(archs=["cpu"], sizes=[1])).jobs[0]
    executor = LocalExecutor(job, clock)
    executor.start()
    with contextlib.closing(executor):
        visit = executor.visit(job.points[0])
    assert (visit.waits[0], visit.first_wait) == pytest.approx((2.5e-4, 2.5e-4))


UNDER_A_FORK_SERVER = """
import multiprocessing, time
from perfmodels.calibration.devices.cpu import processor_time

def spin(seconds):
    while time.process_time() < seconds:
        pass

if __name__ == "__main__":
    child = multiprocessing.get_context("forkserver").Process(target=spin, args=[0.5])
    child.start()
    own = time.process_time()
    child.join()
    assert processor_time() - own > 0.45
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what another process has waited for")
def test_the_cpu_clock_counts_the_children_of_a_fork_server():
    Path("pool.py").write_text(UNDER_A_FORK_SERVER)
    assert subprocess.run([sys.executable, "pool.py"]).returncode == 0


def test_an_array_that_is_only_written_does_not_travel_in(clock):
    @kernel(setup=lambda n: (np.ones(n), np.ones(3 * n)), access="r w")
    def spread(source, target):
        clock.sleep(1e-3)

    (entry,) = only_series(measure(spread, clock, sizes=[10])).entries
    assert (entry.data_bytes, entry.bytes_in, entry.bytes_out) == (320, 80, 240)


def test_other_inputs_are_dropped_before_half_of_the_memory_is_taken():
    device = types.SimpleNamespace(free_memory=lambda: 1000)
    room = Room(types.SimpleNamespace(target=Target("cpu")), device)
    device.free_memory = lambda: 700
    assert [room.is_short_of(needed) for needed in (100, 300, 950)] == [False, True, False]
