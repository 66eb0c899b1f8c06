"""Time, in seconds."""

from perfmodels.common.units import format_time, parse_duration, time_unit
from perfmodels.model.metrics.base import Metric


def _tick(seconds: float) -> str:
    unit, scale = time_unit(seconds)
    return f"{seconds / scale:.4g} {unit}"


METRIC = Metric(
    name="time",
    unit="s",
    format=format_time,
    parse=parse_duration,
    tick=_tick,
    formula_unit=("µs", 1e6),  # as StarPU's tools print them
    best="fastest",
    more="slower",
    less="faster",
)
