"""The history in a run file that is named by its path."""

import contextlib
import os
import re
from pathlib import Path

from perfmodels.catalog.source import HistoryRequest, naming
from perfmodels.common.text import quoted
from perfmodels.errors import DataError, NotFoundError
from perfmodels.measurements.history import History
from perfmodels.measurements.series import series_order
from perfmodels.store import runfile

_ENOUGH_TO_RECOGNISE = 1 << 16  # bytes
# What begins with a comment or a number is more likely a damaged model of StarPU's than a table.
_LIKE_STARPU = re.compile(rb"\s*+(#(?! OSU)|\d|\Z)")


def is_file(symbol: str) -> bool:
    # os.path, unlike Path, answers False for a symbol that is too long to be a file's name.
    return os.path.isfile(symbol)  # noqa: PTH113


class FileSource:
    """Takes the symbol as the path of a run file."""

    def load(self, request: HistoryRequest) -> History | None:
        if not is_file(request.symbol):
            return None
        path = Path(request.symbol)
        with naming(str(path)):
            try:
                run = runfile.read(path)
            except DataError:
                refuse_importable(path)
                raise
        info = run.info
        if request.host not in (None, info.host):
            raise NotFoundError(
                f"{path} was measured on host {quoted(info.host)}, not {quoted(str(request.host))}. Drop --host."
            )
        if request.revision not in (None, info.revision, info.label):
            raise NotFoundError(f"{path} holds only revision {info.revision}. Drop --revision, or name the symbol.")
        measured = [series for series in run.series if series.entries]
        if not measured:
            raise NotFoundError(f"{path} holds no samples. Calibrate {quoted(info.symbol)} again.")
        return History(info.symbol, info.host, tuple(sorted(measured, key=series_order)))


def refuse_importable(path: Path) -> None:
    """If a file that could not be loaded is another tool's output, raise an error that says to import it."""
    from perfmodels.importing.document import Document
    from perfmodels.importing.reading import format_of

    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(_ENOUGH_TO_RECOGNISE)
        if _LIKE_STARPU.match(start):
            return
        if format := format_of(Document(str(path), start)):
            raise DataError(
                f"{path} is {format} output. Store its timings with perfmodel-import, and then name a symbol."
            )
