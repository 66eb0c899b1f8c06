"""The colours of series and the labels of axes, for pictures and for the report alike."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from perfmodels.common.units import format_bytes, time_unit

# Okabe and Ito's palette for colour-blind readers, with wine for its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")


def time_label(seconds: float) -> str:
    unit, scale = time_unit(seconds)
    return f"{seconds / scale:.4g} {unit}"


def energy_label(joules: float) -> str:
    unit, scale = time_unit(joules)
    return f"{joules / scale:.4g} {unit[:-1]}J"


def count_label(value: float) -> str:
    exponent = int(math.log10(value * (1 + 1e-9)) // 3) if value > 0 else 0
    return f"{value / 1000**exponent:.6g}{'kMGT'[exponent - 1]}" if 1 <= exponent <= 4 else f"{value:.6g}"


def amount_label(metric: str) -> Callable[[float], str]:
    return energy_label if metric == "energy" else time_label


def size_label(unit: str | None, axis: str) -> Callable[[float], str]:
    return format_bytes if axis == "size" and unit == "bytes" else count_label


def padded(arrays: Sequence[Any]) -> tuple[float, float]:
    """A little beyond all the values, and wide enough that a flat line does not show its noise as a shape."""
    logs = np.log(np.concatenate(arrays))
    low, high = max(float(np.nanmin(logs)), -200), min(float(np.nanmax(logs)), 200)
    margin = max(0.04 * (high - low), (math.log(3) - (high - low)) / 2)
    return math.exp(low - margin), math.exp(high + margin)
