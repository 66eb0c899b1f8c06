"""Saying that an answer is not known, and what it would take to know it."""

import math
import shlex
from collections.abc import Sequence

from perfmodels.common.notes import Note
from perfmodels.common.units import format_size
from perfmodels.measurements.history import History
from perfmodels.prediction.analysis import Analysis
from perfmodels.prediction.results import Prediction
from perfmodels.prediction.suggesting import calibrating_again

_BUDGET_SHARE = 0.1  # of the job's time; a climb then gets to about a fifteenth of it
_LEAST_BUDGETS = 5  # times the longest call so far
_MOST_BUDGET = 3600  # seconds; a first attempt should not take longer


def what_would_settle(
    history: History, analyses: Sequence[Analysis], rows: Sequence[Prediction], store: str | None
) -> list[Note]:
    """For each series, a warning about the largest size whose time or memory is not known."""
    notes = []
    for analysis in analyses:
        unknown = [row for row in rows if row.name == analysis.name and not (row.known and row.memory_known)]
        if unknown:
            largest = max(unknown, key=lambda row: row.size or 0)
            notes.append(_note(history, analysis, largest, store).about(analysis.name))
    return notes


def _note(history: History, analysis: Analysis, row: Prediction, store: str | None) -> Note:
    series = analysis.series
    what = series.metric if not row.known else "memory"
    where = ", ".join(f"{series.axis_name(axis)} = {format_size(value)}" for axis, value in row.point.items())
    finding = f"At {where} the {what} is not known, since the data allows answers that are over tenfold apart."
    command = calibrating_again(history, series)
    can_climb = row.extrapolated and series.is_curve and series.quantity.is_duration
    if not (command and row.size and can_climb):
        return Note("not-known", finding, "Measure closer to it.", point=dict(row.point))
    wanted = max(_BUDGET_SHARE * (row.time or 0), _LEAST_BUDGETS * float(series.times.max()), 30)
    aim, budget = round(row.size), math.ceil(min(wanted, _MOST_BUDGET))
    command += ["--aim", str(aim), "--budget", str(budget), *(["--store", store] if store else [])]
    return Note(
        "not-known",
        finding,
        f"To climb towards it, run: {shlex.join(command)}",
        python_advice=f"To climb towards it, calibrate with aim={aim}, budget={budget}.",
        point=dict(row.point),
    )
