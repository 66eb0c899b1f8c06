"""What perfmodel-display shows, in each format."""

from collections.abc import Callable, Sequence

from perfmodels.model.history import History
from perfmodels.prediction.analysis import analyse
from perfmodels.views import tables
from perfmodels.views.data import display as display_data
from perfmodels.views.page import page_for
from perfmodels.views.text import display as display_text


def render(
    histories: Sequence[History],
    format: str,
    *,
    warn: Callable[[str], None],
    terms: str | None = None,
    counters: bool = False,
    note_absent: bool = False,
    several: bool = False,
) -> str:
    """`note_absent` says if CPU or CUDA has no samples. `several` makes JSON a list, however many there are."""
    analysed = [(history, analyse(history, terms)) for history in histories]
    if format == "json":
        documents = [display_data.document(history, analyses) for history, analyses in analysed]
        entries = sum(len(series.entries) for history in histories for series in history.series)
        return tables.as_json(documents if several else documents[0], compact=entries > tables.LONG)
    if format == "csv":
        for history, analyses in analysed:
            for analysis in analyses:
                for warning in analysis.warnings:
                    warn(f"{history.symbol} on {analysis.name}: {warning}")
        return display_data.counters_csv(histories) if counters else display_data.entries_csv(histories)
    page = page_for(format)
    for history, analyses in analysed:
        display_text.write(page, history, analyses, counters=counters, note_absent=note_absent)
    return page.text()
