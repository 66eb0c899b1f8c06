"""The CSV that perfmodel-export and perfmodel-display write: a row for each entry, in seconds."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from perfmodels.common.text import listed, quoted, unguarded
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.cells import SUMS_UP, TOTAL, printed
from perfmodels.importing.parsing.csv_header import delimiter_of, label
from perfmodels.importing.reader import Hints, Reader, Report, Timing
from perfmodels.importing.tables.cells import Cells
from perfmodels.importing.tables.numbers import Notation, is_missing, is_number
from perfmodels.measurements.columns import COLUMNS
from perfmodels.measurements.metrics import METRICS, TIME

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
            raise _faulty(line, error) from None
    if first := next(iter(reports.values()), None):
        first.skipped = skipped
        if left_out:
            first.notes.append(f"Left out, as they hold text: {listed(map(quoted, left_out))}.")
    return list(reports.values())


def _faulty(line: int, fault: object) -> DataError:
    return DataError(f"line {line}: {str(fault).rstrip('.')}. Correct that line.")


def _records(document: Document, above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row from the header on, after the number of its last line."""
    text = document.text.split("\n", above)[-1]
    # A name may begin with a blank, so blanks are padding only if the header has them too.
    padded = any(cell != cell.strip() for cell in text.partition("\n")[0].split(delimiter))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=padded)
    try:
        for record in reader:
            if any(cell.strip() for cell in record):
                yield above + reader.line_num, [unguarded(cell.strip() if padded else cell) for cell in record]
    except csv.Error as error:
        raise _faulty(above + reader.line_num, error) from None


def _rows(document: Document, above: int, delimiter: str) -> tuple[_Rows, list[tuple[str, str]]]:
    """The rows, and the totals that are skipped."""
    labels: list[str] = []
    rows, skipped = _Rows(), []
    for line, row in _records(document, above, delimiter):
        if set(NAMES) <= set(map(label, row)):
            labels = [_label(cell, row) for cell in row]
            named = list(filter(None, labels))
            if len(set(named)) < len(named):
                raise _faulty(line, "two columns have the same header")
            continue
        cells = {name: cell for name, cell in zip(labels, row, strict=False) if cell and name}
        if "arch" not in cells and TOTAL.fullmatch(row[0]):
            skipped.append((f"line {line} ({row[0]})", SUMS_UP))
        elif len(row) != len(labels):
            raise _faulty(line, f"it has {len(row)} cells where the header has {len(labels)}")
        else:
            rows[line] = cells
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
        values, suffixes = notation.read(Cells.of(words), np.array(list(columns[name])), whole)
        for line, word in columns[name].items():
            rows[line][name] = word if values[word] is None or word in suffixes else values[word]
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
        metric=_metric(cells.get("metric")),
        size=facts.pop("size", None),
        size_unit=str(cells.get("size_unit", "n")),
        params={name.removeprefix(PARAMETER): value for name, value in numbers.items()},
        mean=facts.get("mean", facts["time"]),
        rounding=rounding,
        recovered=rounding is not None,
        facts=facts,
    )


def _metric(cell: Any) -> str:
    """One that this version does not know is refused, since its amounts would pass for seconds."""
    name = str(cell or TIME.name).strip().lower()
    if name not in METRICS:
        raise DataError(f"its metric is {quoted(name[:40])}, and not one of: {listed(METRICS)}.")
    return name


def _number(name: str, cell: Any) -> float:
    can_be_written = isinstance(cell, str | float) or (type(cell) is int and abs(cell) < 1e30)
    number = printed(str(cell).strip()) if can_be_written else None
    if number is None or number.value < 0:
        shown = cell[:40] if isinstance(cell, str) else "..."
        raise DataError(f"{quoted(name)} is {quoted(shown)}, and no number from 0 up.")
    return number.value


def _object(cell: Any) -> dict[str, Any] | None:
    """A flat JSON object, or the text of one; None for anything else."""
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
        words.setdefault(_key_of(word), []).append(word)
    return {key: ", ".join(own) for key, own in words.items()}


def _key_of(word: str) -> str:
    if word == "cold":
        return "cache"
    return "dtype" if _DTYPE.fullmatch(word) else "implementation"


READER = Reader("csv", lambda document: _header(document) is not None, read)
