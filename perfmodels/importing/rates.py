"""Rates such as GB/s. A call's time is its work over its rate."""

import re
from typing import NamedTuple

from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in, size_suffix
from perfmodels.errors import DataError

_RATE = re.compile(
    r"(?P<prefix>[kKMGTP]i?)?(?:(?P<flops>(?i:flops?))(?:/s(?:ec)?)?"
    r"|(?:(?P<bytes>B|(?i:bytes?))|(?P<items>(?i:elem(?:ent)?s?|items?))|(?i:ops?|calls?|it))/(?P<time>\w{1,7}))"
)
_NUMBER = r"\d{1,15}(?:\.\d{1,15})?(?:e\d\d?)?"
_WORK = re.compile(
    rf"(?P<factor>{_NUMBER})?(?:/(?P<divisor>[1-9]\d{{0,9}}))?"
    r"(?P<size>\*?(?:n|size)(?:(?:\^|\*\*)(?P<power>\d(?:\.\d{1,9})?))?)?"
)


class Work(NamedTuple):
    """What one call does, as factor × size^power."""

    factor: float
    power: float

    def at(self, size: float) -> float:
        return float(self.factor * size**self.power)


class Rate(NamedTuple):
    text: str
    per_second: float
    """How many of the things that it counts are done in a second at a rate of 1."""
    counts: str
    """One of "bytes", "flops", "items" and "calls"."""

    def usual_work(self, size_unit: str) -> Work | None:
        """The work, where it goes without saying."""
        if self.counts == "calls":
            return Work(1, 0)
        is_size = (self.counts, size_unit == "bytes") in (("bytes", True), ("items", False))
        return Work(1, 1) if is_size else None


def rate_named(text: str) -> Rate | None:
    """The rate that a unit such as `GB/s`, `GFLOP/s`, `Melem/s` or `ops/ms` is, or None."""
    found = _RATE.fullmatch(text.strip())
    seconds = seconds_in(found["time"] or "s") if found else None
    scale = size_suffix(found["prefix"] or "") if found else None
    if not (found and seconds and scale):
        return None
    counts = next((kind for kind in ("bytes", "flops", "items") if found[kind]), "calls")
    return Rate(found[0], scale.factor / seconds, counts)


def parse_work(text: str) -> Work:
    """Read `12*n`, `2/3*n^3` or a plain number."""
    found = _WORK.fullmatch("".join(text.split()))
    if not (found and (found["factor"] or found["size"]) and float(found["factor"] or 1)):
        raise DataError(f"{quoted(text)} is not an amount of work. Write it as 12*n, 2*n^3 or a number.")
    power = float(found["power"] or 1) if found["size"] else 0
    return Work(float(found["factor"] or 1) / float(found["divisor"] or 1), power)
