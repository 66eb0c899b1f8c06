"""perfmodel-display"""

import dataclasses
import re
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion, starpu_tools
from perfmodels.cli.base import command, show_result, tell
from perfmodels.cli.options import formats, parsed_by, refuse, selects, terms_option, verbose_option
from perfmodels.cli.terms import with_terms
from perfmodels.common.text import quoted
from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.views.results import Models


_OF_A_MODEL = ("xml", "parameter", "footprint", "terms", "energy")


def _footprint(text: str) -> int:
    if not re.fullmatch("(0x)?[0-9a-f]{1,8}", text.lower()):
        raise DataError(f"{quoted(text)} is not a footprint. Write up to eight hexadecimal digits, as a3d3725e.")
    return int(text, 16)


@command(
    "perfmodel-display gemm --samples",
    "perfmodel-display --list",
    "perfmodel-display -s my_codelet -a cuda -p mean",
    quick=True,
    groups={
        "What to show": "--list --profile --counters --terms",
    },
)
@click.argument("symbol", required=False, shell_complete=completion.symbols)
@click.option("--list", "listing", is_flag=True, help="List the symbols in the store instead.")
@click.option(
    "--profile", is_flag=True, help="Show the latest recorded or imported program run, or that in a profiler's file."
)
@click.option("--counters", is_flag=True, help="Also show what the machine was doing during the runs.")
@starpu_tools.shared_flags
@click.option(
    "-p",
    "--parameter",
    type=starpu_tools.PARAMETERS,
    metavar="NAME",
    help="StarPU's: only a, b, c, alpha, beta, mean or stddev.",
)
@click.option("-f", "--footprint", metavar="HEX", callback=parsed_by(_footprint), help="StarPU's: only this entry.")
@click.option("-x", "xml", is_flag=True, help="StarPU's: its XML.")
@terms_option
@verbose_option
@formats("starpu")
@selects
def display(
    symbol: str | None,
    listing: bool,
    profile: bool,
    counters: bool,
    named: str | None,
    files: bool,
    folder: bool,
    parameter: str | None,
    footprint: int | None,
    xml: bool,
    terms: str | None,
    verbose: bool,
    format: str,
    selection: "Selection",
) -> None:
    """Show how SYMBOL grows, a few predictions, its formulas and its timings.

    SYMBOL may also be the path of a run file or a StarPU file.
    """
    if symbol and named:
        raise click.UsageError("Name the symbol once: as SYMBOL or with -s.")
    symbol = symbol or named
    if listing:
        refuse(
            [*_OF_A_MODEL, "counters", "revision", "variant"], "does not go with --list, which covers the whole store"
        )
    # StarPU's -l lists its files, unless a format of ours is asked for.
    lists_ours = (listing and format != "starpu") or (files and format not in ("text", "starpu"))
    if profile:
        _profile(symbol, format, selection)
    elif lists_ours:
        _list(symbol, format, selection)
    elif listing or files or folder:
        starpu_tools.show_folder(selection, listing or files)
    elif symbol is None:
        raise click.UsageError("Name a SYMBOL, or pass --list to see which there are.")
    elif xml or parameter or format == "starpu":
        if format not in ("text", "starpu"):
            raise click.UsageError(f"-p and -x print what StarPU prints. Drop --format {format}.")
        starpu_tools.show_model(symbol, selection, bool(named), xml, parameter, footprint)
    else:
        models = _models(symbol, selection, bool(named), footprint, terms, counters)
        show_result(dataclasses.replace(models, verbose=verbose), format)


def _models(
    symbol: str, selection: "Selection", starpu_first: bool, footprint: int | None, terms: str | None, counters: bool
) -> "Models":
    from perfmodels.views.results import Models

    history = with_terms(selection.load(symbol, starpu_first), terms, selection.store)
    if footprint is not None:
        from perfmodels.exporting.starpu_view import only_footprint

        history = only_footprint(history, footprint)
    is_whole = not (selection.archs or selection.variants) and footprint is None
    return Models([history], counters=counters, note_absent=is_whole)


def _profile(symbol: str | None, format: str, selection: "Selection") -> None:
    from perfmodels.catalog.profiles import find_profiles
    from perfmodels.views.results import Profiles

    refuse([*_OF_A_MODEL, "listing", "files", "folder", "arch", "variant"], "does not go with --profile")
    if format == "starpu":
        raise click.UsageError("StarPU has no format for a profile. Drop --format starpu.")
    show_result(Profiles(find_profiles(selection, symbol)), format)


def _list(symbol: str | None, format: str, selection: "Selection") -> None:
    from perfmodels.views.emit import is_for_programs
    from perfmodels.views.results import StoreListing

    found = selection.listings(symbol)
    if not found:
        path = selection.catalog.store.path
        tell(f"No such models in {path}. Make some with perfmodel-calibrate, or see the bundled ones with --samples.")
    if found or is_for_programs(format):
        show_result(
            StoreListing([dataclasses.asdict(one) for one in found], ["symbol", "host", "architectures"]), format
        )
