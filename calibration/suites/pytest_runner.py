"""In a worker: pytest, with a plugin of ours in place of pytest-benchmark and pytest-codspeed."""

import functools
import importlib.util
import re
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from perfmodels.calibration.definition import Function
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.suites.cases import Case, CaseOutcome, Collected, Suite, plain_text
from perfmodels.calibration.suites.fixture import BenchmarkFixture
from perfmodels.calibration.suites.serving import Server

try:
    import pytest
except ImportError:
    raise VisitFailed("pytest is not installed. Install it, with all that the suite needs") from None

_NAMES = ("benchmark", "codspeed_benchmark")  # of the fixtures, and of the marks
_ARGUMENTS = [
    *("-p", "no:benchmark", "-p", "no:codspeed", "-p", "no:cacheprovider", "-o", "required_plugins="),
    *("--assert=plain", "--tb=short", "--no-showlocals", "-q", "--continue-on-collection-errors"),
]
# Those of the two plugins' options that a conftest.py may read, as they are when benchmarks run.
_THEIR_OPTIONS = {
    "benchmark_skip": False,
    "benchmark_disable": False,
    "benchmark_enable": True,
    "benchmark_only": True,
    "codspeed": False,
}
# The options in a project's settings that belong to those two plugins, or that would disturb the timing.
_DROPPED = re.compile(r"--(benchmark|codspeed|cov|no-cov|numprocesses|dist).*|-n\w*")
_LINES_OF_FAILURE = 12


def run(suite: Suite, server: Server) -> None:
    _stand_in_for_missing_plugins()
    plugin = _Plugin(server, suite)
    code = pytest.main([*_ARGUMENTS, f"-k={suite.pattern}", f"{suite.module}{suite.selector}"], [plugin])
    if not plugin.has_served:
        found = f"nothing in it is named {suite.selector}" if suite.selector and not plugin.errors else ""
        reason = found or f"pytest could not collect it, and ended with exit code {int(code)}"
        raise VisitFailed(reason, "\n".join(plugin.errors.values()))


def _stand_in_for_missing_plugins() -> None:
    """Suites import the fixture's class for their annotations."""
    for package, submodule in (("pytest_benchmark", "fixture"), ("pytest_codspeed", "plugin")):
        if importlib.util.find_spec(package) is None:
            for name in (package, f"{package}.{submodule}"):
                sys.modules[name] = ModuleType(name)
                vars(sys.modules[name]).update(BenchmarkFixture=BenchmarkFixture, __path__=[])


class _Plugin:
    def __init__(self, server: Server, suite: Suite) -> None:
        self.has_served = False
        self.errors: dict[str, str] = {}
        self._suite = suite
        self._server = server
        self._reports: list[pytest.TestReport] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> Generator[None, Any, Any]:
        args[:] = _without_dropped_options(args)
        vars(early_config.known_args_namespace)["cov_source"] = []  # pytest-cov starts from this, before all parsing
        # A conftest.py may have hooks of the plugins that are left out.
        early_config.pluginmanager.check_pending = lambda: None  # type: ignore[method-assign]
        try:
            return (yield)
        except Exception as error:
            self.errors["conftest.py"] = str(error)
            raise

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self._root = config.rootpath
        for name, value in _THEIR_OPTIONS.items():
            vars(config.option).setdefault(name, value)
        for name in _NAMES:
            config.addinivalue_line("markers", f"{name}: a benchmark")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.errors[str(self._root / report.nodeid.partition("::")[0])] = _last_lines(report.longreprtext)

    def pytest_internalerror(self, excrepr: object) -> None:
        self.errors["pytest"] = _last_lines(str(excrepr))

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Module | None:
        """A folder of benchmarks may be run by naming its files, so that they need not be called test_*."""
        is_collected = (
            any(map(file_path.match, parent.config.getini("python_files"))) or file_path == self._suite.module
        )
        if file_path.match("bench*.py") and not is_collected:
            return pytest.Module.from_parent(parent, path=file_path)
        return None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {item.nodeid: item for item in session.items if _is_benchmark(item)}

        def run_test(id: str) -> CaseOutcome:
            self._reports.clear()
            item = items[id]
            # With its own parent as the next item, only the test's own fixtures are torn down.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            return _outcome(self._reports)

        self.has_served = True
        self._server.serve(Collected([_case(item, self._suite) for item in items.values()], self.errors, {}), run_test)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        item.session._setupstate.teardown_exact(item)  # the fixtures of another module or class

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None, Any, Any]:
        """pytest-codspeed times the whole of a test that has the mark and not the fixture."""
        test = item.obj
        if set(_NAMES).isdisjoint(item.fixturenames):
            item.obj = functools.wraps(test)(functools.partial(_timed, BenchmarkFixture(self._server, item), test))
        try:
            return (yield)
        finally:
            if item._obj is not None:  # unittest's items drop it as they end
                item.obj = test

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        return BenchmarkFixture(self._server, request.node)

    @pytest.fixture
    def codspeed_benchmark(self, benchmark: BenchmarkFixture) -> BenchmarkFixture:
        return benchmark


def _without_dropped_options(args: list[str]) -> Iterator[str]:
    """Our own arguments come last and begin with an option, so any other word after a dropped one is its value."""
    dropping = False
    for word in args:
        dropping = bool(_DROPPED.fullmatch(word)) or (dropping and not word.startswith("-"))
        if not dropping:
            yield word


def _is_benchmark(item: pytest.Item) -> bool:
    return any(name in getattr(item, "fixturenames", ()) or item.get_closest_marker(name) for name in _NAMES)


def _timed(fixture: BenchmarkFixture, test: Function, /, **fixtures: Any) -> None:
    fixture(test, **fixtures)


def _case(item: pytest.Item, suite: Suite) -> Case:
    call = getattr(item, "callspec", None)
    if call is None:
        return Case(item.nodeid, item.nodeid, metric=suite.metric)
    # What is left of pytest's own id names the values that have no plain text.
    plain = set(map(plain_text, call.params.values()))
    label = "-".join(part for part in call.id.split("-") if part not in plain) or call.id
    symbol = item.nodeid.removesuffix(f"[{call.id}]")
    return Case.of(item.nodeid, symbol, call.params, dict.fromkeys(call.params, label), suite.metric)


def _outcome(reports: list[pytest.TestReport]) -> CaseOutcome:
    for report in reports:
        if report.failed:
            return CaseOutcome("failed", _last_lines(report.longreprtext))
    return CaseOutcome("skipped") if any(report.skipped for report in reports) else CaseOutcome("passed")


def _last_lines(text: str) -> str:
    return "\n".join(text.splitlines()[-_LINES_OF_FAILURE:])
