"""A history as a StarPU model file."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import counted, listed, quoted
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting import fit_offset_power
from perfmodels.measurements.arch import UNKNOWN, Arch
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import ENERGY, TIME
from perfmodels.measurements.series import Series
from perfmodels.starpu import footprints
from perfmodels.starpu.model import (
    KINDS,
    MICROSECOND,
    ROW,
    VERSION,
    Block,
    Comb,
    ModelFile,
    Regression,
    Rows,
    StarpuDevice,
)
from perfmodels.starpu.series import calibration_minimum

# Any other type of device aborts that release.
KNOWN_KINDS = {
    "1.3": ("cpu", "cuda", "opencl", "mic", "mpi_ms"),
    "1.4": tuple(kind for kind in KINDS if kind not in ("mic", "sycl")),
}
_UNITS = {TIME.name: MICROSECOND, ENERGY.name: 1.0}  # what a 1 in StarPU's file is, in the metric's own unit
_RANGE_OF_USE = np.array([0.9, 1.1])  # StarPU uses a regression this far past its smallest and its largest size
_LARGEST_SIZE = 1e19  # fits 64 bits
_LARGEST_COUNT = 2**32 - 1
_LARGEST_LOG = 700  # keeps exp() from overflowing

Mask = NDArray[np.bool_]


def to_model(history: History, release: str = "1.3") -> ModelFile:
    """The model's warnings say what StarPU's users should know of it."""
    _check_one_model(history)
    model = ModelFile(VERSION)
    implementations = sorted({series.variant.get("implementation", "") for series in history.series})
    if len(implementations) > 1 and history.path is None:
        order = listed(implementations)
        finding = f"The implementations are numbered from 0, on each architecture, in this order: {order}."
        model.warnings.append(Note("implementations-numbered", finding, order=implementations))

    combs: dict[tuple[StarpuDevice, ...], Comb] = {}
    for series in history.series:
        if series.arch == UNKNOWN and history.path is not None:
            continue  # the raw rows of a multiple regression, which have a file of their own
        name, devices = history.name_of(series), _devices_of(series)
        if devices and all(device.kind in KNOWN_KINDS[release] for device in devices):
            notes = _add_block(combs.setdefault(devices, Comb(devices)), series, history)
            model.warnings += [note.about(name) for note in notes]
        else:
            finding = f"{name} was left out: StarPU {release} has no such device, and would abort on it."
            model.warnings.append(Note("unknown-device", finding, arch=series.arch))
    if not combs:
        reasons = " ".join(model.warnings)
        raise DataError(f"{quoted(history.symbol)} has nothing that StarPU {release} can use. {reasons}")
    model.combs = list(combs.values())
    return model


def _check_one_model(history: History) -> None:
    for series in history.series:
        if series.metric not in _UNITS:
            raise DataError(
                f"{quoted(history.symbol)} holds {series.metric}, and a StarPU model only time or energy. "
                "Choose with --variant, or export it with --to csv."
            )
    for fact in ("dtype", "cache", "memory"):
        words = {series.variant.get(fact, "none") for series in history.series}
        if len(words) > 1:
            raise DataError(
                f"{quoted(history.symbol)} has timings for each {fact} ({listed(sorted(words))}), and one StarPU model "
                "cannot tell them apart. Choose with --variant, and name each export with --as."
            )


def _devices_of(series: Series) -> tuple[StarpuDevice, ...]:
    """As its StarPU file had them, or else by its architecture's name. There are none if that is of another form."""
    if original := series.extra.get("starpu"):
        return tuple(StarpuDevice(*device) for device in original["devices"])
    parts = Arch(series.arch).parts
    devices = tuple(StarpuDevice(part.kind, part.number or part.core or 0, part.cores) for part in parts if part.kind)
    return devices if len(devices) == len(parts) else ()


