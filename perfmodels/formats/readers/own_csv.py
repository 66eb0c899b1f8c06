"""The CSV that perfmodel-export and perfmodel-display write: a row for each entry, in seconds."""

import csv
import io
import json
import re
from collections.abc import Mapping
from typing import Any

from perfmodels.entries import COLUMNS
from perfmodels.errors import DataError
from perfmodels.formats.readers.base import Hints, Reader, Report, Timing
from perfmodels.formats.readers.cells import printed
from perfmodels.formats.readers.document import Document
from perfmodels.text import quoted, unguarded

NAMES = ("symbol", "host", "arch", "variant", "size_unit")
PARAMETER = "param:"
_NO_PARAMETERS = {*NAMES, *COLUMNS, "metric", "device", "footprint", "samples_short"}
_HEADER = re.compile(r'^"?symbol"?([,;\t])"?host"?\1"?arch"?\1"?variant"?\1"?size_unit', re.MULTILINE)


def read(document: Document, hints: Hints) -> list[Report]:
    if (header := _HEADER.search(document.text)) is None:
        return []
    above = document.text.count("\n", 0, header.start())
    rows = csv.reader(io.StringIO(document.text[header.start() :]), delimiter=header[1])
    reports: dict[str, Report] = {}
    try:
        labels = [unguarded(label) for label in next(rows)]
        for row in rows:
            if not any(cell.strip() for cell in row) or row[: len(NAMES)] == list(NAMES):
                continue
            if len(row) != len(labels):
                raise DataError(f"it has {len(row)} cells where the header has {len(labels)}")
            cells = {label: unguarded(cell) for label, cell in zip(labels, row, strict=True) if cell and label}
            host = cells.get("host", "")
            report = reports.setdefault(host, Report(layout="perfmodels CSV", host=host or None))
            report.timings.append(timing_from(cells))
    except (DataError, csv.Error) as error:
        raise DataError(f"line {above + rows.line_num}: {str(error).rstrip('.')}. Correct that line.") from None
    return list(reports.values())


def timing_from(cells: Any) -> Timing:
    """From one exported entry, whose values are texts or numbers."""
    if not isinstance(cells, Mapping) or not all(isinstance(cells.get(name), str) for name in ("symbol", "arch")):
        raise DataError("an exported entry needs its symbol and its arch.")
    numbers = {
        name: _number(name, cell) for name, cell in cells.items() if name in COLUMNS or name not in _NO_PARAMETERS
    }
    facts = {name: numbers.pop(name) for name in COLUMNS if name in numbers}
    if "time" not in facts:
        raise DataError("an exported entry needs its time.")
    rounding = facts.pop("rounding", None)
    return Timing(
        name=cells["symbol"],
        arch=cells["arch"],
        variant=_words(cells.get("variant"), "implementation"),
        device=_object(cells.get("device")) or {},
        metric="energy" if cells.get("metric") == "energy" else "time",
        size=facts.pop("size", None),
        size_unit=str(cells.get("size_unit", "n")),
        params={name.removeprefix(PARAMETER): value for name, value in numbers.items()},
        mean=facts.get("mean", facts["time"]),
        rounding=rounding,
        recovered=rounding is not None,
        facts=facts,
    )


def _number(name: str, cell: Any) -> float:
    number = (
        printed(str(cell).strip())
        if isinstance(cell, str | float) or (type(cell) is int and abs(cell) < 1e30)
        else None
    )
    if number is None or number.value < 0:
        raise DataError(
            f"{quoted(name)} is {quoted(str(cell)[:40] if isinstance(cell, str) else '...')}, and no number from 0 up."
        )
    return number.value


def _object(cell: Any) -> dict[str, Any] | None:
    try:
        value = json.loads(cell) if isinstance(cell, str) else cell
        flat = isinstance(value, dict) and not any(isinstance(item, dict | list) for item in value.values())
        return value if flat and json.dumps(value, allow_nan=False) else None
    except (ValueError, RecursionError):
        return None


def _words(cell: Any, key: str) -> dict[str, str]:
    """An export gives a JSON object; display gives only the words."""
    found = _object(cell)
    return {name: str(word) for name, word in ({key: cell} if found is None and cell else found or {}).items()}


READER = Reader("csv", lambda document: document.has("size_unit") and bool(_HEADER.search(document.text)), read)
