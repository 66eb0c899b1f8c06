"""Energy, in joules."""

from perfmodels.common.units import parse_amount, si_prefix, three_digits
from perfmodels.measurements.metrics.base import Metric

JOULES = {"nJ": 1e-9, "uJ": 1e-6, "µJ": 1e-6, "mJ": 1e-3, "J": 1.0, "kJ": 1e3}


def _format(joules: float) -> str:
    prefix, scale = si_prefix(joules)
    return f"{three_digits(joules / scale)} {prefix}J"


def _tick(joules: float) -> str:
    prefix, scale = si_prefix(joules)
    return f"{joules / scale:.4g} {prefix}J"


def _parse(text: str) -> float:
    return parse_amount(text, JOULES, "an energy")


METRIC = Metric(
    name="energy", unit="J", unit_name="joules", format=_format, parse=_parse, tick=_tick, best="most frugal"
)
