"""The quantities that a series can hold. A new one is a file like `memory.py`, and a line in `_REGISTRY`."""

from perfmodels.common.units import parse_number, three_digits
from perfmodels.model.metrics import energy, memory, time
from perfmodels.model.metrics.base import Metric

__all__ = ["ENERGY", "METRICS", "TIME", "Metric", "metric_named"]

_REGISTRY = [
    time.METRIC,
    energy.METRIC,
    memory.METRIC,
]

METRICS = {metric.name: metric for metric in _REGISTRY}
TIME = time.METRIC
ENERGY = energy.METRIC


def metric_named(name: str) -> Metric:
    """One that this version does not know is shown as plain numbers, and never in another's unit."""
    return METRICS.get(name) or Metric(name=name, unit="", format=three_digits, parse=parse_number)
