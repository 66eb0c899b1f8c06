"""perfmodel-trend"""

from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show_result
from perfmodels.cli.options import format_option, refuse, selects

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection


@command("perfmodel-trend", "perfmodel-trend solve --metric memory", "perfmodel-trend solve --format json")
@click.argument("symbols", metavar="[SYMBOL]...", nargs=-1, shell_complete=completion.symbols)
@format_option
@selects
def trend(symbols: tuple[str, ...], format: str, selection: "Selection") -> None:
    """Show each revision of a SYMBOL against its first, and name those at which it changed.

    perfmodel-calibrate --commits A..B fills a history from git, and perfmodel-import --label from files.
    """
    from perfmodels.comparison.regression.trend import trends

    refuse(["revision", "energy", "salvage"], "does not go with a trend, which is over all of a store's revisions")
    show_result(trends(list(dict.fromkeys(symbols)), selection), format)
