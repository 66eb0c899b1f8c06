"""A symbol as StarPU's own tools would see it: their model file, its combinations and its footprints."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfmodels.catalog.selection import Selection
from perfmodels.common.notes import Note, Warn, warn_user
from perfmodels.common.text import listed, quoted
from perfmodels.errors import ArgumentError, NotFoundError
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.history import History
from perfmodels.starpu import parser
from perfmodels.starpu.folders import Found, starpu_host
from perfmodels.starpu.model import ModelFile, arch_names


class StarPUModel(NamedTuple):
    file: ModelFile
    symbol: str
    host: str


def model_of(symbol: str, selection: Selection, starpu_first: bool = False, warn: Warn = warn_user) -> StarPUModel:
    """StarPU's file for a symbol, or the one that exporting it would write.

    `starpu_first` is as for `Selection.load`.
    """
    found = None if selection.revision else selection.catalog.starpu_file(symbol, selection.host, starpu_first)
    if found:
        model = _read(found, symbol, selection, warn)
    else:
        from perfmodels.starpu.blocks import to_model

        history = selection.load(symbol)
        model = StarPUModel(to_model(history), history.symbol, history.host)
    for note in model.file.warnings:
        warn(note)
    return model


def _read(found: Found, symbol: str, selection: Selection, warn: Warn) -> StarPUModel:
    if found.is_bus:
        raise NotFoundError(
            f"{found.path} is a bus file, which StarPU's tools do not show. Use perfmodel-display {symbol}."
        )
    if selection.variants:
        raise ArgumentError("StarPU's outputs cannot be limited to a --variant. Drop it, or use --format csv.")
    file = parser.read(found.path, selection.salvage)
    host_was_named = selection.host is not None or "." in symbol or "/" in symbol
    if not host_was_named and found.host != starpu_host():
        finding = f"This is the model of host {quoted(found.host)}, the only one that has it: {found.path}"
        warn(Note("other-host", finding, host=found.host))
    return StarPUModel(file, found.symbol, found.host)


def combinations_on(model: ModelFile, archs: Sequence[str], warn: Warn = warn_user) -> list[int]:
    """The numbers of the combinations on these architectures, or with none of all."""
    names = arch_names(model.combs)
    if not archs:
        return list(range(len(names)))
    numbers = []
    for typed in archs:
        arch = Arch.parse(typed)
        # For StarPU, cpu is the first core's model.
        found = [n for n, name in enumerate(names) if arch.matches(name) or arch.matches(name.removesuffix("@0"))]
        if not found:
            finding = f"The model has no samples for {quoted(typed)}. It has: {listed(names)}."
            if typed != "cuda":  # StarPU's tool takes that for "whichever there are"
                raise NotFoundError(finding)
            warn(Note("no-samples", finding, arch=typed))
        numbers += found
    return numbers


def only_combination(symbol: str, selection: Selection, starpu_first: bool, number: int) -> Selection:
    """The selection of the architecture that has this number in the symbol's model."""
    names = arch_names(model_of(symbol, selection, starpu_first).file.combs)
    if number >= len(names):
        raise NotFoundError(f"{quoted(symbol)} has no combination {number}. -lc lists them.")
    return dataclasses.replace(selection, archs=(names[number],))


def only_footprint(history: History, footprint: int) -> History:
    """The history with only the entries that have this footprint."""
    digits, kept = f"{footprint:08x}", []
    for series in history.series:
        rows = np.flatnonzero(np.array(series.entries.extra.get("footprint", []), dtype=str) == digits)
        if len(rows):
            kept.append(dataclasses.replace(series, entries=series.entries.take(rows), notes=()))
    if not kept:
        raise NotFoundError(f"{quoted(history.symbol)} has no entry with the footprint {digits}. Drop -f to see all.")
    return dataclasses.replace(history, series=tuple(kept))
