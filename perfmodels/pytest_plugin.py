"""The pytest fixture `perfmodel`. Every test run loads this file, so it imports the rest only when a test asks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from perfmodels.calibration.growth.judging import GrowthCheck


class PerfModelFixture:
    def assert_growth(self, function: Callable[..., Any], /, **options: Any) -> "list[GrowthCheck]":
        """Fail the test unless the function clearly grows no faster than `at_most` and `memory_at_most`.

        The arguments are those of `perfmodels.calibration.check_growth`.
        """
        __tracebackhide__ = True
        from perfmodels.calibration.growth.api import check_growth

        checks = check_growth(function, **options)
        if problems := [str(check) for check in checks if check.verdict != "pass"]:
            raise AssertionError("\n\n".join(problems))
        return checks


@pytest.fixture(scope="session")
def perfmodel() -> PerfModelFixture:
    """Checks how a function grows: perfmodel.assert_growth(f, setup=..., at_most="n log n")."""
    return PerfModelFixture()
