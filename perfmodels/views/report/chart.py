"""Charts as a few kilobytes of SVG geometry. Matplotlib would take minutes and megabytes for hundreds of symbols."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from perfmodels.common.units import format_bytes
from perfmodels.model.entries import Floats
from perfmodels.views.plots.ticks import COLOURS

# About a phone's width, so that the labels keep their size there.
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 380, 56, 16, 8, 38
_MOST_DOTS = 120


@dataclass(frozen=True)
class Mark:
    kind: str
    """`dots`, `line`, `band`, `range` or `rule`."""
    colour: int
    path: str


@dataclass
class Chart:
    """Its y axis is logarithmic, and so is its x axis if `log_x`."""

    title: str
    x_limits: tuple[float, float]
    y_limits: tuple[float, float]
    x_title: str
    height: int = 270
    log_x: bool = True
    marks: list[Mark] = field(default_factory=list)
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    legend: list[tuple[int, str]] = field(default_factory=list)

    @property
    def frame(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return LEFT, TOP, WIDTH - RIGHT, self.height - BOTTOM

    def _x(self, values: Floats) -> Floats:
        values, limits = (np.log(v) if self.log_x else np.array(v) for v in (values, self.x_limits))
        return np.interp(values, limits, (LEFT, WIDTH - RIGHT))

    def _y(self, values: Floats) -> Floats:
        return np.interp(np.log(values), np.log(self.y_limits), (self.height - BOTTOM, TOP))

    def _places(self, x: Floats, y: Floats) -> list[str]:
        known = y > 0
        across, down = self._x(x[known]).tolist(), self._y(y[known]).tolist()
        return list(dict.fromkeys(f"{a:.1f} {d:.1f}" for a, d in zip(across, down, strict=True)))

    def _add(self, kind: str, colour: int, path: str) -> None:
        self.marks.append(Mark(kind, colour % len(COLOURS), path))

    def line(self, x: Floats, y: Floats, colour: int, kind: str = "line") -> None:
        if len(places := self._places(x, y)) > 1:
            self._add(kind, colour, "M" + " ".join(places))

    def band(self, x: Floats, low: Floats, high: Floats, colour: int) -> None:
        self.line(np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]]), colour, "band")

    def dots(self, x: Floats, y: Floats, colour: int) -> None:
        stride = len(x) // _MOST_DOTS + 1
        self._add("dots", colour, "".join(f"M{place}h0" for place in self._places(x[::stride], y[::stride])))

    def upright(self, at: float, low: float, high: float) -> None:
        """A line from top to bottom, in a shaded range."""
        _, top, _, bottom = self.frame
        middle, left, right = self._x(np.array([at, low, high]))
        self._add("range", 0, f"M{left:.1f} {top}H{right:.1f}V{bottom}H{left:.1f}z")
        self._add("rule", 0, f"M{middle:.1f} {top}V{bottom}")

    def label_x(self, values: Sequence[float], label: Callable[[float], str]) -> None:
        self.x_ticks = [(round(float(x), 1), label(v)) for x, v in zip(self._x(np.array(values)), values, strict=True)]

    def label_y(self, label: Callable[[float], str]) -> None:
        values = round_values(self.y_limits, label, 8 if self.height > 200 else 5)
        self.y_ticks = [(round(float(y), 1), label(v)) for y, v in zip(self._y(np.array(values)), values, strict=True)]


def round_values(limits: tuple[float, float], label: Callable[[float], str], most: int) -> list[float]:
    """The densest round values between the limits that number at most `most`."""
    low, high = limits
    if label is format_bytes and high / low >= 4:
        ladders = [[2.0**power for power in range(0, 70, stride)] for stride in (1, 2, 5, 10, 20)]
    elif high / low < 4:
        unit = 10.0 ** math.floor(math.log10(high - low) - 1)
        steps = [unit * factor for factor in (1, 2, 5, 10, 20, 50)]
        ladders = [[step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)] for step in steps]
    else:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        ladders = [[factor * 10.0**power for power in powers for factor in (1, 2, 5)]]
        ladders += [[10.0**power for power in powers if power % stride == 0] for stride in (1, 2, 3, 6, 12, 60)]
    inside = ([value for value in ladder if low <= value <= high] for ladder in ladders)
    return next((values for values in inside if len(values) <= most), [])
