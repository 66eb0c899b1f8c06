"""A StarPU model file as a history."""

import dataclasses
import math
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodels.common.notes import Note
from perfmodels.common.text import counted
from perfmodels.errors import DataError
from perfmodels.measurements.arch import UNKNOWN
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import ENERGY, TIME
from perfmodels.measurements.series import Series, series_order
from perfmodels.starpu.folders import Found
from perfmodels.starpu.model import MICROSECOND, Block, Comb, ModelFile, Rows, arch_names
from perfmodels.starpu.raw_rows import read_raw_rows

_DEFAULT_MINIMUM = 10  # StarPU's
_MIXED_ROWS = Note("raw-rows", "StarPU's raw rows do not say which device or host they are from, and may mix several.")


class _Listed(NamedTuple):
    """One implementation on one architecture. A file that has been edited may list it several times."""

    arch: str
    comb: Comb
    implementation: int
    blocks: list[Block]

    @property
    def rows(self) -> Rows:
        return np.concatenate([block.rows for block in self.blocks])


def calibration_minimum() -> int:
    """The samples that StarPU wants of an entry before it trusts it."""
    value = os.environ.get("STARPU_CALIBRATE_MINIMUM", "")
    return int(value) if re.fullmatch("[0-9]{1,9}", value) else _DEFAULT_MINIMUM


def to_history(model: ModelFile, found: Found, energy: bool = False) -> History:
    """Nothing in a file says that it holds joules, so the caller does."""
    metric, unit = (ENERGY.name, 1.0) if energy else (TIME.name, MICROSECOND)
    every = _listed_in(model)
    if not every:
        raise DataError(f"{found.path} holds no model. Run the application with STARPU_CALIBRATE=1 to fill it.")
    notes, raw = list(model.warnings), None
    if any(block.coefficients for listed in every for block in listed.blocks):
        raw = read_raw_rows(found.path, unit, notes.append)

    numbered = any(listed.implementation for listed in every)
    series = []
    for listed in every:
        rows = listed.rows
        series.append(_series(listed, rows, metric, unit, numbered))
        if infinite := int(np.count_nonzero(np.isinf(rows["mean"]))):
            entries = counted(infinite, "entry", "entries")
            finding = f"{found.path}: {entries} of {listed.arch} with an infinite mean: left out."
            notes.append(Note("infinite-mean", finding, entries=infinite))
    if raw is not None:
        # The raw rows name no device, so they are a block's own only where there is no other.
        if len(every) == 1 and not len(every[0].rows):
            series = [dataclasses.replace(series[0], entries=raw)]
        else:
            series.append(Series(arch=UNKNOWN, entries=raw, metric=metric, size_unit=None, notes=(_MIXED_ROWS,)))
    return History(found.symbol, found.host, tuple(sorted(series, key=series_order)), tuple(notes), found.path)


def _listed_in(model: ModelFile) -> list[_Listed]:
    """The blocks that hold something, or if none does the first, so that an empty model still shows its device."""
    every = [
        _Listed(arch, comb, index, [block])
        for arch, comb in zip(arch_names(model.combs), model.combs, strict=True)
        for index, block in enumerate(comb.blocks)
    ]
    merged: dict[tuple[str, int], _Listed] = {}
    for listed in [one for one in every if not one.blocks[0].empty] or every[:1]:
        key = listed.arch, listed.implementation
        merged.setdefault(key, listed._replace(blocks=[])).blocks.extend(listed.blocks)
    return list(merged.values())


def _series(listed: _Listed, rows: Rows, metric: str, unit: float, numbered: bool) -> Series:
    block = listed.blocks[-1]  # whose fits StarPU uses
    return Series(
        arch=listed.arch,
        variant={"implementation": f"impl{listed.implementation}"} if numbered else {},
        metric=metric,
        size_unit=None if block.coefficients and not len(rows) else "bytes",
        entries=_entries(rows[np.isfinite(rows["mean"])], unit),
        notes=(*_calibration_notes(block, rows), *_repetition_notes(rows, len(listed.blocks))),
        extra={"starpu": _original(listed.comb, listed.implementation, block), "stored": _stored(block, unit)},
    )


