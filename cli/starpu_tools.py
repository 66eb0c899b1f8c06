"""The flags and the outputs of StarPU's own tools, which display and plot take too."""

import dataclasses
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from perfmodels.cli.base import show, tell
from perfmodels.cli.options import text_option
from perfmodels.common.text import listed, printable, quoted
from perfmodels.errors import NotFoundError, warn_user

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.model.history import History
    from perfmodels.starpu.model import ModelFile

PARAMETERS = click.Choice(["a", "b", "c", "alpha", "beta", "mean", "stddev", "path-file-debug"])


def shared_flags(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("-d", "--dir", "folder", is_flag=True, help="StarPU's: show where its models are."),
        click.option("-l", "files", is_flag=True, help="StarPU's: list its model files."),
        text_option(
            "-s", "--symbol", "named", metavar="SYMBOL", help="StarPU's: the symbol, sought in its folders first."
        ),
    ):
        function = option(function)
    return function


def _show_lines(lines: list[str]) -> None:
    if lines:
        show("\n".join(lines))


def _root(selection: "Selection") -> str:
    """As it was typed, since StarPU prints it so."""
    from perfmodels.catalog.loading import starpu_roots

    roots = starpu_roots(selection.store)
    if not roots:
        raise NotFoundError(f"{selection.store} is not a StarPU sampling folder. For a store of ours, use --list.")
    typed = selection.store or os.environ.get("STARPU_PERF_MODEL_DIR")
    return f"{typed}/" if typed and os.path.abspath(typed) == os.path.abspath(roots[0]) else f"{roots[0]}/"  # noqa: PTH100


def show_folder(selection: "Selection", files: bool) -> None:
    from pathlib import Path

    from perfmodels.starpu.folders import extra_roots, model_files

    root = _root(selection)
    if not files:
        show(printable(f"directory: <{root}/codelets/45/>"))
        return
    roots = [Path(root), *(extra_roots() if selection.store is None else [])]
    names = sorted(found.path.name for found in model_files(roots) if selection.host in (None, found.host))
    _show_lines([printable(f"file: <{name}>") for name in names])
    if not names:
        tell(f"StarPU has no models in {root}. 'perfmodel-display --list' shows those in your store.")


def model_of(symbol: str, selection: "Selection", first: bool) -> tuple["ModelFile", str, str]:
    """StarPU's file for a symbol, or the one that exporting it would write; with its symbol and its host."""
    from perfmodels.catalog.loading import find_starpu
    from perfmodels.starpu import parser
    from perfmodels.starpu.folders import starpu_host

    found = None if selection.revision else find_starpu(symbol, selection.store, selection.host, first)
    if found and found.is_bus:
        raise NotFoundError(
            f"{found.path} is a bus file, which StarPU's tools do not show. Use perfmodel-display {symbol}."
        )
    if found and selection.variants:
        raise click.UsageError("StarPU's outputs cannot be limited to a --variant. Drop it, or use --format csv.")
    if found:
        model, name, host = parser.read(found.path, selection.salvage), found.symbol, found.host
        if selection.host is None and "." not in symbol and "/" not in symbol and host != starpu_host():
            warn_user(f"This is the model of host {quoted(host)}, the only one that has it: {found.path}")
    else:
        from perfmodels.starpu.blocks import to_model

        history = selection.load(symbol)
        model, name, host = to_model(history), history.symbol, history.host
    for warning in model.warnings:
        warn_user(warning)
    return model, name, host


def show_model(
    symbol: str, selection: "Selection", first: bool, xml: bool, parameter: str | None, footprint: int | None
) -> None:
    from perfmodels.starpu import printing

    model, name, host = model_of(symbol, dataclasses.replace(selection, archs=()) if xml else selection, first)
    if xml:
        _show_lines(printing.xml(model, name))
        return
    debug = f"{_root(selection)}/debug//{name}.{host}" if parameter == "path-file-debug" else ""
    combs = combinations_on(model, selection.archs)
    _show_lines(printing.display(model, combs, parameter, footprint, debug))


def combinations_on(model: "ModelFile", archs: tuple[str, ...]) -> list[int]:
    from perfmodels.model.architectures import matches
    from perfmodels.starpu.series import arch_names

    names, numbers = arch_names(model.combs), []
    for wanted in archs:
        # For StarPU, cpu is the first core's model.
        found = [n for n, name in enumerate(names) if matches(wanted, name) or matches(wanted, name.removesuffix("@0"))]
        if not found:
            message = f"The model has no samples for {quoted(wanted)}. It has: {listed(names)}."
            if wanted != "cuda":  # StarPU's tool takes that for "whichever there are"
                raise NotFoundError(message)
            warn_user(message)
        numbers += found
    return numbers if archs else list(range(len(names)))


def show_combinations(symbol: str, selection: "Selection", first: bool) -> None:
    from perfmodels.starpu import printing

    _show_lines(printing.combinations(*model_of(symbol, selection, first)[:2]))


def only_combination(symbols: list[str], selection: "Selection", first: bool, number: int) -> "Selection":
    from perfmodels.starpu.series import arch_names

    if len(symbols) > 1:
        raise click.UsageError("Each model numbers its own combinations, so -c takes one symbol. Use --arch.")
    names = arch_names(model_of(symbols[0], selection, first)[0].combs)
    if number >= len(names):
        raise NotFoundError(f"{quoted(symbols[0])} has no combination {number}. -lc lists them.")
    return dataclasses.replace(selection, archs=(names[number],))


def only_footprint(history: "History", footprint: int) -> "History":
    import numpy as np

    kept = []
    for series in history.series:
        rows = np.flatnonzero(np.array(series.entries.extra.get("footprint", []), dtype=str) == f"{footprint:08x}")
        if len(rows):
            kept.append(dataclasses.replace(series, entries=series.entries.take(rows), notes=()))
    if not kept:
        raise NotFoundError(
            f"{quoted(history.symbol)} has no entry with the footprint {footprint:08x}. Drop -f to see all."
        )
    return dataclasses.replace(history, series=tuple(kept))
