"""The limits, titles and tick labels of axes, for pictures and for the report alike."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodels.common.units import format_bytes
from perfmodels.measurements.metrics import Metric
from perfmodels.views.text.phrases import signed

Limits = tuple[float, float]

_COUNT_PREFIXES = {1: "k", 2: "M", 3: "G", 4: "T"}  # by the power of 1000
_MARGIN = 0.04  # at each end of an axis, as a share of the data's span
_NARROWEST_SPAN = math.log(3)  # on a narrower axis, the noise of a flat line would look like a shape
_ROOM_FOR_LABEL = 0.11  # of an axis
_LARGEST_LOG = 200  # keeps the limits and their ratio within a float's range


class Ticks(NamedTuple):
    """How an axis is labelled."""

    label: Callable[[float], str]
    binary: bool = False
    """Whether the round values are powers of two, as for bytes, rather than powers of ten."""


def _count_label(value: float) -> str:
    """A plain number with an SI prefix, such as "20k"."""
    if value <= 0:
        return f"{value:.6g}"
    # The nudge makes a tick at 999.9999999 read as 1k.
    power = int(math.log10(value * (1 + 1e-9)) // 3)
    if power not in _COUNT_PREFIXES:
        return f"{value:.6g}"
    return f"{value / 1000**power:.6g}{_COUNT_PREFIXES[power]}"


def _change_label(ratio: float) -> str:
    """A ratio as a change, such as "+5%" for 1.05."""
    return signed(ratio - 1).replace(".0%", "%")


COUNT_TICKS = Ticks(_count_label)
CHANGE_TICKS = Ticks(_change_label)
FACTOR_TICKS = Ticks("{:g}×".format)


def metric_ticks(metric: Metric) -> Ticks:
    """The ticks of an axis that shows amounts of this metric."""
    return Ticks(metric.label, binary=metric.unit == "B")


def size_ticks(size_unit: str | None, axis: str) -> Ticks:
    """The ticks of an axis that shows the size, or the parameter named `axis`."""
    if axis == "size" and size_unit == "bytes":
        return Ticks(format_bytes, binary=True)
    return COUNT_TICKS


def size_title(size_unit: str | None, axis: str) -> str:
    """The title of an axis that shows the size, or the parameter named `axis`."""
    return f"size ({size_unit})" if axis == "size" else axis


def powers_of_two(stride: int) -> list[float]:
    """Every `stride`-th power of two, from 1 to beyond any count of bytes."""
    return [2.0**power for power in range(0, 70, stride)]


def reaching_the_ends(values: Sequence[float], limits: Limits, binary: bool) -> list[float]:
    """The values within the limits of a log axis, with a finer round one wherever an end would have no label."""
    low, high = limits
    inside = [value for value in values if low <= value <= high]
    base, steps = (2, (1, 1.5)) if binary else (10, (1, 2, 3, 5))
    powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
    finer = [value for power in powers for step in steps if low <= (value := step * float(base) ** power) <= high]
    if not (inside and finer):
        return inside
    room = (high / low) ** _ROOM_FOR_LABEL
    before = finer[:1] if finer[0] * room < inside[0] else []
    after = finer[-1:] if finer[-1] > inside[-1] * room else []
    return [*before, *inside, *after]


def padded(arrays: Sequence[Any]) -> Limits:
    """The limits of a logarithmic axis that holds all the values of these arrays, with a margin."""
    logs = np.log(np.concatenate(arrays))
    low = max(float(np.nanmin(logs)), -_LARGEST_LOG)
    high = min(float(np.nanmax(logs)), _LARGEST_LOG)
    span = high - low
    margin = max(_MARGIN * span, (_NARROWEST_SPAN - span) / 2)
    return math.exp(low - margin), math.exp(high + margin)
