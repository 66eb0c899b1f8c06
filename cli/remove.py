"""perfmodel remove"""

import sys

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show
from perfmodels.cli.options import host_option, store_option, text_option
from perfmodels.common.text import counted, quoted
from perfmodels.errors import PerfModelError


@command("perfmodel remove gemm --revision old-blas", "perfmodel remove gemm --keep 3", "perfmodel remove gemm --all")
@click.argument("symbol", shell_complete=completion.symbols)
@text_option("--revision", multiple=True, metavar="ID|LABEL|previous", help="Remove these revisions. Repeatable.")
@click.option("--keep", type=click.IntRange(min=1), metavar="N", help="Remove all but the newest N and the current.")
@click.option("--all", "everything", is_flag=True, help="Remove every revision.")
@click.option("-y", "--yes", is_flag=True, help="With none of the above, remove every revision without asking.")
@click.option("--dry-run", is_flag=True, help="Say what would be removed, and remove nothing.")
@host_option
@store_option
def remove(
    symbol: str,
    revision: tuple[str, ...],
    keep: int | None,
    everything: bool,
    yes: bool,
    dry_run: bool,
    host: str | None,
    store: str | None,
) -> None:
    """Delete revisions of SYMBOL on one host. It cannot be undone."""
    from perfmodels.catalog.catalog import Catalog
    from perfmodels.store import upkeep
    from perfmodels.store.folder import this_host

    ways_given = sum([bool(revision), keep is not None, everything])
    if ways_given > 1:
        raise click.UsageError("Give only one of --revision, --keep and --all.")
    # Reading falls back on the only host that has the symbol; deleting another machine's timings must be asked for.
    host = host or this_host()
    run_folder = Catalog(store).run_folder(symbol, host)
    chosen = upkeep.to_remove(run_folder, symbol, revision, keep)
    what = f"{counted(len(chosen), 'revision')} of {quoted(symbol)} on host {quoted(host)}"
    if not (ways_given or yes or dry_run):
        _confirm(what)
    if not dry_run:
        upkeep.remove(run_folder, chosen)
    verb = "Would remove" if dry_run else "Removed"
    ids = " ".join(one.id for one in chosen)
    show(f"{verb} {what}: {ids}" if chosen else f"{verb} {what}.")


def _confirm(what: str) -> None:
    if not sys.stdin.isatty():
        raise click.UsageError(f"Say what to remove of the {what}: --revision, --keep or --all.")
    if not click.confirm(f"Remove {what}?", err=True):
        raise PerfModelError("Nothing was removed.")
