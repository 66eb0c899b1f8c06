"""The table of what the machine was doing during a run."""

import math
from collections.abc import Mapping
from typing import Any

from perfmodels.common.units import three_digits
from perfmodels.views.text.page import Page
from perfmodels.views.text.table import ABSENT

_STATISTICS = ("minimum", "mean", "maximum", "stddev")


def write_counters(page: Page, counters: Mapping[str, Mapping[str, Any]]) -> None:
    """A row for each counter that was read, and a line for each that was not."""
    rows = []
    for name, counter in counters.items():
        if "absent" not in counter:
            statistics = [_number(counter.get(statistic)) for statistic in _STATISTICS]
            rows.append([name, str(counter.get("unit") or ""), str(counter.get("samples")), *statistics])
    if rows:
        page.table(["counter", "unit", "#samples", *_STATISTICS], rows, left=(0, 1))
    for name, counter in counters.items():
        if "absent" in counter:
            page.line(f"{name}: absent ({counter['absent']})")


def _number(value: Any) -> str:
    return three_digits(value) if isinstance(value, int | float) and math.isfinite(value) else ABSENT
