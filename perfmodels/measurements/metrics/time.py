"""Time, in seconds."""

from perfmodels.common.units import format_time, parse_duration, si_prefix
from perfmodels.measurements.metrics.base import Metric


def _tick(seconds: float) -> str:
    """Ticks are at round numbers of seconds, which no longer unit would show as round."""
    prefix, scale = si_prefix(seconds)
    return f"{seconds / scale:,.6g} {prefix}s"


METRIC = Metric(
    name="time",
    unit="s",
    unit_name="seconds",
    format=format_time,
    parse=parse_duration,
    tick=_tick,
    formula_unit=("µs", 1e6),  # as StarPU's tools print them
    is_duration=True,
    best="fastest",
    more="slower",
    less="faster",
)
