"""perfmodel-report"""

import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show, tell
from perfmodels.cli.options import baseline_option, check_not_input, parsed_by, quiet_option, selects
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.progress import counting
from perfmodels.common.text import listed, printable, quoted
from perfmodels.errors import DataError, NotFoundError, PerfModelError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.model.history import History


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
@quiet_option
@selects
def report(
    symbols: tuple[str, ...], output: Path, baseline: str | None, title: str | None, quiet: bool, selection: "Selection"
) -> None:
    """Write one page that works offline, with the plot, models, crossovers and trend of each SYMBOL, or of all."""
    from datetime import UTC, datetime

    from perfmodels.common.files import write_output
    from perfmodels.common.text import short_date
    from perfmodels.comparison.regression.baselines import against_baseline
    from perfmodels.comparison.regression.trend import trend_of
    from perfmodels.store.folder import Store
    from perfmodels.views.report import content, page

    check_not_input(output, [*symbols, baseline])
    histories, problems = _load(symbols, selection)
    hosts = sorted({history.host for history in histories})
    result = None
    if baseline is not None:
        if len(hosts) > 1:
            raise NotFoundError(f"--baseline compares one host. Choose with --host among: {listed(hosts)}.")
        result = against_baseline(list(dict.fromkeys(symbols)), baseline, selection, None)
        problems += result.errors
    store, sections = Store(selection.store), []
    with ProgressBar() as bar:
        for history in counting(histories, "Report", None if quiet else bar.update, lambda one: one.symbol[:40]):
            steps = [] if history.path else trend_of(history, store.shelf(history.symbol, history.host))
            own = [change for change in result.changes if change.symbol == history.symbol] if result else []
            try:
                sections.append(content.section_of(history, steps, own))
            except PerfModelError as error:
                problems.append(f"{quoted(history.symbol)} is left out. {error}")
    problems = list(dict.fromkeys(problems))
    heading = title or f"Performance models of {listed(hosts, 4)}"
    html = page.render(sections, result, problems, heading, short_date(datetime.now(UTC).isoformat()))
    write_output(output, html.encode())
    show(printable(str(output)))
    for problem in problems:
        tell(f"Error: {problem}")
    sys.exit(1 if problems else 0)


def _load(symbols: tuple[str, ...], selection: "Selection") -> tuple[list["History"], list[str]]:
    """A symbol that was named must load. Among all of a store's, a bad one must not hold back the rest."""
    from perfmodels.catalog.inventory import models_in
    from perfmodels.store.folder import Store

    if symbols:
        return [selection.load(symbol) for symbol in dict.fromkeys(symbols)], []
    histories, problems = [], []
    for symbol, host in models_in(selection.store, selection.host):
        try:
            histories.append(dataclasses.replace(selection, host=host).load(symbol))
        except NotFoundError:
            continue  # it lacks the architecture or the revision that was asked for
        except PerfModelError as error:
            problems.append(str(error))
    if not histories:
        where = Store(selection.store).path
        advice = "Make some with perfmodel-calibrate, or try the bundled ones with --samples."
        raise NotFoundError("\n".join(problems) or f"There are no such models in {where}. {advice}")
    return histories, problems