def _entries(rows: Rows, unit: float) -> Entries:
    order = np.lexsort((rows["footprint"], rows["size"])) if _repeats(rows["size"]) else rows["size"].argsort()
    rows = rows[order]
    size, mean, minimum = rows["size"].astype(float), rows["mean"] * unit, calibration_minimum()
    columns = {
        "size": size,
        "data_bytes": size,
        "time": mean,
        "mean": mean,
        "stddev": np.where(np.isfinite(rows["dev"]), rows["dev"] * unit, np.nan),
        "samples": rows["n"].astype(float),
        "flops": np.where((rows["flops"] > 0) & np.isfinite(rows["flops"]), rows["flops"], np.nan),
    }
    extra = {
        "footprint": rows["footprint"].astype(">u4").tobytes().hex(" ", 4).split(),
        "samples_short": np.maximum(minimum - rows["n"].astype(float), 0).astype(int).tolist(),
        # Of two entries with one footprint StarPU uses the later, so an export must keep their order.
        "position": order.tolist(),
        "sum": rows["sum"].tolist(),
        "sum2": rows["sum2"].tolist(),
    }
    return Entries(columns, extra=extra)


def _live(rows: Rows) -> Rows:
    """Without the entries that a later line with the same footprint and size replaces."""
    if not _repeats(rows["footprint"]):
        return rows
    last = {key: index for index, key in enumerate(zip(rows["footprint"].tolist(), rows["size"].tolist(), strict=True))}
    return rows[sorted(last.values())]


def _repeats(values: Rows) -> int:
    """How many of the values equal an earlier one."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _calibration_notes(block: Block, rows: Rows) -> Iterator[Note]:
    """Why StarPU would not use what the block has."""
    minimum, regression = calibration_minimum(), block.regression
    short = rows["n"][rows["n"] < minimum].astype(float)
    if len(short):
        missing = int((minimum - short).sum())
        finding = (
            f"For StarPU, {counted(len(short), 'entry is', 'entries are')} not calibrated enough: it wants {minimum} "
            f"samples of each, {missing:,} more in all."
        )
        yield Note("too-few-samples", finding, "Run the application with STARPU_CALIBRATE=1.", missing=missing)
    if regression.n and (regression.n < minimum or not regression.wide_enough):
        need = counted(minimum - regression.n, "more sample") if regression.n < minimum else "sizes more than 10% apart"
        yield Note("regression-unused", f"StarPU would not use its stored regression: that needs {need}.")
    if block.coefficients and not any(block.coefficients):
        yield Note("no-solver", "StarPU's stored coefficients are all 0, as when it is built without a solver.")


def _repetition_notes(rows: Rows, times_listed: int) -> Iterator[Note]:
    if repeated := _repeats(_live(rows)["size"]):
        finding = (
            f"{counted(repeated, 'entry shares its', 'entries share their')} size with another footprint, which may "
            "be another shape. All are shown, and the models run between them."
        )
        yield Note("shared-size", finding, entries=repeated)
    if repeated := _repeats(rows["footprint"]):
        finding = f"{counted(repeated, 'footprint is', 'footprints are')} listed again; StarPU uses the later line."
        yield Note("repeated-footprint", finding, footprints=repeated)
    if times_listed > 1:
        finding = f"The file lists this architecture {times_listed} times. All their entries are shown."
        yield Note("repeated-architecture", finding, times=times_listed)


def _original(comb: Comb, index: int, block: Block) -> dict[str, Any]:
    """What an export needs to write the block again. NaN is None, so that equal files give equal histories."""

    def without_nan(values: Sequence[float]) -> list[float | None]:
        return [None if math.isnan(value) else value for value in values]

    return {
        "devices": [list(device) for device in comb.devices],
        "implementation": index,
        "regression": without_nan(block.regression),
        "abc": without_nan(block.abc),
        "coefficients": without_nan(block.coefficients),
        "terms": list(block.terms),
    }


def _stored(block: Block, unit: float) -> dict[str, Any]:
    """StarPU's own fits, in the form that `perfmodels.measurements.stored` reads."""
    regression, (a, b, c) = block.regression, block.abc
    stored: dict[str, Any] = {}
    if regression.wide_enough or not regression.maxx:
        if math.isfinite(regression.alpha + regression.beta) and regression.alpha > 0:
            stored["power"] = {"alpha": regression.alpha * unit, "beta": regression.beta}
        if math.isfinite(a + b + c):
            stored["offset_power"] = {"a": a * unit, "b": b, "c": c * unit}
    if stored and regression.maxx:
        stored["size_range"] = [regression.minx, regression.maxx]
    if block.coefficients and math.isfinite(sum(block.coefficients)):
        names = block.terms or [f"term{index}" for index in range(1, len(block.coefficients))]
        stored["terms"] = [[name, value * unit] for name, value in zip(["1", *names], block.coefficients, strict=True)]
    return stored
