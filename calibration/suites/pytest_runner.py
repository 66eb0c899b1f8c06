"""In a worker: pytest, with a plugin of ours in place of pytest-benchmark and pytest-codspeed."""

import importlib.util
import re
import sys
from collections.abc import Generator, Iterator
from types import ModuleType
from typing import Any

from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.suites.cases import Case, Collected, Outcome, Suite
from perfmodels.calibration.suites.fixture import BenchmarkFixture
from perfmodels.calibration.suites.serving import Server

try:
    import pytest
except ImportError:
    raise VisitFailed("pytest is not installed. Install it, with all that the suite needs") from None

_NAMES = ("benchmark", "codspeed_benchmark")  # of the fixtures, and of the marks
_ARGUMENTS = ["-p", "no:benchmark", "-p", "no:codspeed", "-p", "no:cacheprovider", "--assert=plain", "--tb=short", "-q"]
# The options in a project's settings that belong to those two plugins, or that would disturb the timing.
_DROPPED = re.compile(r"--(benchmark|codspeed|cov|no-cov|numprocesses|dist).*|-n\w*")
_LINES_OF_FAILURE = 12


def run(suite: Suite, server: Server) -> None:
    _stand_in_for_missing_plugins()
    plugin = _Plugin(server)
    code = pytest.main([*_ARGUMENTS, "--continue-on-collection-errors", f"{suite.module}{suite.selector}"], [plugin])
    if not plugin.has_served:
        raise VisitFailed(
            f"pytest could not collect it, and ended with exit code {int(code)}", "\n".join(plugin.errors)
        )


def _stand_in_for_missing_plugins() -> None:
    """Suites import the fixture's class for their annotations."""
    for package, submodule in (("pytest_benchmark", "fixture"), ("pytest_codspeed", "plugin")):
        if importlib.util.find_spec(package) is None:
            for name in (package, f"{package}.{submodule}"):
                sys.modules[name] = ModuleType(name)
                vars(sys.modules[name]).update(BenchmarkFixture=BenchmarkFixture, __path__=[])


class _Plugin:
    def __init__(self, server: Server) -> None:
        self.has_served = False
        self.errors: list[str] = []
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
            self.errors.append(f"{error}")
            raise

    def pytest_configure(self, config: pytest.Config) -> None:
        for name in _NAMES:
            config.addinivalue_line("markers", f"{name}: a benchmark")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.errors.append(f"{report.nodeid}:\n{_last_lines(report.longreprtext)}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {item.nodeid: item for item in session.items if _is_benchmark(item)}

        def run_test(id: str) -> Outcome:
            self._reports.clear()
            item = items[id]
            # With its own parent as the next item, only the test's own fixtures are torn down.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            return _outcome(self._reports)

        self.has_served = True
        self._server.serve(Collected([_case(item) for item in items.values()], self.errors), run_test)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        item.session._setupstate.teardown_exact(item)  # the fixtures of another module or class

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        """pytest-codspeed times the whole of a test that has the mark and not the fixture."""
        if set(_NAMES).isdisjoint(pyfuncitem.fixturenames):
            test, fixture = pyfuncitem.obj, BenchmarkFixture(self._server, pyfuncitem.name)
            pyfuncitem.obj = lambda **fixtures: fixture(test, **fixtures)
        return (yield)

    @pytest.fixture
    def benchmark(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        return BenchmarkFixture(self._server, request.node.name)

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


def _case(item: pytest.Item) -> Case:
    call = getattr(item, "callspec", None)
    if call is None:
        return Case(item.nodeid, item.nodeid)
    return Case.of(item.nodeid, item.nodeid.removesuffix(f"[{call.id}]"), call.params, call.indices)


def _outcome(reports: list[pytest.TestReport]) -> Outcome:
    for report in reports:
        if report.failed:
            return Outcome("failed", _last_lines(report.longreprtext))
    return Outcome("skipped") if any(report.skipped for report in reports) else Outcome("passed")


def _last_lines(text: str) -> str:
    return "\n".join(text.splitlines()[-_LINES_OF_FAILURE:])
