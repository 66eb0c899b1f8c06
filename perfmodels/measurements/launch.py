"""An accelerator's two times: the device's own, and with the launch added, what its caller waits for."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from perfmodels.common.notes import Note
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.entries import Entries, pack
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series

_LAUNCH_ADDED = Note(
    "launch-added",
    "An accelerator's time includes its launch, since the caller waits for that too.",
    "--no-launch gives the device's own time.",
    python_advice="launch=False gives the device's own time.",
)


def with_launch(series: Series) -> Series:
    """The series with each entry's `launch` added to its times, and no longer beside them."""
    entries = series.entries
    if "launch" not in entries.columns:
        return series
    launches = np.nan_to_num(entries.column("launch"))  # an entry without one has it in its time already
    columns = {name: values for name, values in entries.columns.items() if name != "launch"}
    columns["time"], columns["mean"] = columns["time"] + launches, columns["mean"] + launches
    packed = None
    if entries.packed:
        raws = zip(entries.raws(), launches, strict=True)
        packed = [pack(raw["time"] + launch, raw["process"], raw["round"]) or None for raw, launch in raws]
    waited = Entries(columns, entries.params, packed, entries.extra, entries.packed_conditions)
    return dataclasses.replace(series, entries=waited)


def as_rivals(histories: Sequence[History], launch: bool | None) -> tuple[list[History], list[Note]]:
    """The histories with the times by which to choose among their series, and a note if those are not as stored.

    Args:
        launch: Whether to add the launches. By default they are added if there is a CPU among the rivals.
    """
    every_series = [series for history in histories for series in history.series]
    if launch is None:
        launch = any(Arch(series.arch).is_cpu for series in every_series)
    if not launch or not any("launch" in series.entries.columns for series in every_series):
        return list(histories), []
    waited = [dataclasses.replace(history, series=tuple(map(with_launch, history.series))) for history in histories]
    return waited, [_LAUNCH_ADDED]
