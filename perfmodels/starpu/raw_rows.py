"""The samples of a multiple regression, which StarPU keeps in a CSV file of `Duration` and the parameters."""

import re
from pathlib import Path

import numpy as np

from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.starpu.folders import home_roots, starpu_host
from perfmodels.starpu.text_file import read_text

# StarPU ends the file without a newline, after a number with six decimals.
_WHOLE_ENDING = re.compile(r"(\n|[.,]\d{6})\s*\Z")
_ENDING_LENGTH = 100  # characters that are searched for it
_LARGEST_VALUE = 1e30


def raw_rows_path(root: Path, symbol: str) -> Path:
    return root / "codelets" / "tmp" / f"{symbol}.out"


def _beside(model_path: Path, symbol: str) -> Path:
    return model_path.absolute().parent.parent / "tmp" / f"{symbol}.out"


def find_raw_rows(model_path: Path) -> Path | None:
    """The model's name is a symbol with a dot, or a symbol and a host. StarPU 1.4 always writes in its home."""
    symbol, _, host = model_path.name.partition(".")
    homes = home_roots()
    paths = [_beside(model_path, model_path.name), *(raw_rows_path(home, model_path.name) for home in homes)]
    paths.append(_beside(model_path, symbol))
    if host == starpu_host():  # another host's model has nothing to do with the samples that were taken here
        paths += [raw_rows_path(home, symbol) for home in homes]
    return next((path for path in paths if path.is_file()), None)


def read_raw_rows(model_path: Path, unit: float, warn: Warn) -> Entries | None:
    """An entry for each point, or None if there are no samples. A fault is a warning, since the model is whole."""
    path = find_raw_rows(model_path)
    if path is None:
        usual = _beside(model_path, model_path.name.partition(".")[0])
        warn(Note("no-raw-rows", f"The samples of this multiple regression would be in {usual}, which does not exist."))
        return None
    try:
        return _read(path, unit, warn)
    except DataError as error:
        warn(Note("damaged-raw-rows", f"{error} None of its rows is used."))
        return None


def _read(path: Path, unit: float, warn: Warn) -> Entries | None:
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        return None
    (header_number, header), *rows = lines
    if rows and not _WHOLE_ENDING.search(text[-_ENDING_LENGTH:]):
        warn(Note("truncated", f"{path}: its last line may be cut short, so it was left out."))
        rows.pop()
    first, *params = names = [name.strip() for name in header.split(",")]
    if first != "Duration" or len(set(names)) < len(names):
        raise DataError(
            f"{path}, line {header_number}: expected 'Duration' and the parameters' names. Correct that line."
        )

    samples: dict[tuple[float, ...], list[float]] = {}
    for number, line in rows:
        if line == header:
            continue
        values = _numbers(line, len(names))
        if values is None:
            raise DataError(
                f"{path}, line {number}: expected {len(names)} numbers from 0 up, found {quoted(line[:70])}."
            )
        samples.setdefault(tuple(values[1:]), []).append(values[0] * unit)
    entries = [
        Entry.from_rounds(np.array(times), params=dict(zip(params, point, strict=True)))
        for point, times in sorted(samples.items())
    ]
    return Entries.of(entries) if entries else None


def _numbers(line: str, count: int) -> list[float] | None:
    cells = line.split(",")
    if len(cells) > count:  # with decimal commas, only the blank after a comma marks it as a separator
        cells = [cell.replace(",", ".") for cell in re.split(", |;", line)]
    try:
        values = [float(cell) for cell in cells]
    except ValueError:
        return None
    return values if len(values) == count and all(0 <= value < _LARGEST_VALUE for value in values) else None