def _add_block(comb: Comb, series: Series, history: History) -> list[Note]:
    """Put a series in as the combination's next implementation, or as the one that it was in its StarPU file."""
    original = series.extra.get("starpu")
    if not original and any(
        other.arch != series.arch and _devices_of(other) == comb.devices for other in history.series
    ):
        raise DataError(f"{series.arch} and another architecture are the same worker for StarPU. Choose with --arch.")
    index = original["implementation"] if original else len(comb.blocks)
    comb.blocks += [Block() for _ in range(index + 1 - len(comb.blocks))]
    notes: list[Note] = []
    comb.blocks[index] = _block(history.symbol, series, notes.append)
    return notes


def _block(symbol: str, series: Series, warn: Warn) -> Block:
    block = _original_fits(series)
    if series.extra.get("starpu") and (not series.entries or series.entries.params):
        _drop_negative_fits(block, warn)
        return block
    unit = _UNITS[series.metric]
    rows = _rows(symbol, series, unit, warn)
    # In their file's order, or else backwards, since StarPU's tools list a file backwards.
    block.rows = rows[np.argsort(series.entries.extra.get("position") or -np.arange(len(rows)))]
    usable = (rows["size"] > 0) & (rows["mean"] > 0) & (rows["n"] > 0)
    # Entries with one size and footprint are adjacent, in the file's order, and StarPU uses only the last.
    usable[:-1] &= (rows["footprint"][:-1] != rows["footprint"][1:]) | (rows["size"][:-1] != rows["size"][1:])
    if usable.any() and not block.regression.n:
        block.regression = _regression(rows[usable], _mean_logs(series, rows, usable, unit, warn))
    _drop_negative_fits(block, warn)
    if not block.has_offset_power:
        with contextlib.suppress(InvalidFitError):
            fit = fit_offset_power(rows["size"][usable], series.times[usable] / unit)
            block.abc = fit.a, fit.b, fit.c
    minimum = calibration_minimum()
    if short := int(np.count_nonzero(rows["n"] < minimum)):
        entries = counted(short, "entry has", "entries have")
        finding = f"{entries} fewer than the {minimum} samples that a history model needs."
        advice = "Calibrate again with --append, or lower STARPU_CALIBRATE_MINIMUM."
        warn(Note("too-few-samples", finding, advice, entries=short))
    return block


def _original_fits(series: Series) -> Block:
    """A block without rows that has what StarPU itself had fitted, if the series is from its file."""
    original = series.extra.get("starpu")
    if not original:
        return Block()
    return Block(
        regression=Regression(*_none_as_nan(original["regression"])),
        abc=_none_as_nan(original["abc"]),
        coefficients=_none_as_nan(original["coefficients"]),
        terms=tuple(original["terms"]),
    )


