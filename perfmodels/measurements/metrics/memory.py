"""Memory, in bytes."""

from perfmodels.common.text import quoted
from perfmodels.common.units import format_bytes, parse_number
from perfmodels.errors import DataError
from perfmodels.fitting.assumptions import Assumptions
from perfmodels.measurements.metrics.base import Metric


def _format(count: float) -> str:
    # A mean or a prediction may be a fraction of a byte.
    return format_bytes(round(count, 1))


def _parse(text: str) -> float:
    if not text.strip().lower().endswith("b"):
        raise DataError(f"{quoted(text)} is not an amount of memory. Write it as 8GB or 8GiB.")
    return parse_number(text)


METRIC = Metric(
    name="memory",
    unit="B",
    unit_name="bytes",
    format=_format,
    parse=_parse,
    best="smallest",
    more="larger",
    less="smaller",
    assume=Assumptions(is_exact=True, resolution=128 << 10),  # Linux adds up each core's pages only 32 at a time
    adds_up=False,
)
