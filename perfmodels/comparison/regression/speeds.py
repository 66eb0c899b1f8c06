"""Bringing two series that were measured at different times to one speed of the machine."""

import dataclasses
import math
from typing import NamedTuple

from perfmodels.common.notes import Note
from perfmodels.common.units import format_percent
from perfmodels.measurements.series import Series
from perfmodels.measurements.speed import Speed, State

_WORTH_A_NOTE = 0.03  # the smallest correction, in ln time, that gets a note
_RESPONSE_ERROR = 0.1  # a kernel may follow a lasting change of the probes by this share more or less than it seemed to
_LASTING_SHARE = 0.25  # of the visits' unexplained scatter, which lasts for a whole run


class AtOneSpeed(NamedTuple):
    """Two series, corrected for the machine's speed."""

    old: Series
    new: Series
    drift: float = 0.0
    """The variance of ln(new / old) that the machine may still have caused, at all sizes alike."""
    notes: tuple[Note, ...] = ()


def at_one_speed(old: Series, new: Series) -> AtOneSpeed:
    """Bring both to the speed halfway between theirs. Without probes that can be compared, they stay as they are."""
    then, now = old.speed, new.speed
    if then is None or now is None:
        return AtOneSpeed(old, new)
    lasting_variance = _LASTING_SHARE**2 * (then.unexplained**2 + now.unexplained**2)
    if old.extra.get("probes") != new.extra.get("probes"):
        return AtOneSpeed(old, new, lasting_variance)

    halfway = State((then.state.probes + now.state.probes) / 2, min(then.state.load, now.state.load))
    # The two errors add up in full and not in squares, since the kernel is mostly the same on both sides.
    error = _correction_error(then, halfway) + _correction_error(now, halfway)
    correction = then.shift(halfway) - now.shift(halfway)
    return AtOneSpeed(
        old=dataclasses.replace(old, entries=then.at(halfway)),
        new=dataclasses.replace(new, entries=now.at(halfway)),
        drift=error**2 + lasting_variance,
        notes=(_note(correction),) if abs(correction) > _WORTH_A_NOTE else (),
    )


def _correction_error(speed: Speed, state: State) -> float:
    """The standard error, in ln time, of bringing a series to that state."""
    response, error = speed.response
    return abs(speed.slowness(state)) * math.hypot(error, _RESPONSE_ERROR * response)


def _note(correction: float) -> Note:
    change = math.expm1(correction)
    direction = "slower" if change > 0 else "faster"
    return Note(
        "speed-corrected",
        f"The machine's own speed made this run {format_percent(abs(change))} {direction} than the baseline, "
        "as its probes show. The times are corrected for that.",
        change=change,
    )
