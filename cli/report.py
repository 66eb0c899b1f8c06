"""perfmodel-report"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show, tell
from perfmodels.cli.options import baseline_option, parsed_by, quiet_option, selects, to_option
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.files import check_not_input
from perfmodels.common.text import printable, quoted
from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection


def _page(text: str) -> Path:
    if Path(text).suffix.lower() not in (".html", ".htm"):
        raise DataError(f"{quoted(text)} must end in .html.")
    return Path(text).expanduser()


@command(
    "perfmodel-report -o report.html",
    "perfmodel-report gemm fft --baseline before -o report.html",
    "perfmodel-report --store ~/.starpu/sampling -o starpu.html",
)
@click.argument("symbols", metavar="[SYMBOL]...", nargs=-1, shell_complete=completion.symbols)
@click.option(
    "-o", "--output", metavar="FILE", default="report.html", callback=parsed_by(_page), help="[default: report.html]"
)
@baseline_option
@click.option("--title", help="[default: names the host]")
@to_option
@quiet_option
@selects
def report(
    symbols: tuple[str, ...],
    output: Path,
    baseline: str | None,
    title: str | None,
    to: int | None,
    quiet: bool,
    selection: "Selection",
) -> None:
    """Write one page that works offline, with the plot, models, crossovers and trend of each SYMBOL, or of all."""
    from perfmodels.views.report.api import write_report

    check_not_input(output, [*symbols, baseline])
    with ProgressBar(hidden=quiet) as bar:
        errors = write_report(output, symbols, selection, baseline=baseline, title=title, to=to, progress=bar.update)
    show(printable(str(output)))
    for error in errors:
        tell(f"Error: {error}")
    sys.exit(1 if errors else 0)
