"""A metric: the lines of Python that a call runs."""

import sys
from collections.abc import Callable

from perfmodels.common.units import parse_number
from perfmodels.measurements.metrics.base import Metric


def _count_lines(call: Callable[[], object]) -> float:
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += event == "line"
        return trace

    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(None)
    return count


METRIC = Metric(name="lines", unit="lines", format="{:,.0f} lines".format, parse=parse_number, meter=_count_lines)
