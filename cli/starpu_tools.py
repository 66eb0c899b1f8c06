"""The flags and the outputs of StarPU's own tools, which display and plot take too."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from perfmodels.cli.base import show, tell
from perfmodels.cli.options import text_option
from perfmodels.common.text import printable
from perfmodels.errors import NotFoundError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection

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
    roots = selection.catalog.starpu.roots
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


def show_model(
    symbol: str, selection: "Selection", first: bool, xml: bool, parameter: str | None, footprint: int | None
) -> None:
    from dataclasses import replace

    from perfmodels.exporting.starpu_view import combinations_on, model_of
    from perfmodels.starpu import printing

    if xml:  # which always has every architecture
        model = model_of(symbol, replace(selection, archs=()), first)
        _show_lines(printing.xml(model.file, model.symbol))
        return
    model = model_of(symbol, selection, first)
    debug_prefix = f"{_root(selection)}/debug//{model.symbol}.{model.host}" if parameter == "path-file-debug" else ""
    combinations = combinations_on(model.file, selection.archs)
    _show_lines(printing.display(model.file, combinations, parameter, footprint, debug_prefix))


def show_combinations(symbol: str, selection: "Selection", first: bool) -> None:
    from perfmodels.exporting.starpu_view import model_of
    from perfmodels.starpu import printing

    model = model_of(symbol, selection, first)
    _show_lines(printing.combinations(model.file, model.symbol))
