"""What an import read, as JSON and CSV."""

import dataclasses
from typing import Any

from perfmodels.common.notes import as_note
from perfmodels.importing.api import Imported
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from perfmodels.views.data.encoding import MOST_INDENTED_ENTRIES, Asides, json_text
from perfmodels.views.data.entries import entries_csv, entry_records
from perfmodels.views.text.imported import outcome, remarks


def as_json(result: Imported) -> str:
    # The histories hold every sample, which asdict would copy.
    document = dataclasses.asdict(dataclasses.replace(result, histories=()))
    del document["histories"]
    every_series = [_series(history, series) for history in result.histories for series in history.series]
    entries = sum(len(series["entries"]) for series in every_series)
    return json_text({**document, "series": every_series}, compact=entries > MOST_INDENTED_ENTRIES)


def _series(history: History, series: Series) -> dict[str, Any]:
    return {
        "symbol": history.symbol,
        "host": history.host,
        "arch": series.arch,
        "variant": series.variant_name,
        "size_unit": series.size_unit,
        "warnings": series.warnings,
        "entries": entry_records(series.entries),
    }


def as_csv(result: Imported) -> str:
    return entries_csv(result.histories)


def asides(result: Imported) -> Asides:
    return Asides([as_note(remark) for remark in remarks(result)], outcome(result))
