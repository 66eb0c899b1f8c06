"""Bringing two series that were measured at different times to one speed of the machine."""

import dataclasses
import math
from typing import NamedTuple

from perfmodels.common.units import format_percent
from perfmodels.model.history import Series
from perfmodels.model.speed import State

_WORTH_SAYING = 0.03  # in ln time
_MISLEADING = 0.1  # the share of a change in the probes by which a kernel may follow them otherwise than it seemed to
_LASTING = 0.25  # the share of the visits' unexplained scatter that lasts for a whole run


class AtOneSpeed(NamedTuple):
    old: Series
    new: Series
    drift: float = 0.0
    """The variance of ln(new / old) that the machine may still have caused, at all sizes alike."""
    notes: tuple[str, ...] = ()


def at_one_speed(old: Series, new: Series) -> AtOneSpeed:
    """Both at the speed halfway between theirs. Without probes that can be compared, they stay as they are."""
    then, now = old.speed, new.speed
    if then is None or now is None:
        return AtOneSpeed(old, new)
    lasting = _LASTING**2 * (then.unexplained**2 + now.unexplained**2)
    if old.extra.get("probes") != new.extra.get("probes"):
        return AtOneSpeed(old, new, lasting)
    common = State((then.state.probes + now.state.probes) / 2, min(then.state.load, now.state.load))
    steps = [(speed.slowness(common), *speed.response) for speed in (then, now)]
    # The two sides' errors are mostly alike, since the kernel is mostly the same.
    doubt = sum(abs(step) * math.hypot(error, _MISLEADING * response) for step, response, error in steps)
    change = then.shift(common) - now.shift(common)
    notes = []
    if abs(change) > _WORTH_SAYING:
        notes.append(
            f"The machine's own speed made this run {format_percent(abs(math.expm1(change)))} "
            f"{'slower' if change > 0 else 'faster'} than the baseline, as its probes show. The times are corrected "
            "for that."
        )
    old, new = (dataclasses.replace(series, entries=speed.at(common)) for series, speed in ((old, then), (new, now)))
    return AtOneSpeed(old, new, doubt**2 + lasting, tuple(notes))
