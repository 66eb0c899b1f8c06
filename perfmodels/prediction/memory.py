"""Adding the memory to a prediction of time, and saying when it will not fit."""

import dataclasses
from collections.abc import Sequence

from perfmodels.common.host_memory import memory_limit
from perfmodels.common.notes import Note
from perfmodels.common.units import format_bytes, format_size
from perfmodels.errors import DataError
from perfmodels.fitting.kinds import JUST_OFF
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import MEMORY
from perfmodels.measurements.series import Series
from perfmodels.prediction.analysis import Analysis, Invalid, analyse_beside
from perfmodels.prediction.at_point import predict_at
from perfmodels.prediction.results import Prediction

_OTHER_CODE = 2.0  # a kind of size that changes the time by less may only suit the caches better


def with_memory(
    history: History, analyses: Sequence[Analysis], rows: Sequence[Prediction], level: float
) -> tuple[list[Prediction], list[Note]]:
    """The rows with their memory where that was measured, and the warnings about it."""
    completed = list(rows)
    notes = []
    for analysis in analyses:
        memory = analyse_beside(history, analysis, MEMORY.name)
        if memory is None or isinstance(memory.model, Invalid):
            continue
        own = [index for index, row in enumerate(rows) if row.name == analysis.name and row.time]
        try:
            for index in own:
                found = predict_at(memory, rows[index].point, level, "best")
                factor = _effect_of_kind(analysis, memory, rows[index].size)
                completed[index] = dataclasses.replace(
                    rows[index],
                    memory=found.time,
                    memory_low=found.low and found.low * min(factor, 1),
                    memory_high=found.high and found.high * max(factor, 1),
                    memory_extrapolated=found.extrapolated or factor != 1,
                )
        except DataError as error:  # it was measured at fewer points, which may lack a parameter's other values
            notes.append(Note("no-memory", f"Its memory cannot be predicted. {error}").about(analysis.name))
        found_notes = [_too_large(memory.series, [completed[index] for index in own]), _older(analysis, memory)]
        notes += [note.about(analysis.name) for note in found_notes if note]
    return completed, notes


def _effect_of_kind(time: Analysis, memory: Analysis, size: float | None) -> float:
    """A kind of size that runs other code, as a round one does in an FFT, may differ as much in memory as in time."""
    model = time.curve
    if not (size and model and model.kinds and model.kinds.factor) or size in memory.series.sizes:
        return 1.0
    factor: float = model.predict(size) / model.predict(size * JUST_OFF)
    return factor if max(factor, 1 / factor) > _OTHER_CODE else 1.0


def _too_large(series: Series, rows: Sequence[Prediction]) -> Note | None:
    """About the least that is sure not to fit, or else the least that may not."""
    if Arch(series.arch).is_accelerator:
        limit, owner, beside = series.device.get("memory_bytes"), "the device", 0
    else:
        limit, owner = memory_limit()
        beside = series.extra.get("process_bytes", 0)
    if not isinstance(limit, int) or not isinstance(beside, int):
        return None
    surely = [row for row in rows if row.memory and _least(row) + beside > limit]
    perhaps = surely or [row for row in rows if row.memory_known and (row.memory_high or 0) + beside > limit]
    if not perhaps:
        return None
    row = min(surely or perhaps, key=lambda row: row.memory or 0)
    where = ", ".join(f"{series.axis_name(axis)} = {format_size(value)}" for axis, value in row.point.items())
    need = _least(row) if surely else row.memory_high or 0
    needs = "may need up to"
    if surely:
        needs = "needs about" if row.memory_known else "needs at least"
    return Note(
        "memory-exceeded",
        f"At {where} it {needs} {format_bytes(round(need + beside))} of memory, "
        f"which is more than the {format_bytes(limit)} that {owner} has.",
        f"--within {format_bytes(limit).replace(' ', '').replace(',', '')} finds the largest size that fits.",
        memory=need + beside,
        limit=limit,
    )


def _least(row: Prediction) -> float:
    return (row.memory if row.memory_known else row.memory_low) or 0


def _older(time: Analysis, memory: Analysis) -> Note | None:
    runs, memory_runs = time.series.runs, memory.series.runs
    if not (runs and memory_runs) or memory_runs[-1].sequence >= runs[-1].sequence:
        return None
    finding = f"The memory is from the older revision {memory_runs[-1].revision}."
    return Note("memory-is-older", finding, "If the code has changed since, calibrate with --metric memory.")
