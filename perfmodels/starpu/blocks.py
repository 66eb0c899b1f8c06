"""A history as a StarPU model file."""

import contextlib
import math
import re
from typing import Any

import numpy as np

from perfmodels.common.text import counted, listed, quoted
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting import fit_offset_power
from perfmodels.model.history import History, Series
from perfmodels.starpu import footprints
from perfmodels.starpu.model import KINDS, ROW, VERSION, Block, Comb, Device, ModelFile, Regression, Rows
from perfmodels.starpu.series import MICROSECOND, calibration_minimum

# Any other type of device aborts that release.
KNOWN_KINDS = {
    "1.3": ("cpu", "cuda", "opencl", "mic", "mpi_ms"),
    "1.4": tuple(k for k in KINDS if k not in ("mic", "sycl")),
}
_DEVICE = re.compile(r"([a-z_]+)(\d{0,6})(?::(\d{1,6}))?(?:@(\d{1,6}))?")


def to_model(history: History, release: str = "1.3") -> ModelFile:
    """The model's warnings say what StarPU's users should know of it."""
    model = ModelFile(VERSION)
    for fact in ("dtype", "cache", "memory"):
        if len(words := {series.variant.get(fact, "none") for series in history.series}) > 1:
            raise DataError(
                f"{quoted(history.symbol)} has timings for each {fact} ({listed(sorted(words))}), and one StarPU model "
                "cannot tell them apart. Choose with --variant, and name each export with --as."
            )
    names = sorted({series.variant.get("implementation", "") for series in history.series})
    if len(names) > 1 and history.path is None:
        model.warnings.append(
            f"The implementations are numbered from 0, on each architecture, in this order: {listed(names)}."
        )
    combs: dict[tuple[Device, ...], Comb] = {}
    for series in history.series:
        name, kept = history.name_of(series), series.extra.get("starpu")
        devices = tuple(Device(*device) for device in kept["devices"]) if kept else _devices(series.arch)
        if series.arch == "unknown" and history.path is not None:
            continue  # the raw rows of a multiple regression, which have a file of their own
        if not devices or not all(device.kind in KNOWN_KINDS[release] for device in devices):
            model.warnings.append(f"{name} was left out: StarPU {release} has no such device, and would abort on it.")
            continue
        blocks = combs.setdefault(devices, Comb(devices)).blocks
        index = kept["implementation"] if kept else len(blocks)
        if not kept and any(s.arch != series.arch and _devices(s.arch) == devices for s in history.series):
            raise DataError(
                f"{series.arch} and another architecture are the same worker for StarPU. Choose with --arch."
            )
        blocks += [Block() for _ in range(index + 1 - len(blocks))]
        remarks: list[str] = []
        blocks[index] = _block(history.symbol, series, remarks)
        model.warnings += [f"{name}: {remark}" for remark in remarks]
    if not combs:
        raise DataError(
            f"{quoted(history.symbol)} has nothing that StarPU {release} can use. {' '.join(model.warnings)}"
        )
    model.combs = list(combs.values())
    return model


def _devices(arch: str) -> tuple[Device, ...]:
    matches = [match for part in arch.split("+") if (match := _DEVICE.fullmatch(part))]
    whole = len(matches) == len(arch.split("+"))
    return tuple(Device(m[1], int(m[2] or m[4] or 0), int(m[3] or 1)) for m in matches if whole)


def _floats(values: list[Any]) -> tuple[Any, ...]:
    return tuple(math.nan if value is None else value for value in values)


def _block(symbol: str, series: Series, remarks: list[str]) -> Block:
    unit, kept = 1.0 if series.metric == "energy" else MICROSECOND, series.extra.get("starpu")
    block = Block()
    if kept:
        block = Block(regression=Regression(*_floats(kept["regression"])), abc=_floats(kept["abc"]))
        block.coefficients, block.terms = _floats(kept["coefficients"]), tuple(kept["terms"])
        if not series.entries or series.entries.params:
            return _safe(block, remarks)
    rows = _rows(symbol, series, unit, remarks)
    block.rows = rows[np.argsort(series.entries.extra.get("position") or -np.arange(len(rows)))]
    usable = (rows["size"] > 0) & (rows["mean"] > 0) & (rows["n"] > 0)
    # Entries with one size and footprint are adjacent, in the file's order, and StarPU uses only the last.
    usable[:-1] &= (rows["footprint"][:-1] != rows["footprint"][1:]) | (rows["size"][:-1] != rows["size"][1:])
    if usable.any() and not block.regression.n:
        block.regression = _regression(series, rows, usable, unit, remarks)
    block = _safe(block, remarks)
    if not block.has_offset_power:
        with contextlib.suppress(InvalidFitError):
            fit = fit_offset_power(rows["size"][usable], series.times[usable] / unit)
            block.abc = fit.a, fit.b, fit.c
    if short := int(np.count_nonzero(rows["n"] < calibration_minimum())):
        remarks.append(
            f"{counted(short, 'entry has', 'entries have')} fewer than the {calibration_minimum()} samples that "
            "a history model needs. Measure more, or lower STARPU_CALIBRATE_MINIMUM."
        )
    return block


