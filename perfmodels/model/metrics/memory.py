"""Memory, in bytes."""

from perfmodels.common.units import format_bytes, parse_number
from perfmodels.model.metrics.base import Metric


def _format(count: float) -> str:
    # A mean or a prediction may be a fraction of a byte.
    return format_bytes(round(count, 1))


METRIC = Metric(name="memory", unit="B", format=_format, parse=parse_number, best="smallest")
