"""Charts as a few kilobytes of SVG geometry. Matplotlib would take minutes and megabytes for hundreds of symbols."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from perfmodels.measurements.entries import Floats
from perfmodels.views.plots.palette import COLOURS
from perfmodels.views.plots.ticks import Limits, Ticks, powers_of_two, reaching_the_ends

WIDTH = 380  # pixels; about a phone's, so that the labels keep their size there
HEIGHT = 270
LOW_HEIGHT = 170
LEFT, RIGHT, TOP, BOTTOM = 56, 16, 8, 38  # the margins
_MOST_DOTS = 120
_NARROW = 4  # an axis whose ends are within this factor gets evenly spaced ticks


@dataclass(frozen=True)
class Mark:
    """One SVG path, with the CSS classes that style it."""

    kind: str
    """`dots`, `line`, `band`, `range` or `rule`."""
    colour: int
    path: str


@dataclass(kw_only=True)
class Chart:
    """Its y axis is logarithmic, and so is its x axis if `log_x`."""

    title: str
    x_limits: Limits
    y_limits: Limits
    x_title: str
    height: int = HEIGHT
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
        if self.log_x:
            return np.interp(np.log(values), np.log(self.x_limits), (LEFT, WIDTH - RIGHT))
        return np.interp(values, self.x_limits, (LEFT, WIDTH - RIGHT))

    def _y(self, values: Floats) -> Floats:
        return np.interp(np.log(values), np.log(self.y_limits), (self.height - BOTTOM, TOP))

    def _pixels(self, x: Floats, y: Floats) -> list[str]:
        known = y > 0
        across, down = self._x(x[known]).tolist(), self._y(y[known]).tolist()
        return list(dict.fromkeys(f"{a:.1f} {d:.1f}" for a, d in zip(across, down, strict=True)))

    def _add(self, kind: str, colour: int, path: str) -> None:
        self.marks.append(Mark(kind, colour % len(COLOURS), path))

    def line(self, x: Floats, y: Floats, colour: int, kind: str = "line") -> None:
        if len(pixels := self._pixels(x, y)) > 1:
            self._add(kind, colour, "M" + " ".join(pixels))

    def rule(self, x: Floats, y: Floats) -> None:
        """A thin line to compare with."""
        self.line(x, y, 0, "rule")

    def band(self, x: Floats, low: Floats, high: Floats, colour: int) -> None:
        self.line(np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]]), colour, "band")

    def dots(self, x: Floats, y: Floats, colour: int) -> None:
        stride = len(x) // _MOST_DOTS + 1
        self._add("dots", colour, "".join(f"M{pixel}h0" for pixel in self._pixels(x[::stride], y[::stride])))

    def upright(self, at: float, low: float, high: float) -> None:
        """A line from top to bottom, in a shaded range."""
        _, top, _, bottom = self.frame
        middle, left, right = self._x(np.array([at, low, high]))
        self._add("range", 0, f"M{left:.1f} {top}H{right:.1f}V{bottom}H{left:.1f}z")
        self._add("rule", 0, f"M{middle:.1f} {top}V{bottom}")

    def label_x(self, values: Sequence[float], label: Callable[[float], str]) -> None:
        self.x_ticks = [(round(float(x), 1), label(v)) for x, v in zip(self._x(np.array(values)), values, strict=True)]

    def label_y(self, ticks: Ticks) -> None:
        values = round_values(self.y_limits, ticks, most=8 if self.height == HEIGHT else 5)
        pixels = self._y(np.array(values))
        self.y_ticks = [(round(float(y), 1), ticks.label(value)) for y, value in zip(pixels, values, strict=True)]


def round_values(limits: Limits, ticks: Ticks, most: int) -> list[float]:
    """The densest round values between the limits that number at most `most`."""
    low, high = limits
    for candidates in _round_sequences(low, high, ticks.binary):
        inside = [value for value in candidates if low <= value <= high]
        if len(inside) <= most:
            return reaching_the_ends(inside, limits, ticks.binary)
    return []


def _round_sequences(low: float, high: float, binary: bool) -> list[list[float]]:
    """From the densest to the sparsest."""
    if high / low < _NARROW:
        unit = 10.0 ** math.floor(math.log10(high - low) - 1)
        steps = [unit * factor for factor in (1, 2, 5, 10, 20, 50)]
        return [[step * k for k in range(math.ceil(low / step), math.floor(high / step) + 1)] for step in steps]
    if binary:
        return [powers_of_two(stride) for stride in (1, 2, 5, 10, 20)]
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    one_two_five = [factor * 10.0**power for power in powers for factor in (1, 2, 5)]
    decades = [[10.0**power for power in powers if power % stride == 0] for stride in (1, 2, 3, 6, 12, 60)]
    return [one_two_five, *decades]