def _safe(block: Block, remarks: list[str]) -> Block:
    """A negative prediction aborts the application. Both formulas are monotonic, so their ends tell."""
    (a, b, c), regression = block.abc, block.regression
    with np.errstate(all="ignore"):
        ends = a * np.array([0.9 * regression.minx, 1.1 * regression.maxx]) ** b + c
    if regression.wide_enough and block.has_offset_power and not (ends >= 0).all():
        remarks.append("The stored a, b and c turn negative, on which StarPU aborts, so they were not kept.")
        block.abc = (math.nan,) * 3
    if regression.alpha < 0:
        remarks.append("The stored alpha is negative, so it was not kept.")
        block.regression = regression._replace(alpha=math.nan, beta=math.nan)
    return block


def _rows(symbol: str, series: Series, unit: float, remarks: list[str]) -> Rows:
    entries = series.entries
    sizes = entries.column("data_bytes")
    sizes = np.where(np.isnan(sizes) & (series.size_unit == "bytes"), series.sizes, sizes)
    if np.isnan(sizes).any():
        raise DataError(
            f"StarPU counts size in bytes, and those of {quoted(symbol)} on {series.arch} are unknown. "
            "Calibrate it with a setup that returns arrays, or with @kernel(unit='bytes') if its size is in bytes."
        )
    rows = np.zeros(len(entries), ROW)
    counts = np.nan_to_num(entries.column("samples"), nan=1)
    rows["size"], rows["n"], rows["flops"] = np.minimum(sizes, 1e19), counts, np.nan_to_num(entries.column("flops"))
    rows["mean"], rows["dev"] = entries.column("mean") / unit, np.nan_to_num(entries.column("stddev")) / unit
    if "footprint" in entries.extra:
        rows["footprint"] = [int(text, 16) for text in entries.extra["footprint"]]
        rows["sum"], rows["sum2"] = entries.extra["sum"], entries.extra["sum2"]
        return rows
    rows["dev"] *= np.sqrt(np.maximum(counts - 1, 0) / np.maximum(counts, 1))  # StarPU's divides by n
    rows["sum"], rows["sum2"] = counts * rows["mean"], counts * (rows["mean"] ** 2 + rows["dev"] ** 2)
    by_shape = [
        buffers and footprints.of_buffers(buffers) for buffers in entries.extra.get("buffers", [None] * len(rows))
    ]
    if None in by_shape:
        remarks.append("The buffers' shapes are unknown, so a history model finds its entries only through size_base.")
    rows["footprint"] = [footprints.of_size(int(size)) for size in sizes] if None in by_shape else by_shape
    if len(set(rows["footprint"].tolist())) < len(rows):
        raise DataError(
            f"Entries of {quoted(symbol)} on {series.arch} have buffers of the same shapes, so StarPU cannot tell them "
            f"apart. Calibrate it with only values of {listed(series.varying)} that change the buffers."
        )
    return rows


def _regression(series: Series, rows: Rows, usable: Any, unit: float, remarks: list[str]) -> Regression:
    """The sums over all samples, from which StarPU recomputes alpha and beta whenever it adds one."""
    with np.errstate(divide="ignore"):
        logs = np.log(rows["mean"])
    exact = np.zeros(len(rows), bool)
    for index, entry in enumerate(series.entries if series.entries.packed else ()):
        if (raw := entry.raw) is not None and len(raw) and raw["time"].min() > 0:
            logs[index], exact[index] = np.log(raw["time"].astype(float) / unit).mean(), len(raw) == entry.samples
    if not exact[usable].all():
        remarks.append("The regression sums are approximate: they were rebuilt from means, not from every sample.")
    n, x, y = rows["n"][usable].astype(float), np.log(rows["size"][usable].astype(float)), logs[usable]
    smallest, largest = int(rows["size"][usable].min()), int(rows["size"][usable].max())
    regression = Regression(
        n @ x, n @ x**2, n @ y, n @ (x * y), n=min(int(n.sum()), 2**32 - 1), minx=smallest, maxx=largest
    )
    if not regression.wide_enough:
        return regression
    centred = x - n @ x / n.sum()
    beta = float(n @ (centred * y) / (n @ centred**2))
    return regression._replace(alpha=math.exp(min(n @ (y - beta * x) / n.sum(), 700)), beta=beta)
