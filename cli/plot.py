"""perfmodel-plot"""

import dataclasses
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perfmodels.cli import completion, starpu_tools
from perfmodels.cli.base import command, show
from perfmodels.cli.options import (
    MODELS,
    held_values,
    parsed_by,
    picture_path,
    selects,
    terms_option,
    to_option,
    weak_option,
)
from perfmodels.cli.terms import with_terms
from perfmodels.common.files import check_not_input
from perfmodels.common.text import printable, quoted
from perfmodels.common.units import parse_number
from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.measurements.history import History


def _factor(text: str) -> float:
    try:
        factor = parse_number(text.strip("xX× "))
    except DataError:
        factor = 0
    if not 1 <= factor <= 1e12:
        raise DataError(f"{quoted(text)} is not a factor from 1 to 1e12. Write it as 10x.")
    return factor


@command(
    "perfmodel-plot gemm --extend 10x -o gemm.pdf",
    "perfmodel-plot solve --revision before --revision after",
    "perfmodel-plot gemm_mnk --along k --at m=512 --at n=512",
    groups={
        "The picture": "--show --model --extend --to --title --terms",
        "With several parameters": "--along --at --weak",
    },
)
@click.argument("symbols", metavar="SYMBOL...", nargs=-1, shell_complete=completion.symbols)
@click.option(
    "-o", "--output", metavar="FILE", callback=parsed_by(picture_path), help="PNG, SVG or PDF. [default: SYMBOL.png]"
)
@click.option(
    "--show",
    "quantity",
    type=click.Choice(["time", "flops", "bandwidth", "roofline", "speedup", "efficiency"]),
    default="time",
    help="The y axis.",
)
@click.option("--model", "models", type=MODELS, multiple=True, help="The curves. Repeatable.")
@click.option("--extend", metavar="10x", default="1", callback=parsed_by(_factor), help="Go on past the largest size.")
@to_option
@click.option("--along", metavar="NAME", help="With several parameters: draw a slice along this one.")
@click.option(
    "--at",
    metavar="NAME=VALUES",
    multiple=True,
    callback=parsed_by(held_values),
    help="Hold a parameter here, with a line for each value.",
)
@weak_option
@click.option("--title", help="[default: the symbols and the host]")
@starpu_tools.shared_flags
@click.option("-lc", "list_combs", is_flag=True, help="StarPU's: list the combinations of devices instead.")
@click.option("-c", "comb", type=click.IntRange(min=0), metavar="N", help="StarPU's: only this combination.")
@click.option("-f", "gflops", is_flag=True, help="StarPU's: --show flops, with no curves.")
@terms_option
@functools.partial(selects, several_revisions=True)
def plot(
    symbols: tuple[str, ...],
    output: Path | None,
    quantity: str,
    models: tuple[str, ...],
    at: tuple[tuple[str, list[float]], ...],
    to: int | None,
    terms: str | None,
    revisions: tuple[str, ...],
    named: str | None,
    files: bool,
    folder: bool,
    list_combs: bool,
    comb: int | None,
    gflops: bool,
    selection: "Selection",
    **settings: Any,
) -> None:
    """Draw the timings and models of each SYMBOL, or of the file at that path, in one picture."""
    if files or folder:
        starpu_tools.show_folder(selection, files)
        return
    names = list(dict.fromkeys([*symbols, *([named] if named else [])]))
    if not names:
        raise click.UsageError("Name a SYMBOL. 'perfmodel-display --list' shows which there are.")
    if list_combs:
        for name in names:
            starpu_tools.show_combinations(name, selection, name == named)
        return
    if comb is not None:
        from perfmodels.exporting.starpu_view import only_combination

        if len(names) > 1:
            raise click.UsageError("Each model numbers its own combinations, so -c takes one symbol. Use --arch.")
        selection = only_combination(names[0], selection, bool(named), comb)
    selections = [dataclasses.replace(selection, revision=revision) for revision in revisions] or [selection]
    loaded = [one.load(name, starpu_first=name == named) for name in names for one in selections]
    histories = [with_terms(history, terms, selection.store).towards(to) for history in loaded]
    check_not_input(output, names)
    curves = list(dict.fromkeys(models)) if models or gflops else None
    path = write(histories, output, show="flops" if gflops else quantity, models=curves, at=dict(at), **settings)
    show(printable(str(path)))


def write(histories: list["History"], path: Path | None, **settings: Any) -> Path:
    """Write a picture, unless that would replace one of the files that it shows."""
    from perfmodels.views.plots.files import default_path, write_plot
    from perfmodels.views.plots.plot import PlotOptions

    path = path or default_path(histories)
    check_not_input(path, [history.path for history in histories])
    return write_plot(histories, path, PlotOptions(**settings))
