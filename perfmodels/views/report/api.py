"""Making the report: loading the symbols, comparing them, and writing the page."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from perfmodels.catalog.selection import Selection
from perfmodels.common.files import write_output
from perfmodels.common.progress import Progress, counting
from perfmodels.common.text import listed, quoted, short_date
from perfmodels.comparison.regression.baselines import against_baseline
from perfmodels.comparison.regression.gate import Changes
from perfmodels.comparison.regression.trend import RECENT, trends_of
from perfmodels.errors import NotFoundError, PerfModelError
from perfmodels.measurements.history import History
from perfmodels.measurements.origin import origin
from perfmodels.store.folder import Store
from perfmodels.views.report import page
from perfmodels.views.report.content import Section, section_of

_SYMBOL_IN_PROGRESS = 40  # characters


def write_report(
    path: str | os.PathLike[str],
    symbols: Sequence[str] = (),
    selection: Selection | None = None,
    *,
    baseline: str | None = None,
    title: str | None = None,
    to: int | str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> list[str]:
    """Write the page of `perfmodel-report`.

    Args:
        path: The HTML file.
        symbols: Those to show. By default all of this host's.
        selection: The store, and which of its timings. By default the newest in the usual store.
        baseline: What to compare with, as for `perfmodels.compare`.
        title: By default it names the hosts.
        to: A size that the plots and the summaries go on to.
        progress: Is called before each symbol.

    Returns:
        The errors with single symbols, which the page has too. Such a symbol does not hold back the others.

    Raises:
        NotFoundError: A symbol that was named is not there, or there is none at all.

    Example:
        >>> from perfmodels import sample_models
        >>> write_report("report.html", ["gemm"], Selection(str(sample_models.PATH)))
        []
    """
    selection, symbols = selection or Selection(), list(dict.fromkeys(symbols))
    errors: list[str] = []
    histories = [selection.load(symbol) for symbol in symbols] or _every_history(selection, errors)
    hosts = sorted({history.host for history in histories})
    changes = None
    if baseline is not None:
        if len(hosts) > 1:
            raise NotFoundError(f"--baseline compares one host. Choose with --host among: {listed(hosts)}.")
        changes = against_baseline(symbols, baseline, selection, None)
        errors += changes.errors

    store, sections = Store(selection.store), []
    for history in counting(histories, "Report", progress, lambda history: history.symbol[:_SYMBOL_IN_PROGRESS]):
        try:
            sections.append(_section(history.towards(to), store, changes))
        except PerfModelError as error:
            errors.append(f"{quoted(history.symbol)} is left out. {error}")
    errors = list(dict.fromkeys(errors))
    whose = origin(*histories)
    title = title or f"Performance models {whose if whose.startswith('from') else f'of {listed(hosts, 4)}'}"
    html = page.render(sections, changes, errors, title, short_date(datetime.now(UTC).isoformat()))
    write_output(Path(path), html.encode())
    return errors


def _every_history(selection: Selection, errors: list[str]) -> list[History]:
    catalog, histories = selection.catalog, []
    for symbol, host in catalog.local_contents(selection.host):
        try:
            histories.append(dataclasses.replace(selection, host=host).load(symbol))
        except NotFoundError:
            continue  # it lacks the architecture or the revision that was asked for
        except PerfModelError as error:
            errors.append(str(error))
    if not histories:
        advice = "Make some with perfmodel-calibrate, or try the bundled ones with --samples."
        raise NotFoundError("\n".join(errors) or f"There are no such models in {catalog.store.path}. {advice}")
    return histories


def _section(history: History, store: Store, changes: Changes | None) -> Section:
    has_revisions = history.path is None
    trends = trends_of(history, store.run_folder(history.symbol, history.host), RECENT) if has_revisions else []
    own = [change for change in changes.changes if change.symbol == history.symbol] if changes else []
    return section_of(history, trends, own)
