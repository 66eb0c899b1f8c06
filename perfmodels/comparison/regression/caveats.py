"""What a reader must know about the data behind a change, and what in it rules out a pass."""

import math

import numpy as np

from perfmodels.common.notes import Note
from perfmodels.common.text import counted
from perfmodels.common.units import format_bytes, format_percent, format_size
from perfmodels.comparison.curves import FILLED_IN, bands_of, is_formula, points_of
from perfmodels.comparison.evidence import Evidence
from perfmodels.comparison.regression.pairing import Pairing
from perfmodels.fitting.difference import Criterion
from perfmodels.measurements.series import Series

_MEAN_BEYOND_MEDIAN = 0.1  # in ln time; a busier machine alone moves a mean by less
_MEAN_CRITERION = Criterion(least_errors=3)
_CHOSEN_SLACK = 4
_UNKNOWN_NOISE = 0.1  # in ln time; one round is often off by this much
_RANGE_SLACK = 1.5  # the factor by which one side's sizes may reach past the common ones without a note


def missing_timings(old: Series, new: Series) -> Note | None:
    """Why the new timings may not cover all of the new code, if they may not."""
    if new.outdated:
        return Note(
            "outdated", "A newer calibration was interrupted or failed, so these are older timings.", "Calibrate again."
        )
    if not new.finished:
        return Note("interrupted", "Its calibration was interrupted.", "Calibrate again.")
    return _failed_size(old, new) or _failed_rows(old, new) or _unmeasured_points(new)


def _failed_size(old: Series, new: Series) -> Note | None:
    refused = new.extra.get("refused")
    if not isinstance(refused, list) or "size" not in old.axes:
        return None
    for size in refused:
        if isinstance(size, int) and old.sizes[0] <= size <= old.sizes[-1] and size not in old.extra.get("refused", ()):
            finding = f"It failed at size {format_size(size)}, within the baseline's range."
            return Note("size-failed", finding, "See perfmodel-display.", size=size)
    return None


def _failed_rows(old: Series, new: Series) -> Note | None:
    """In an imported table, a point that failed shows only as a row that was skipped."""
    axes = list(old.axes)
    lost = len(set(points_of(old, axes)) - set(points_of(new, axes)))
    if not lost or _rows_skipped(new) <= _rows_skipped(old):
        return None
    finding = f"Its file had rows with no time, and it lacks {counted(lost, 'point')} of the baseline's."
    return Note("rows-without-time", finding, "Check that those did not fail.", points=lost)


def _rows_skipped(series: Series) -> int:
    counts = [run.extra.get("skipped") for run in series.runs]
    return max((count for count in counts if isinstance(count, int)), default=0)


def _unmeasured_points(new: Series) -> Note | None:
    missing = len(new.planned) - len(new.entries)
    if missing <= 0:
        return None
    return Note("points-missing", f"{counted(missing, 'point')} that it was to measure gave no time.", points=missing)


def missing_sizes(old: Series, new: Series) -> Note | None:
    """For --strict: the baseline's points that the new side lacks. Of sizes that we chose, only the range counts."""
    axes = list(old.axes)
    lost = set(points_of(old, axes)) - set(points_of(new, axes))
    if axes == ["size"] and new.runs and new.runs[-1].settings.get("sizes") == "auto":
        lost = {
            point for point in lost if not new.sizes[0] / _CHOSEN_SLACK <= point[0] <= _CHOSEN_SLACK * new.sizes[-1]
        }
    if not lost:
        return None
    finding = f"It lacks {counted(len(lost), 'point')} of the baseline's {len(old.entries):,}."
    return Note("points-lost", finding, "Calibrate with the same --sizes.", points=len(lost))


def unknown_slowdown(pairing: Pairing, threshold: float | None) -> Note | None:
    """A point that looks slower, but whose error is unknown, is ground for neither a pass nor a regression."""
    suspects = pairing.unrepeated & (pairing.changes > math.log1p(threshold or 0) + _UNKNOWN_NOISE)
    if not suspects.any():
        return None
    finding = f"It looks slower at {counted(int(suspects.sum()), 'point')} with a single round, whose error is unknown."
    return Note("single-round", finding, "Calibrate with a larger --budget.", points=int(suspects.sum()))


def rare_slow_calls(pairing: Pairing, threshold: float | None) -> Note | None:
    """A note if the mean time, overall or in a band, has risen past the threshold and far more than the median."""
    count = len(pairing.changes)
    for rows in [np.arange(count), *bands_of(count).values()]:
        shift = pairing.mean_shift(rows)
        if shift is None or not shift.beyond_medians.is_above(_MEAN_CRITERION, _MEAN_BEYOND_MEDIAN):
            continue
        if shift.change > math.log1p(threshold or 0):
            longer = float(np.expm1(shift.change))
            where = "" if len(rows) == count else " at some sizes"
            return Note(
                "rare-slow-calls",
                f"The mean time is {format_percent(longer)} longer{where}, far more than the median that is "
                "compared: some calls have become much slower.",
                "Time several calls as one to gate on that.",
                mean_change=longer,
            )
    return None


def notes_on_the_data(old: Series, new: Series, pairing: Pairing) -> list[Note]:
    """Which points were filled in or left out, and why an interval is missing."""
    left_out = _sizes_left_out(old, new, pairing) if pairing.is_curve else _points_left_out(old, new, pairing)
    return [note for note in (_filled_in(pairing), left_out, _no_interval(old, new, pairing)) if note]


def _filled_in(pairing: Pairing) -> Note | None:
    filled = int(pairing.filled.sum())
    if not filled:
        return None
    finding = f"The sizes differ, so the models fill in at {counted(filled, 'size')}, marked with ~."
    return Note(FILLED_IN, finding, sizes=filled)


def _sizes_left_out(old: Series, new: Series, pairing: Pairing) -> Note | None:
    first, last = pairing.points[[0, -1], 0].tolist()
    smallest, largest = min(old.sizes[0], new.sizes[0]), max(old.sizes[-1], new.sizes[-1])
    if first / _RANGE_SLACK <= smallest and largest <= _RANGE_SLACK * last:
        return None
    as_text = format_bytes if new.size_unit == "bytes" else format_size
    finding = f"Only the sizes {as_text(first)} to {as_text(last)} are on both sides."
    return Note("sizes-left-out", finding, first=first, last=last)


def _points_left_out(old: Series, new: Series, pairing: Pairing) -> Note | None:
    alone = len(old.entries) + len(new.entries) - 2 * len(pairing.points)
    if alone <= 0:
        return None
    return Note("points-left-out", f"{counted(alone, 'point')} that only one side has: left out.", points=alone)


def _no_interval(old: Series, new: Series, pairing: Pairing) -> Note | None:
    if is_formula(old) or is_formula(new):
        return Note("stored-formula", "A stored formula has no samples, so the change has no interval.")
    if pairing.of_points().is_known:
        return None
    finding = "The timings have no spread, so the change has no interval."
    return Note("no-spread", finding, "Repeat the runs, or add sizes.")


def describe_evidence(pairing: Pairing) -> str:
    """What the intervals rest on, as "3 processes then, 5 processes now"."""
    old, new = pairing.old.evidence, pairing.new.evidence
    if pairing.by_scatter:
        return "the scatter of the change over the sizes"
    if pairing.paired:
        return f"{_units(new)} a side, interleaved"
    if old.unit == new.unit == "run":
        return "each entry's deviation"
    return f"{_units(old)} then, {_units(new)} now"


def _units(evidence: Evidence) -> str:
    return counted(evidence.units, evidence.unit, "processes" if evidence.unit == "process" else None)