def _none_as_nan(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(math.nan if value is None else value for value in values)


def _drop_negative_fits(block: Block, warn: Warn) -> None:
    """A negative prediction aborts the application. Both formulas are monotonic, so their ends tell."""
    (a, b, c), regression = block.abc, block.regression
    with np.errstate(all="ignore"):
        ends = a * (_RANGE_OF_USE * [float(regression.minx), float(regression.maxx)]) ** b + c
    if regression.wide_enough and block.has_offset_power and not (ends >= 0).all():
        warn(
            Note("negative-fit", "The stored a, b and c turn negative, on which StarPU aborts, so they were not kept.")
        )
        block.abc = (math.nan,) * 3
    if regression.alpha < 0:
        warn(Note("negative-fit", "The stored alpha is negative, so it was not kept."))
        block.regression = regression._replace(alpha=math.nan, beta=math.nan)


def _rows(symbol: str, series: Series, unit: float, warn: Warn) -> Rows:
    entries = series.entries
    sizes = _sizes_in_bytes(symbol, series)
    counts = np.nan_to_num(entries.column("samples"), nan=1)
    rows = np.zeros(len(entries), ROW)
    rows["size"] = np.minimum(sizes, _LARGEST_SIZE)
    rows["n"] = counts
    rows["flops"] = np.nan_to_num(entries.column("flops"))
    rows["mean"] = entries.column("mean") / unit
    rows["dev"] = np.nan_to_num(entries.column("stddev")) / unit
    if "footprint" in entries.extra:  # it is from StarPU's file
        rows["footprint"] = [int(text, 16) for text in entries.extra["footprint"]]
        rows["sum"] = entries.extra["sum"]
        rows["sum2"] = entries.extra["sum2"]
        return rows
    rows["dev"] *= np.sqrt(np.maximum(counts - 1, 0) / np.maximum(counts, 1))  # StarPU's divides by n
    rows["sum"] = counts * rows["mean"]
    rows["sum2"] = counts * (rows["mean"] ** 2 + rows["dev"] ** 2)
    rows["footprint"] = _footprints(symbol, series, sizes, warn)
    return rows


def _sizes_in_bytes(symbol: str, series: Series) -> Floats:
    sizes = series.entries.column("data_bytes")
    if series.size_unit == "bytes":
        sizes = np.where(np.isnan(sizes), series.sizes, sizes)
    if np.isnan(sizes).any():
        raise DataError(
            f"StarPU counts size in bytes, and those of {quoted(symbol)} on {series.arch} are unknown. "
            "Calibrate it with a setup that returns arrays, or with size_unit='bytes' if its size is in bytes."
        )
    return sizes


def _footprints(symbol: str, series: Series, sizes: Floats, warn: Warn) -> list[int]:
    """By the shapes of the buffers if every entry has them, and else by the size."""
    every_buffers = series.entries.extra.get("buffers", [])
    by_shape = [footprints.of_buffers(buffers) for buffers in every_buffers if buffers]
    found = [footprint for footprint in by_shape if footprint is not None]
    if len(found) < len(sizes):
        finding = "The buffers' shapes are unknown, so a history model finds its entries only through size_base."
        warn(Note("shapes-unknown", finding))
        found = [footprints.of_size(int(size)) for size in sizes]
    if len(set(found)) < len(found):
        raise DataError(
            f"Entries of {quoted(symbol)} on {series.arch} have buffers of the same shapes, so StarPU cannot tell them "
            f"apart. Calibrate it with only values of {listed(series.varying)} that change the buffers."
        )
    return found


def _mean_logs(series: Series, rows: Rows, usable: Mask, unit: float, warn: Warn) -> Floats:
    """For each usable row the mean ln time of its samples, or where they are not kept the ln of their mean."""
    with np.errstate(divide="ignore"):
        logs: Floats = np.log(rows["mean"])
    exact = np.zeros(len(rows), bool)
    for index, raw in enumerate(series.entries.raws()):
        if len(raw) and raw["time"].min() > 0:
            logs[index] = np.log(raw["time"].astype(float) / unit).mean()
            exact[index] = len(raw) == rows["n"][index]
    if not exact[usable].all():
        finding = "The regression sums are approximate: they were rebuilt from means, not from every sample."
        warn(Note("approximate-sums", finding))
    return logs[usable]


def _regression(rows: Rows, log_times: Floats) -> Regression:
    """The sums over all samples, from which StarPU recomputes alpha and beta whenever it adds one."""
    counts, x, y = rows["n"].astype(float), np.log(rows["size"].astype(float)), log_times
    regression = Regression(
        sumlnx=float(counts @ x),
        sumlnx2=float(counts @ x**2),
        sumlny=float(counts @ y),
        sumlnxlny=float(counts @ (x * y)),
        n=min(int(counts.sum()), _LARGEST_COUNT),
        minx=int(rows["size"].min()),
        maxx=int(rows["size"].max()),
    )
    if not regression.wide_enough:
        return regression
    centred = x - counts @ x / counts.sum()
    beta = float(counts @ (centred * y) / (counts @ centred**2))
    log_alpha = counts @ (y - beta * x) / counts.sum()
    return regression._replace(alpha=math.exp(min(log_alpha, _LARGEST_LOG)), beta=beta)
