"""The CSV that perfmodel-export and perfmodel-display write: a row for each entry, in seconds."""

import csv
import io
import json
import re
from collections.abc import Mapping
from typing import Any

from perfmodels.common.text import listed, quoted, unguarded
from perfmodels.errors import DataError
from perfmodels.importing.cells import SUMS_UP, TOTAL, printed
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.importing.readers.tool_header import delimiter_of, label
from perfmodels.importing.tables.numbers import Notation, is_missing, is_number
from perfmodels.model.entries import COLUMNS

NAMES = ("symbol", "host", "arch", "variant", "size_unit")
PARAMETER = "param:"
_NO_PARAMETERS = {*NAMES, *COLUMNS, "metric", "device", "footprint", "samples_short"}
_COUNTS = ("size", "samples", "repeats", "flops", "data_bytes", "moved_bytes")
_DTYPE = re.compile(r"(?:float|complex|u?int)\d+")

_Rows = dict[int, dict[str, Any]]  # by line


def _header(document: Document) -> tuple[int, str] | None:
    """The lines above it, and its delimiter."""
    lines = document.text.split("\n") if "variant" in document.text.lower() else []
    return next(((n, mark) for n, line in enumerate(lines) if (mark := delimiter_of(line, set(NAMES)))), None)


def read(document: Document, hints: Hints) -> list[Report]:
    if (header := _header(document)) is None:
        return []
    rows, skipped = _rows(document, *header)
    left_out = _parse_numbers(rows, header[1], hints)
    reports: dict[str, Report] = {}
    for line, cells in rows.items():
        host = cells.get("host", "")
        report = reports.setdefault(host, Report(layout="perfmodels CSV", host=host or None))
        try:
            report.timings.append(timing_from({name: cell for name, cell in cells.items() if name not in left_out}))
        except DataError as error:
            raise DataError(f"line {line}: {str(error).rstrip('.')}. Correct that line.") from None
    for report in list(reports.values())[:1]:
        report.skipped = skipped
        report.notes += [f"Left out, as they hold text: {listed(map(quoted, left_out))}."] if left_out else []
    return list(reports.values())


def _rows(document: Document, above: int, delimiter: str) -> tuple[_Rows, list[tuple[str, str]]]:
    text = document.text.split("\n", above)[-1]
    # A name may begin with a blank, so blanks are padding only if the header has them too.
    padded = any(cell != cell.strip() for cell in text.partition("\n")[0].split(delimiter))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=padded)
    labels, rows, skipped = list[str](), _Rows(), []
    try:
        for record in reader:
            row = [unguarded(cell.strip() if padded else cell) for cell in record]
            if set(NAMES) <= set(map(label, row)):
                labels = [_label(cell, row) for cell in row]
                if len(set(labels) - {""}) < len(labels) - labels.count(""):
                    raise DataError("two columns have the same header")
            elif any(cell.strip() for cell in row):
                cells = {name: cell for name, cell in zip(labels, row, strict=False) if cell and name}
                if "arch" not in cells and TOTAL.fullmatch(row[0]):
                    skipped.append((f"line {above + reader.line_num} ({row[0]})", SUMS_UP))
                elif len(row) != len(labels):
                    raise DataError(f"it has {len(row)} cells where the header has {len(labels)}")
                else:
                    rows[above + reader.line_num] = cells
    except (DataError, csv.Error) as error:
        raise DataError(f"line {above + reader.line_num}: {str(error).rstrip('.')}. Correct that line.") from None
    return rows, skipped


def _label(cell: str, header: list[str]) -> str:
    """A parameter keeps its case, and may be `Size` beside `size`."""
    if cell.lower().startswith(PARAMETER):
        return PARAMETER + cell[len(PARAMETER) :]
    return label(cell) if label(cell) in _NO_PARAMETERS and label(cell) not in header else cell


def _parse_numbers(rows: _Rows, delimiter: str, hints: Hints) -> list[str]:
    """Turn cells into numbers as any table's are, and name the added columns that hold text."""
    columns: dict[str, dict[int, str]] = {}
    for line, cells in rows.items():
        for name in cells.keys() - (_NO_PARAMETERS - set(COLUMNS)):
            columns.setdefault(name, {})[line] = cells[name].strip()
    texts = [
        name
        for name, column in sorted(columns.items())
        if name not in COLUMNS and not name.startswith(PARAMETER)
        if 2 * sum(is_number(cell) or is_missing(cell) for cell in column.values()) <= len(column)
    ]
    numeric = {name: list(column.values()) for name, column in sorted(columns.items()) if name not in texts}
    notation = Notation(hints.decimal, delimiter, list(numeric.values()))
    for name, words in numeric.items():
        # As exported, a size of 1.125 is just that.
        whole = name in _COUNTS and (delimiter == ";" or any("," in word for word in words))
        values, suffixes = notation.read(words, list(columns[name]), whole)
        for line, word, value in zip(columns[name], words, values, strict=True):
            rows[line][name] = word if value is None or word in suffixes else value
    return texts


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
        variant=_variant(cells.get("variant")),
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


def _variant(cell: Any) -> dict[str, str]:
    """An export gives a JSON object; display gives only the words, and a calibration's tell what they are."""
    if (found := _object(cell)) is not None or not cell:
        return {name: str(word) for name, word in (found or {}).items()}
    words: dict[str, list[str]] = {}
    for word in str(cell).split(", "):
        key = "cache" if word == "cold" else "dtype" if _DTYPE.fullmatch(word) else "implementation"
        words.setdefault(key, []).append(word)
    return {key: ", ".join(own) for key, own in words.items()}


READER = Reader("csv", lambda document: _header(document) is not None, read)
