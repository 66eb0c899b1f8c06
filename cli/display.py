"""perfmodel-display"""

import dataclasses

import click

from perfmodels.cli.base import command, show, tell, warn
from perfmodels.cli.options import Selection, format_option, selects, terms_option


@command(
    "perfmodel-display gemm",
    "perfmodel-display gemm --arch cpu --format json",
    "perfmodel-display --list --samples",
)
@click.argument("symbol", required=False)
@click.option("--list", "listing", is_flag=True, help="List the symbols in the store instead.")
@click.option("--counters", is_flag=True, help="Also show what the machine was doing during the runs.")
@terms_option
@format_option
@selects
def display(
    symbol: str | None, listing: bool, counters: bool, terms: str | None, format: str, selection: Selection
) -> None:
    """Show the models and timings of SYMBOL, or of the run file at that path."""
    if listing:
        _list(symbol, format, selection)
    elif symbol is None:
        raise click.UsageError("Name a SYMBOL, or pass --list to see which there are.")
    else:
        from perfmodels.views.display import render

        whole = not (selection.archs or selection.variants)
        show(render([selection.load(symbol)], format, terms=terms, counters=counters, note_absent=whole, warn=warn))


def _list(symbol: str | None, format: str, selection: Selection) -> None:
    from perfmodels.architectures import matches
    from perfmodels.loading import list_models
    from perfmodels.store.folder import Store
    from perfmodels.views.tables import records

    if selection.revision or selection.variants:
        raise click.UsageError("--list covers all revisions and variants. 'perfmodel runs SYMBOL' lists revisions.")
    found = list_models(symbol=symbol, store=selection.store, host=selection.host)
    if selection.archs:
        found = [one for one in found if any(matches(a, name) for a in selection.archs for name in one.architectures)]
    if not found:
        path = Store(selection.store, warn).path
        tell(f"No such models in {path}. Make some with perfmodel-calibrate, or see the bundled ones with --samples.")
    if found or format in ("json", "csv"):
        show(records([dataclasses.asdict(one) for one in found], ["symbol", "host", "architectures"], format))
