"""Phrases that several views share."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from perfmodels.common.units import format_bytes, format_percent, format_size, three_digits
from perfmodels.measurements.metrics import Metric
from perfmodels.measurements.series import Series
from perfmodels.prediction.results import is_known
from perfmodels.views.text.table import ABSENT

LARGEST_AS_PERCENT = 9  # a change of +900%; from there on it is written as a factor, since nobody reads +36,700%


def size_format(unit: str | None, axis: str | None = "size") -> Callable[[float], str]:
    """How the values of an axis are written."""
    return format_bytes if axis == "size" and unit == "bytes" else format_size


def axis_title(unit: str | None, axis: str) -> str:
    """The size goes by its unit, such as "n", unless that is bytes."""
    return unit if axis == "size" and unit and unit != "bytes" else axis


def point_cells(size: float | None, params: Mapping[str, float], unit: str | None) -> dict[str, str]:
    """A point's columns in a table, by their headers."""
    cells = {}
    if size is not None:
        title = axis_title(unit, "size")
        cells["size" if title in params else title] = size_format(unit)(size)
    return cells | {name: format_size(value) for name, value in params.items()}


def point_terms(size: float | None, params: Mapping[str, float], unit: str | None) -> list[str]:
    """A point in a sentence: ["m = 64", "n = 512"]."""
    return [f"{name} = {value}" for name, value in point_cells(size, params, unit).items()]


def from_to(ends: Iterable[str]) -> str:
    """As in "64 to 512", or only "64" if both ends read the same."""
    return " to ".join(dict.fromkeys(ends))


def axis_range(series: Series, axis: str) -> str:
    """The least and the greatest value that a series has on an axis."""
    values, write = series.axes[axis], size_format(series.size_unit, axis)
    return from_to([write(np.nanmin(values)), write(np.nanmax(values))])


def signed(fraction: float) -> str:
    """A change of time: "+5.0%"."""
    if fraction >= LARGEST_AS_PERCENT:
        return times(1 + fraction)
    text = format_percent(abs(fraction))
    if text == "0.0%":
        return text
    return f"-{text}" if fraction < 0 else f"+{text}"


def times(factor: float) -> str:
    return f"{three_digits(factor)}×"


def gigabytes_per_second(bytes_per_second: float) -> str:
    return f"{three_digits(bytes_per_second / 1e9)} GB/s"


def joined(names: Sequence[str], limit: int = 4) -> str:
    """As in "a, b and c", or "a, b, c and 5 others"."""
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1:,} others"]
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def with_interval(metric: Metric, amount: float | None, low: float | None, high: float | None) -> list[str]:
    """Two cells of a table."""
    if low and not is_known(low, high):
        return ["not known", f"at least {metric.format(low)}"]
    interval = f"{metric.format(low)} to {metric.format(high)}" if low and high else ABSENT
    return [ABSENT if amount is None else metric.format(amount), interval]


def rough_size(size: float) -> str:
    """To two digits."""
    return format_size(max(round(float(f"{size:.2g}")), 1))
