"""Sampling where a call spends its time. The ticks are real, so only shares far from the limits are asserted."""

import cProfile
import ctypes
import functools
import gc
import signal
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.execution import sampler as sampling
from perfmodels.calibration.execution.sampler import Sampler
from perfmodels.calibration.execution.stacks import split_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no timer signals")


def sampled(function, *earlier, sampler=None):
    """Each function's share of the last call."""
    sampler = sampler or Sampler()

    def root(call):
        return call()

    for call in (int, *earlier, function):
        with sampler.sampling(root.__code__) as found:
            root(call)
    split, shares = split_of(found), {}
    for path, spent in split.spent.items():
        for one in path:
            name = one.name.rpartition(".")[2]
            shares[name] = shares.get(name, 0) + spent.seconds / split.total
    return shares


def spin(seconds=0.05):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def test_an_operator_in_a_functions_last_line_counts_for_that_function():
    matrix = np.ones((700, 700))

    def multiply():
        return matrix @ matrix

    def idle():
        pass

    shares = sampled(lambda: (multiply(), idle()))
    assert (shares["multiply"] > 0.8, shares.get("idle", 0) < 0.1) == (True, True)


def test_waiting_counts_for_the_function_that_waits():
    def wait():
        time.sleep(0.3)

    assert sampled(lambda: (wait(), spin(0.01)))["wait"] > 0.7


@pytest.mark.parametrize(("in_the_kernel", "in_the_handler"), [(0.015, 0), (0, 0.003)])
def test_a_wait_for_a_core_is_taken_off_once_though_the_tick_is_in_time(monkeypatch, in_the_kernel, in_the_handler):
    running = waited = 0.0

    def read_waits():
        nonlocal waited
        before, waited = waited, waited + in_the_handler * bool(running)
        return before

    clocks = types.SimpleNamespace(perf_counter=lambda: running + waited, thread_time=lambda: running)
    monkeypatch.setattr(sampling, "time", clocks)
    monkeypatch.setattr(sampling, "waited_for_a_core", read_waits)
    monkeypatch.setattr(signal, "setitimer", lambda *_: None)
    frame, found = sys._getframe(), sampling.Sampled(tick=0.02)
    ticks = sampling._Ticks(frame.f_code, found)
    for _ in range(10):
        running += 0.005
        waited += in_the_kernel
        ticks._tick(signal.SIGALRM, frame)
    assert (sum(found.seconds.values()), ticks.late, found.overhead) == pytest.approx((0.05, 0, 0))


def test_a_collection_is_a_part_of_its_own():
    _heap = [[] for _ in range(300_000)]

    def collect():
        gc.collect()

    shares = sampled(collect)
    assert (shares["(garbage collection)"] > 0.8, shares["collect"] > 0.8) == (True, True)


def test_a_tick_that_does_not_end_a_wait_still_counts_for_the_thread_that_worked():
    def work():
        spin(0.05)
        signal.setitimer(signal.ITIMER_REAL, 1e6, 1e6)
        # In this thread the signal is noted, and the waiting one sleeps on.
        signal.pthread_kill(threading.get_ident(), signal.SIGALRM)
        spin(0.2)

    with ThreadPoolExecutor(1) as pool:
        assert sampled(lambda: pool.submit(work).result())["work"] > 0.5


def test_the_work_of_a_pool_of_threads_is_seen():
    with ThreadPoolExecutor(1) as pool:
        assert sampled(lambda: pool.submit(spin, 0.2).result())["spin"] > 0.5


def test_a_decorator_that_steps_share_hides_none_of_them():
    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    inner = logged(spin)

    @logged
    def outer():
        inner()

    shares = sampled(outer)
    assert (shares["outer"] > 0.8, shares["spin"] > 0.8, shares.get("wrapper", 0) < 0.1) == (True, True, True)


def test_an_alarm_that_is_pending_goes_on():
    previous = signal.setitimer(signal.ITIMER_REAL, 500)
    handler = signal.getsignal(signal.SIGALRM)
    sampled(spin)
    left, repeat = signal.setitimer(signal.ITIMER_REAL, *previous)
    assert (400 < left < 500, repeat, signal.getsignal(signal.SIGALRM)) == (True, 0, handler)


def with_an_alarm(n):
    previous = signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
    spin(1e-3 * n)
    signal.alarm(100)
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)


def with_a_profiler(n):
    cProfile.Profile().runcall(spin, 1e-3 * n)


@pytest.mark.parametrize(("function", "has_parts"), [(with_an_alarm, False), (with_a_profiler, True)])
def test_a_kernel_with_tools_of_its_own_still_works(function, has_parts):
    (series,) = calibrate(kernel(function), [5, 10, 20, 40, 80], arch="cpu", budget=0.3).series
    assert (len(series.entries), "parts" in series.extra) == (5, has_parts)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs its C library")
def test_a_sleep_in_c_is_never_stored_cut_short():
    usleep = ctypes.CDLL(None).usleep
    (series,) = calibrate(kernel(lambda n: usleep(1000 * n)), [20, 40, 80, 160, 200], arch="cpu", budget=0.1).series
    assert (series.times > 0.99e-3 * series.sizes).all()
