"""A StarPU model file as a history."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from perfmodels.common.text import counted, quoted
from perfmodels.errors import DataError
from perfmodels.model.entries import Entries, Entry
from perfmodels.model.history import History, Series, series_order
from perfmodels.starpu.folders import Found
from perfmodels.starpu.lines import read_text
from perfmodels.starpu.model import Block, Comb, Device, ModelFile, Rows

MICROSECOND = 1e-6


def calibration_minimum() -> int:
    value = os.environ.get("STARPU_CALIBRATE_MINIMUM", "")
    return int(value) if re.fullmatch("[0-9]{1,9}", value) else 10


def arch_names(combs: Sequence[Comb]) -> list[str]:
    """StarPU ignores a CPU's number unless it keeps a model for each core, and then there are several."""
    per_core = len({device.id for comb in combs for device in comb.devices if device.kind == "cpu"} - {0}) > 0

    def name(device: Device) -> str:
        cores = f":{device.cores}" if device.cores != 1 else ""
        if device.kind == "cpu":
            return f"cpu{cores}@{device.id}" if per_core else f"cpu{cores}"
        return f"{device.kind}{device.id}{cores}"

    return ["+".join(map(name, comb.devices)) for comb in combs]


def to_history(model: ModelFile, found: Found, energy: bool = False) -> History:
    """Nothing in a file says that it holds joules, so the caller does."""
    named = [(arch, comb) for arch, comb in zip(arch_names(model.combs), model.combs, strict=True)]
    blocks = [(arch, comb, index, block) for arch, comb in named for index, block in enumerate(comb.blocks)]
    blocks = [item for item in blocks if not item[3].empty] or blocks[:1]
    several = any(index for _, _, index, _ in blocks)
    warnings, unit = list(model.warnings), 1.0 if energy else MICROSECOND
    merged: dict[tuple[str, int], tuple[Comb, list[Block]]] = {}
    for arch, comb, index, block in blocks:
        merged.setdefault((arch, index), (comb, []))[1].append(block)
    try:
        raw = _raw_rows(found, unit, warnings) if any(block.coefficients for *_, block in blocks) else None
    except DataError as error:  # the model itself is whole
        raw = None
        warnings.append(f"{error} None of its rows is used.")
    common: dict[str, Any] = {"metric": "energy" if energy else "time"}
    series = []
    for (arch, index), (comb, parts) in merged.items():
        block, rows = parts[-1], np.concatenate([part.rows for part in parts])
        if infinite := int(np.count_nonzero(np.isinf(rows["mean"]))):
            warnings.append(
                f"{found.path}: {counted(infinite, 'entry', 'entries')} of {arch} with an infinite mean: left out."
            )
        # The raw rows name no device, so they are a block's own only where there is no other.
        own_rows = raw is not None and len(merged) == 1 and not len(rows)
        series.append(
            Series(
                arch=arch,
                variant={"implementation": f"impl{index}"} if several else {},
                size_unit=None if block.coefficients and not len(rows) else "bytes",
                entries=raw if raw is not None and own_rows else _entries(rows[np.isfinite(rows["mean"])], unit),
                notes=tuple(_remarks(block, rows, len(parts))),
                extra={"starpu": _kept(comb, index, block), "stored": _stored(block, unit)},
                **common,
            )
        )
        raw = None if own_rows else raw
    if raw is not None:
        note = "StarPU's raw rows do not say which device or host they are from, and may mix several."
        series.append(Series(arch="unknown", entries=raw, size_unit=None, notes=(note,), **common))
    if not series:
        raise DataError(f"{found.path} holds no model. Run the application with STARPU_CALIBRATE=1 to fill it.")
    return History(found.symbol, found.host, tuple(sorted(series, key=series_order)), tuple(warnings), found.path)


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
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _remarks(block: Block, rows: Rows, parts: int) -> list[str]:
    remarks, minimum, regression = [], calibration_minimum(), block.regression
    if short := int(np.count_nonzero(rows["n"] < minimum)):
        missing = int((minimum - rows["n"][rows["n"] < minimum].astype(float)).sum())
        remarks.append(
            f"For StarPU, {counted(short, 'entry is', 'entries are')} not calibrated enough: it wants {minimum} "
            f"samples of each, {missing:,} more in all. Run the application with STARPU_CALIBRATE=1."
        )
    if regression.n and (regression.n < minimum or not regression.wide_enough):
        need = counted(minimum - regression.n, "more sample") if regression.n < minimum else "sizes more than 10% apart"
        remarks.append(f"StarPU would not use its stored regression: that needs {need}.")
    if block.coefficients and not any(block.coefficients):
        remarks.append("StarPU's stored coefficients are all 0, as when it is built without a solver.")
    if repeated := _repeats(_live(rows)["size"]):
        remarks.append(
            f"{counted(repeated, 'entry shares its', 'entries share their')} size with another footprint, which may "
            "be another shape. All are shown, and the models run between them."
        )
    if repeated := _repeats(rows["footprint"]):
        remarks.append(
            f"{counted(repeated, 'footprint is', 'footprints are')} listed again; StarPU uses the later line."
        )
    if parts > 1:
        remarks.append(f"The file lists this architecture {parts} times. All their entries are shown.")
    return remarks


