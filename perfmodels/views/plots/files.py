"""Writing the picture of `perfmodel-plot` to a file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from perfmodels.common.files import write_output
from perfmodels.common.notes import Warn, warn_user
from perfmodels.measurements.history import History
from perfmodels.store.names import folder_name
from perfmodels.views.plots.plot import PlotOptions, picture

_PLAIN_NAME = re.compile(r"\w[\w+.-]{0,59}")
# Windows keeps these for its devices, whatever follows the dot.
_RESERVED_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def write_plot(
    histories: Sequence[History],
    path: str | os.PathLike[str] | None = None,
    options: PlotOptions | None = None,
    warn: Warn = warn_user,
) -> Path:
    """Draw the timings and models of these histories in one picture, and write it to a file.

    Args:
        histories: What to draw. Their series must have the same metric, and sizes of the same unit.
        path: A file whose suffix, .png, .svg or .pdf, gives the format. By default it is `default_path`.
        options: What the picture shows.
        warn: Hears the warnings about the series.

    Returns:
        The path of the file.

    Raises:
        DataError: There is nothing to draw, or the series or the options do not suit one picture.
        PerfModelError: The file cannot be written, or holds stored timings.

    Example:
        >>> from perfmodels import load, sample_models
        >>> gemm = load("gemm", store=sample_models.PATH)
        >>> write_plot([gemm], options=PlotOptions(show="flops", extend=10)).name
        'gemm.png'
    """
    path = default_path(histories) if path is None else Path(path)
    format = path.suffix.removeprefix(".").lower()
    write_output(path, picture(histories, format, options or PlotOptions(), warn))
    return path


class Picture(NamedTuple):
    """A plot's file, which a notebook shows."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_png_(self) -> bytes | None:
        return self.path.read_bytes() if self.path.suffix.lower() == ".png" else None


def shown_plot(history: History, path: str | os.PathLike[str] | None) -> Picture:
    return Picture(write_plot([history], path))


def default_path(histories: Sequence[History]) -> Path:
    """A PNG file in the current folder that is named after the symbols, such as "axpy+copy.png"."""
    name = "+".join(dict.fromkeys(history.symbol for history in histories))
    if not _PLAIN_NAME.fullmatch(name) or _RESERVED_NAME.match(name):
        # A symbol is any text. This gives a name that is safe, and still differs from every other symbol's.
        name = folder_name(name)
    return Path(f"{name}.png")
