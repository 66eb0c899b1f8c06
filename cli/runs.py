"""perfmodel runs"""

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show_result
from perfmodels.cli.options import format_option, host_option, samples_option, store_option, store_path


@command("perfmodel runs gemm", "perfmodel runs gemm --format json")
@click.argument("symbol", shell_complete=completion.symbols)
@format_option
@host_option
@store_option
@samples_option
def runs(symbol: str, format: str, host: str | None, store: str | None, samples: bool) -> None:
    """List the revisions of SYMBOL, newest first, each with its longest time and its change from the one before."""
    from perfmodels.catalog.catalog import Catalog
    from perfmodels.comparison.regression.trend import recent_trend
    from perfmodels.store.upkeep import summarise
    from perfmodels.views.results import Revisions

    run_folder = Catalog(store_path(store, samples)).run_folder(symbol, host)
    show_result(Revisions(symbol, run_folder.host(), summarise(run_folder), recent_trend(symbol, run_folder)), format)