def _kept(comb: Comb, index: int, block: Block) -> dict[str, Any]:
    """What an export needs to write the block again. NaN is None, so that equal files give equal histories."""

    def listed(values: Sequence[float]) -> list[float | None]:
        return [None if math.isnan(value) else value for value in values]

    return {
        "devices": [list(device) for device in comb.devices],
        "implementation": index,
        "regression": listed(block.regression),
        "abc": listed(block.abc),
        "coefficients": listed(block.coefficients),
        "terms": list(block.terms),
    }


def _stored(block: Block, unit: float) -> dict[str, Any]:
    """StarPU's own fits, in the form that `perfmodels.model.stored` reads."""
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


def raw_rows_path(path: Path) -> Path:
    return path.absolute().parent.parent / "tmp" / f"{path.name.partition('.')[0]}.out"


def _raw_rows(found: Found, unit: float, warnings: list[str]) -> Entries | None:
    """The samples of a multiple regression: a header of `Duration` and the parameters, then rows."""
    path = raw_rows_path(found.path)
    if not path.is_file():
        warnings.append(f"The samples of this multiple regression would be in {path}, which does not exist.")
        return None
    text = read_text(path, lambda _: None)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # StarPU ends the file without a newline, after a number with six decimals.
    if len(lines) > 1 and not re.search(r"(\n|[.,]\d{6})\s*\Z", text[-100:]):
        warnings.append(f"{path}: its last line may be cut short, so it was left out.")
        lines.pop()
    names = [name.strip() for name in lines[0][1].split(",")] if lines else ["Duration"]
    if names[0] != "Duration" or len(set(names)) < len(names):
        raise DataError(
            f"{path}, line {lines[0][0]}: expected 'Duration' and the parameters' names. Correct that line."
        )
    samples: dict[tuple[float, ...], list[float]] = {}
    for number, line in lines[1:]:
        if line == lines[0][1]:
            continue
        # With decimal commas, only the blank after a comma marks it as a separator.
        cells = (
            line.split(",") if line.count(",") < len(names) else line.replace(", ", ";").replace(",", ".").split(";")
        )
        try:
            duration, *point = values = [float(cell) for cell in cells]
            if len(values) != len(names) or not all(0 <= value < 1e30 for value in values):
                raise ValueError
        except ValueError:
            found_text = quoted(line[:70])
            raise DataError(
                f"{path}, line {number}: expected {len(names)} numbers from 0 up, found {found_text}."
            ) from None
        samples.setdefault(tuple(point), []).append(duration * unit)
    entries = [
        Entry.from_samples(
            np.array(times),
            np.zeros(len(times), int),
            np.arange(len(times)),
            params=dict(zip(names[1:], point, strict=True)),
        )
        for point, times in sorted(samples.items())
    ]
    return Entries.of(entries) if entries else None
