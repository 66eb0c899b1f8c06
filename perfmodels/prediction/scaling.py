"""How a time scales with the number of workers: speed-up, efficiency, and where more stop paying."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from perfmodels.common.text import listed, quoted
from perfmodels.errors import DataError
from perfmodels.fitting import Model
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.series import Series

PAYING_EFFICIENCY = 0.5  # under Amdahl's law, speed-up times efficiency is highest here

_WORKERS = re.compile(r"(n|num)?_?(nodes?|ranks?|threads?|procs?|process(es|ors)|cores?|workers?|[cg]pus?)|n?p", re.I)
_PIECES = re.compile(r"block|tile|chunk|batch|buf|leaf|grain|unroll|stride|step", re.I)  # larger ones save overhead
_LEAST_FALL = math.log(1.3)  # from the fewest workers to the best number
_LEAST_STEPS_DOWN = 2  # a single slow first point is more often a warm-up
_CLEAR_RISE = 1.02  # after the lowest time
_FURTHEST = 16  # times the most workers measured; nothing is claimed past that
_COUNTS_SEARCHED = 2000
_SAME_RATIO = 0.05  # in ln units, for sizes that were rounded to suit the workers


@dataclass(frozen=True)
class Scaling:
    """A model along its number of workers, relative to the fewest that were measured. `scaling` makes one."""

    model: Model
    axis: str
    """The parameter that counts the workers, or "size"."""
    base: float
    """The fewest workers measured, at which speed-up and efficiency are 1."""
    most_measured: float
    held: Mapping[str, float]
    """The other parameters, at `base` workers."""
    weak: bool = False
    """Whether the work grows with the workers, so that a constant time is ideal."""
    growing: str | None = None
    """The parameter that grows in proportion to the workers, if one was recorded."""

    def point(self, workers: ArrayLike) -> dict[str, Any]:
        """What the model takes for so many workers."""
        counts = np.asarray(workers, dtype=float)
        point: dict[str, Any] = {**self.held, self.axis: counts}
        if self.growing:
            point[self.growing] = self.held[self.growing] * counts / self.base
        return point

    def time(self, workers: ArrayLike) -> Any:
        """The predicted seconds."""
        return self.model.predict(self.point(workers))

    def speedup(self, workers: ArrayLike, time: ArrayLike | None = None) -> Any:
        """How many times as fast the work gets done as on `base` workers. `time` is by default the predicted one."""
        gain = self._base_time / np.asarray(self.time(workers) if time is None else time)
        return gain * np.divide(workers, self.base) if self.weak else gain

    def efficiency(self, workers: ArrayLike, time: ArrayLike | None = None) -> Any:
        """The speed-up as a share of the ideal one."""
        return self.speedup(workers, time) / np.divide(workers, self.base)

    @cached_property
    def _base_time(self) -> float:
        return float(self.time(self.base))

    @cached_property
    def _counts(self) -> Floats:
        return np.unique(np.geomspace(self.base, _FURTHEST * self.most_measured, _COUNTS_SEARCHED).round().clip(1))

    @cached_property
    def pays_up_to(self) -> int | None:
        """The most workers before the efficiency falls below a half. None if it does not, within 16 times the data."""
        wasteful = np.flatnonzero(self.efficiency(self._counts) < PAYING_EFFICIENCY * (1 - 1e-3))
        return int(self._counts[max(wasteful[0] - 1, 0)]) if len(wasteful) else None

    @cached_property
    def fastest_at(self) -> int | None:
        """The number of workers past which the time rises again. None if it is not seen to."""
        times = self.time(self._counts)
        turns = not self.weak and times[-1] > _CLEAR_RISE * times.min()
        return int(self._counts[times.argmin()]) if turns else None


def scaling(series: Series, axis: str | None = None, /, *, weak: bool = False, **held: float) -> Scaling:
    """Tell how a series scales with its workers.

    Args:
        series: Timings at several numbers of nodes, ranks, threads or other workers.
        axis: The name of that number. By default it is the one along which the time falls.
        weak: Whether the work grows with the workers. It is also assumed where a size was in proportion to them.
        held: The other parameters. One that is not given is at its largest value.

    Returns:
        Its speed-up and efficiency at any number of workers, and where more stop paying.

    Raises:
        DataError: It is not clear which parameter counts the workers.
        InvalidFitError: The series has too few entries for a model.

    Example:
        >>> import perfmodels
        >>> found = perfmodels.scaling(perfmodels.load("solver")["cpu"])  # doctest: +SKIP
        >>> found.efficiency(64), found.pays_up_to  # doctest: +SKIP
        (0.44, 51)
    """
    point = {series.axis_key(name): value for name, value in held.items()}
    return scaling_along(series, series.fit(), required_axis(series, axis), point, weak)


def required_axis(series: Series, named: str | None) -> str:
    """The axis that counts the workers, where the user has said that one does."""
    varying = series.varying
    if named:
        axis: str | None = series.axis_key(named)
    elif len(varying) == 1:
        axis = varying[0]
    else:
        axis = falling_axis(series) or _named_like_workers(series)
    if axis is None or axis not in varying:
        problem = f"{quoted(named)} does not vary" if named else "It is not clear which parameter counts the workers"
        raise DataError(f"{problem}. Name one with --along: {listed(map(series.axis_name, varying)) or 'none varies'}.")
    return axis


def evident_axis(series: Series) -> str | None:
    """The axis that counts the workers, if the data alone shows one."""
    named = _named_like_workers(series)
    if named and _in_proportion(series, named) and _hardly_grows(series, named):
        return named
    falling = falling_axis(series)
    return None if falling is None or _PIECES.search(series.axis_name(falling)) else falling


def _counts_workers(name: str) -> bool:
    """Whether a parameter is named like a number of nodes, ranks or threads."""
    return _WORKERS.fullmatch(name) is not None


def scaling_along(series: Series, model: Model, axis: str, point: Mapping[str, float], weak: bool) -> Scaling:
    """The scaling through `point`, which may lack parameters."""
    measured = {name: values[series.usable] for name, values in series.axes.items()}
    base, most = float(measured[axis].min()), float(measured[axis].max())
    held = {name: point.get(name, float(values.max())) for name, values in measured.items() if name != axis}
    held = {name: value for name, value in held.items() if name in model.names}
    growing = _in_proportion(series, axis)
    if weak and not growing and axis != "size" and "size" in series.varying:
        growing = "size"
    if growing:
        held[growing] *= base / point.get(axis, most)
        weak = weak or _is_work(series, growing)
    return Scaling(model, axis, base, most, held, weak, growing)


def _is_work(series: Series, axis: str) -> bool:
    """What grows with the workers may be more of the machine, such as its cores or its memory. Then the time falls."""
    span = float(np.ptp(np.log(series.axes[axis][series.usable])))
    return not _counts_workers(series.axis_name(axis)) and -_slope(series, axis) * span < _LEAST_FALL


def falling_axis(series: Series) -> str | None:
    """The axis of whole numbers along which the time falls. Of several, it is the one that is named like workers."""
    falling = [axis for axis in series.varying if _falls(series, axis)]
    named = _named_like_workers(series)
    return named if named in falling else next(iter(falling), None)


def _named_like_workers(series: Series) -> str | None:
    return next((axis for axis in series.varying if _counts_workers(series.axis_name(axis))), None)


def _falls(series: Series, axis: str) -> bool:
    """Whether the time is lowest well after the first values, once the trend of the other axes is taken out."""
    usable = series.usable
    counts = series.axes[axis][usable]
    if (counts % 1).any():
        return False
    others = [np.log(series.axes[name][usable]) for name in series.varying if name != axis]
    y = np.log(series.times[usable])
    if others:
        design = np.column_stack([*others, np.log(counts), np.ones(len(y))])
        y = y - design[:, :-2] @ np.linalg.lstsq(design, y, rcond=None)[0][:-2]
    distinct, group = np.unique(counts, return_inverse=True)
    means = np.bincount(group, y) / np.bincount(group)
    lowest = int(means.argmin())
    is_late = lowest >= _LEAST_STEPS_DOWN and distinct[lowest] ** 3 >= distinct[0] ** 2 * distinct[-1]
    is_plausible = is_late or _counts_workers(series.axis_name(axis))
    return bool(is_plausible and means[0] - means[lowest] > _LEAST_FALL and means[1] < means[0])


def _in_proportion(series: Series, axis: str) -> str | None:
    """Another axis that was always the same multiple of this one."""
    usable = series.usable
    for other in itertools.filterfalse(axis.__eq__, series.varying):
        if np.ptp(np.log(series.axes[other][usable] / series.axes[axis][usable])) < _SAME_RATIO:
            return other
    return None


def _hardly_grows(series: Series, axis: str) -> bool:
    """Whether the time grows more slowly than the root of the axis. The nodes of a graph are no workers."""
    return _slope(series, axis) < 0.5


def _slope(series: Series, axis: str) -> float:
    usable = series.usable
    return float(np.polyfit(np.log(series.axes[axis][usable]), np.log(series.times[usable]), 1)[0])
