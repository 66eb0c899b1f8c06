"""The quantities that a series can hold. A new one is a file like `memory.py`, and a line in `_REGISTRY`."""

import contextlib

from perfmodels.common.text import listed, quoted
from perfmodels.common.units import parse_number, three_digits
from perfmodels.errors import DataError
from perfmodels.measurements.metrics import energy, memory, time
from perfmodels.measurements.metrics.base import Metric

__all__ = ["ENERGY", "MEMORY", "METRICS", "TIME", "Metric", "metric_named", "parse_limit", "require_metric"]

_REGISTRY = [
    time.METRIC,
    energy.METRIC,
    memory.METRIC,
]

METRICS = {metric.name: metric for metric in _REGISTRY}
TIME = time.METRIC
ENERGY = energy.METRIC
MEMORY = memory.METRIC


def metric_named(name: str) -> Metric:
    """One that this version does not know is shown as plain numbers, and never in another's unit."""
    return METRICS.get(name) or Metric(name=name, unit="", format=three_digits, parse=parse_number)


def require_metric(name: str) -> str:
    if name not in METRICS:
        raise DataError(f"{quoted(str(name))} is not a metric. Choose among: {listed(METRICS)}.")
    return name


def parse_limit(text: str) -> tuple[str, float]:
    """Read an amount such as `10ms`, `8GB` or `5J`, whose unit tells its metric."""
    for metric in _REGISTRY:
        with contextlib.suppress(DataError):
            return metric.name, metric.parse(text)
    raise DataError(
        f"{quoted(text)} is not a duration, a memory or an energy. Write a positive number and a unit, "
        "as in 10ms, 2min, 8GB, 8GiB or 5J."
    )
