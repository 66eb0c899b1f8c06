"""Work that could escape the timer is timed, refused or named. A fake clock counts the work."""

import asyncio
import concurrent.futures
import functools
import json
import queue
import threading
import time

import pytest

from perfmodels import DataError, load
from perfmodels.calibration import kernel
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.plan.program import CommandSource
from support import Clock, measure, only_series, save

SIZES = [500, 1000, 2000, 4000]
WORK = [1e-6 * n for n in SIZES]
QUICK = ("--budget", "0.2")


@pytest.fixture
def clock(monkeypatch):
    # Whatever earlier tests have imported.
    monkeypatch.setattr("perfmodels.calibration.execution.local.has_loaded_a_compiler", lambda: False)
    return Clock()


def timed(function, clock, **settings):
    made = function if hasattr(function, "traits") else kernel(function)
    return only_series(measure(made, clock, **{"sizes": SIZES, **settings}))


@pytest.mark.parametrize("memo", [functools.lru_cache, functools.cache])
def test_a_cache_is_named_and_the_first_call_is_offered(clock, cli, memo):
    table = memo(lambda n: clock.sleep(1e-6 * n))
    found = timed(lambda n: (clock.sleep(5e-6), table(n)), clock)
    assert "at size 4,000 it took 4.0" in " ".join(found.warnings)
    assert "larger sizes" not in " ".join(found.warnings)
    save(found)
    assert "A first call takes about 3.0" in cli("predict", "k", 3000).stdout


def test_the_advice_for_a_cache_gives_the_work(clock):
    @functools.cache
    def table(n):
        clock.sleep(1e-6 * n)

    found = timed(kernel(table, setup=lambda n: table.cache_clear() or n, mutates=True), clock)
    assert (found.times, found.warnings) == (pytest.approx(WORK), ())


@pytest.mark.parametrize("once", [lambda n: "compiled", lambda n: n])
def test_compiling_once_or_for_each_size_is_no_cache(clock, once):
    compiled = functools.cache(lambda key: clock.sleep(0.05))
    found = timed(lambda n: (compiled(once(n)), clock.sleep(1e-6 * n)), clock)
    assert (found.times, found.warnings) == (pytest.approx(WORK), ())


def test_a_slow_first_call_counts_against_no_size(clock):
    def largest(compiling):
        compiled = functools.cache(lambda: clock.sleep(compiling))
        return timed(lambda n: (compiled(), clock.sleep(2e-4 + 1e-8 * n)), clock, sizes=None, budget=4).sizes.max()

    assert largest(1.5) == largest(0) > 1e8


@pytest.mark.parametrize("kind", [queue.Queue, queue.SimpleQueue, queue.LifoQueue])
def test_a_queue_that_is_drained_is_filled_again(clock, kind):
    def filled(n):
        items = kind()
        for item in range(n // 100):
            items.put(item)
        return items

    @kernel(setup=filled)
    def drain(items):
        while not items.empty():
            items.get()
            clock.sleep(1e-4)

    assert timed(drain, clock).times == pytest.approx(WORK)


def later(clock, n):
    """Counts its work only after the caller has had the time to return."""
    time.sleep(1e-3)
    clock.sleep(1e-6 * n)


@pytest.mark.parametrize("wrap", [lambda future: future, lambda future: [future], lambda future: {"job": future}])
def test_a_future_is_waited_for(clock, wrap):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert timed(lambda n: wrap(pool.submit(later, clock, n)), clock, budget=0.1).times == pytest.approx(WORK)


def test_a_thread_that_is_not_joined_is_waited_for_and_named(clock, monkeypatch):
    monkeypatch.setattr("perfmodels.calibration.devices.pending._PATIENCE", 5)
    outlast_first_call = functools.cache(lambda: time.sleep(0.5))

    def work(n):
        outlast_first_call()
        later(clock, n)

    found = timed(lambda n: threading.Thread(target=work, args=(n,)).start(), clock, budget=0.1)
    assert found.times == pytest.approx(WORK)
    assert "without joining" in " ".join(found.warnings)


def test_a_task_that_is_left_in_a_pool_is_named(clock):
    release = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        found = timed(lambda n: pool.submit(release.wait) and clock.sleep(1e-3), clock, budget=0.1)
        release.set()
    assert "gave to a pool is still running" in " ".join(found.warnings)


async def stream(n):
    yield n


def test_an_asynchronous_generator_is_refused():
    with pytest.raises(DataError, match="generator"):
        kernel(stream)


@pytest.mark.parametrize("start", [stream, asyncio.sleep])
def test_a_result_that_only_an_event_loop_could_finish_is_refused(clock, start):
    runner = measure(kernel(lambda n: start(n)), clock, sizes=[1])
    assert "does none of its work" in str(runner.failures)


@pytest.mark.parametrize("command", ["nosuchprogram {size} | cat", "echo {size} | false | cat"])
def test_a_failure_anywhere_in_a_pipeline_is_an_error(cli, command):
    assert "pipeline" in cli("calibrate", "--command", command, "--shell", "--sizes", "1,2", *QUICK, code=1).stderr


def test_a_pipeline_that_stops_reading_early_is_fine(cli):
    cli("calibrate", "--command", "yes | head -n {size}", "--shell", "--sizes", "1,2", *QUICK)
    assert load("yes")["cpu"].sizes.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("pattern", "output"),
    [
        (r"took (\S+)", "took 1 s 500 ms"),
        (r"took (\S+)", "took 2 min, 3 s"),
        (r"(\d+) ms", "took 1 s 500 ms"),
        (r"took (\S+)", "took 1 second and 500 milliseconds"),
    ],
)
def test_a_time_in_several_parts_is_not_read_in_part(pattern, output):
    with pytest.raises(VisitFailed):
        CommandSource("true", time_from=pattern).read_time(output)


def test_every_command_is_measured(cli):
    cli("calibrate", "--command", "true {size}", "--command", "echo {size}", "--sizes", "1,2", *QUICK)
    assert [found["symbol"] for found in json.loads(cli("display", "--list", "--format", "json").stdout)] == [
        "echo",
        "true",
    ]
