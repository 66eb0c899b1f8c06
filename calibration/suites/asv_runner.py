"""In a worker: the `time_*` and `peakmem_*` benchmarks of an asv suite."""

import contextlib
import functools
import inspect
import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from perfmodels.calibration.bench.failures import failure_from
from perfmodels.calibration.definition import Function
from perfmodels.calibration.devices.gauges import ResidentGauge
from perfmodels.calibration.plan.sources import import_file
from perfmodels.calibration.suites.cases import Case, Collected, Outcome, Ready, Suite, python_files
from perfmodels.calibration.suites.serving import Server
from perfmodels.model.metrics import MEMORY, TIME

_METRICS = {"time_": TIME.name, "peakmem_": MEMORY.name}
_SKIPS = ("NotImplementedError", "SkipNotImplemented")
_LEAST_MEMORY = 1 << 20  # bytes; asv counts the whole process, so a few pages more are no change to it either


@dataclass(frozen=True)
class _Benchmark:
    module: ModuleType
    owner: type | None
    name: str
    values: tuple[Any, ...] = ()

    @functools.cached_property
    def sources(self) -> list[Any]:
        """Where asv looks for its attributes: the function, an instance of its class, and its module."""
        instance = self.owner() if self.owner else self.module
        return [getattr(instance, self.name), *([instance] if self.owner else []), self.module]

    def attribute(self, name: str, default: Any = None) -> Any:
        # Not the module's, whose globals may have such names for other reasons.
        return next((getattr(source, name) for source in self.sources[:-1] if hasattr(source, name)), default)

    def each(self, name: str) -> list[Function]:
        """Every `setup` or `teardown` that applies, the function's first."""
        return [found for source in self.sources if callable(found := getattr(source, name, None))]


def run(suite: Suite, server: Server) -> None:
    benchmarks: dict[str, _Benchmark] = {}
    collected = Collected([], [])
    for path in python_files(suite.module):
        if path.name == "__init__.py":
            continue
        prefix = ".".join(path.relative_to(suite.folder).with_suffix("").parts)
        try:
            for case, benchmark in _cases_in(import_file(path), prefix):
                collected.cases.append(case)
                benchmarks[case.id] = benchmark
        except Exception as error:
            collected.errors.append(f"{path.name}:\n{failure_from(error).details}")
    caches: dict[object, Any] = {}
    # asv runs them in a folder of their own, into which `setup_cache` may write.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        server.serve(collected, lambda id: _run(benchmarks[id], server, caches))


def _cases_in(module: ModuleType, prefix: str) -> Iterator[tuple[Case, _Benchmark]]:
    classes = [value for name, value in vars(module).items() if inspect.isclass(value) and not name.startswith("_")]
    for owner in [None, *(one for one in classes if one.__module__ == module.__name__ and not inspect.isabstract(one))]:
        for name in dir(owner or module):
            metric = next((metric for start, metric in _METRICS.items() if name.startswith(start)), None)
            if metric and inspect.isfunction(getattr(owner or module, name)):
                symbol = ".".join([prefix, *([owner.__name__] if owner else []), name])
                yield from _parametrised(_Benchmark(module, owner, name), symbol, metric)


def _parametrised(benchmark: _Benchmark, symbol: str, metric: str) -> Iterator[tuple[Case, _Benchmark]]:
    axes = list(benchmark.attribute("params", ()))
    if axes and not isinstance(axes[0], list | tuple | range):
        axes = [axes]
    given_names = list(benchmark.attribute("param_names", ()))
    names = [*given_names, *(f"param{number + 1}" for number in range(len(given_names), len(axes)))][: len(axes)]
    for positions in itertools.product(*(range(len(axis)) for axis in axes)):
        values = tuple(axis[position] for axis, position in zip(axes, positions, strict=True))
        id = f"{symbol}{list(positions) or ''}"
        case = Case.of(
            id, symbol, dict(zip(names, values, strict=True)), dict(zip(names, positions, strict=True)), metric
        )
        yield case, _Benchmark(benchmark.module, benchmark.owner, benchmark.name, values)


def _run(benchmark: _Benchmark, server: Server, caches: dict[object, Any]) -> Outcome:
    try:
        _offer(benchmark, (*_cached(benchmark, caches), *benchmark.values), server)
    except Exception as error:
        if type(error).__name__ in _SKIPS:
            return Outcome("skipped")
        failure = failure_from(error)
        return Outcome("failed", failure.details or failure.reason)
    return Outcome("passed")


def _cached(benchmark: _Benchmark, caches: dict[object, Any]) -> tuple[Any, ...]:
    """What `setup_cache` gives, which becomes the first argument."""
    makers = benchmark.each("setup_cache")
    if not makers:
        return ()
    key = getattr(makers[0], "__func__", makers[0])
    if key not in caches:
        caches[key] = makers[0]()
    return () if caches[key] is None else (caches[key],)


def _offer(benchmark: _Benchmark, args: tuple[Any, ...], server: Server) -> None:
    def set_up() -> Function:
        for setup in reversed(benchmark.each("setup")):
            setup(*args)
        return functools.partial(benchmark.sources[0], *args)

    def tear_down() -> None:
        for teardown in benchmark.each("teardown"):
            teardown(*args)

    def peak_memory() -> float:
        gauge = ResidentGauge()
        function = set_up()
        before = gauge.restart()
        function()
        peak = gauge.peak()
        tear_down()
        return max(peak - before, _LEAST_MEMORY)

    if benchmark.name.startswith("peakmem_"):
        peak_memory()
        server.offer(Ready(0.0, 1), peak_memory)
    elif benchmark.attribute("number") == 1:
        server.time_each(set_up, tear_down)
    else:
        server.time(set_up())
        tear_down()
