"""In a worker: the benchmarks of an asv suite, which asv's own library finds, sets up and skips."""

import contextlib
import functools
import itertools
import os
import pickle
import re
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from asv_runner.benchmarks.timeraw import TimerawBenchmark
from asv_runner.discovery import disc_benchmarks

from perfmodels.calibration.definition import Function
from perfmodels.calibration.execution.failures import failure_from
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.sources import import_file
from perfmodels.calibration.suites.cases import Case, CaseOutcome, Collected, Suite, python_files
from perfmodels.calibration.suites.serving import Server
from perfmodels.measurements.metrics import MEMORY, TIME

_METRICS = {"time": TIME.name, "peakmemory": MEMORY.name}
_NO_COST = "It tracks a value or an object's size, which is no cost of a call."


class _Chosen(NamedTuple):
    """One of asv's benchmarks, and the place of a combination among its parameters'."""

    benchmark: Any
    combination: int


def run(tree: InTree, suite: Suite, server: Server) -> None:
    chosen: dict[str, _Chosen] = {}
    collected = Collected([], {}, {})
    for path in python_files(suite.module):
        try:
            module = import_file(path).__name__
            # A package also gives the benchmarks of its modules, whose errors are reported with their own files.
            for benchmark in disc_benchmarks(module, ignore_import_errors=path.stem == "__init__"):
                symbol = benchmark.name if "." in module or path.stem == "__init__" else f"{path.stem}.{benchmark.name}"
                for combination, case in enumerate(_cases_of(benchmark, symbol, suite)):
                    if case.id in chosen or not _is_selected(case, suite):
                        continue
                    if not case.metric:
                        collected.left_out[case.symbol] = _NO_COST
                        continue
                    collected.cases.append(case)
                    chosen[case.id] = _Chosen(benchmark, combination)
        except Exception as error:
            collected.errors[str(path)] = failure_from(error).details
    caches: dict[str, bytes] = {}
    # asv runs them in a folder of their own, into which `setup_cache` may write.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if any(isinstance(one.benchmark, TimerawBenchmark) for one in chosen.values()):
            # Their new interpreters have to find this side's code too, and to have compiled it alike.
            paths = [*map(str, tree.homes), os.environ.get("PYTHONPATH")]
            os.environ |= {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "PYTHONPYCACHEPREFIX": folder}
            os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        server.serve(collected, lambda id: _run(chosen[id], server, caches))


def _cases_of(benchmark: Any, symbol: str, suite: Suite) -> Iterator[Case]:
    """Their metric is empty if they cannot be compared."""
    metric = _METRICS.get(benchmark.type, "")
    if metric == TIME.name and not isinstance(benchmark, TimerawBenchmark):
        metric = suite.metric
    names = benchmark.param_names
    for values, labels in zip(itertools.product(*benchmark._params), itertools.product(*benchmark.params), strict=True):
        id = f"{symbol}({', '.join(labels)})" if labels else symbol
        words = {name: f"{name}={label}" for name, label in zip(names, labels, strict=True)}
        yield Case.of(id, symbol, dict(zip(names, values, strict=True)), words, metric)


def _is_selected(case: Case, suite: Suite) -> bool:
    """A pattern is a regular expression, as for asv's --executor, or else an id as it was printed."""
    wanted = suite.selector.removeprefix("::").replace("::", ".")
    if wanted and f".{wanted}." not in f".{case.symbol}.":
        return False
    with contextlib.suppress(re.error):
        if re.search(suite.pattern, case.id):
            return True
    return suite.pattern in case.id


def _run(chosen: _Chosen, server: Server, caches: dict[str, bytes]) -> CaseOutcome:
    benchmark = chosen.benchmark
    # asv gives each a new process, so what a setup has left on the instance must not last.
    attributes = getattr(getattr(benchmark.func, "__self__", None), "__dict__", {})
    before = dict(attributes)
    try:
        benchmark.set_param_idx(chosen.combination)
        if (key := benchmark.setup_cache_key) is not None:
            if key not in caches:
                caches[key] = pickle.dumps(benchmark.do_setup_cache())
            benchmark.set_cache(pickle.loads(caches[key]))
        try:
            if benchmark.do_setup():
                return CaseOutcome("skipped")
            _offer(benchmark, server)
        finally:
            benchmark.do_teardown()
    except Exception as error:
        if type(error).__name__ == "SkipNotImplemented":
            return CaseOutcome("skipped")
        failure = failure_from(error)
        return CaseOutcome("failed", failure.details or failure.reason)
    finally:
        benchmark.set_cache(None)
        attributes.clear()
        attributes.update(before)
    return CaseOutcome("passed")


def _offer(benchmark: Any, server: Server) -> None:
    args = benchmark._build_params()
    benchmark._redo_setup_next = False  # the first call has had its setup

    def prepare() -> Function:
        benchmark.redo_setup()
        return functools.partial(benchmark.func, *args)

    if isinstance(benchmark, TimerawBenchmark):
        timer = benchmark._get_timer(*args)
        server.offer_stated(lambda: timer.timeit(benchmark.number) / benchmark.number)
    elif benchmark._setups:
        server.offer_fresh(prepare)
    else:
        server.offer_repeated(benchmark.func, args)
