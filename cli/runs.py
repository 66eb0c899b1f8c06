"""perfmodel runs"""

import dataclasses

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show
from perfmodels.cli.options import format_option, host_option, samples_option, store_option, store_path


@command("perfmodel runs gemm", "perfmodel runs gemm --format json")
@click.argument("symbol", shell_complete=completion.symbols)
@format_option
@host_option
@store_option
@samples_option
def runs(symbol: str, format: str, host: str | None, store: str | None, samples: bool) -> None:
    """List the revisions of SYMBOL, newest first."""
    from perfmodels.catalog.catalog import Catalog
    from perfmodels.common.text import short_date
    from perfmodels.store.upkeep import summarise
    from perfmodels.views.tables import records

    shelf = Catalog(store_path(store, samples)).shelf(symbol, host)
    owner = shelf.host()
    rows = [{"symbol": symbol, "host": owner, **dataclasses.asdict(summary)} for summary in summarise(shelf)]
    headers = ["revision", "date", "labels", "architectures", "runs", "samples", "state", "commit", "host"]
    if format in ("text", "markdown"):
        for row in rows:
            row["date"] = row["date"] and short_date(row["date"])
            row["commit"] = row["commit"] and row["commit"][:10] + "-dirty" * row["commit"].endswith("-dirty")
            if row["state"] == "current" and not row["finished"]:
                row["state"] = "current, interrupted"
    show(records(rows, headers, format))
