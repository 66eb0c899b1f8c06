"""The look of every plot: colours, axes with real units, legends, fonts, and saving."""

import contextlib
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.style
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from perfmodels.common.text import printable
from perfmodels.common.units import format_bytes
from perfmodels.views.plots.ticks import COLOURS
from perfmodels.views.text.table import shortened

MARKERS = "osD^vP<X>*hp"
GREY = "#555555"

Legend = list[tuple[Artist, str]]

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.unicode_minus": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "svg.fonttype": "none",
    "text.parse_math": False,  # a $ in a name is a $
}


class Look(NamedTuple):
    colour: str
    marker: str


def nth_look(index: int) -> Look:
    return Look(COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)])


@contextlib.contextmanager
def styled(names: Sequence[str]) -> Iterator[Callable[[str], str]]:
    """Set the style, with fonts for these names. It gives a function that makes any text safe to draw."""
    family = "DejaVu Sans"
    missing = {ord(c) for name in names for c in printable(name)} - _glyphs(font_manager.findfont(family))
    families = [family]
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name) if missing else ():
        # The last-resort font has a box for every character, which would make all such names look alike.
        if font.style == "normal" and "Last Resort" not in font.name and missing & (glyphs := _glyphs(font.fname)):
            families.append(font.name)
            missing -= glyphs

    def safe(text: str) -> str:
        return "".join(c.encode("unicode_escape").decode() if ord(c) in missing else c for c in printable(text))

    with mpl.style.context("default"), mpl.rc_context({**_STYLE, "font.family": families}):
        yield safe


def _glyphs(path: str) -> set[int]:
    try:
        return set(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):
        return set()


def wrapped(text: str, width: int, lines: int) -> str:
    """What is too long loses its middle, since names differ at both ends."""
    if len(parts := textwrap.wrap(text, width) if len(text) > width else [text]) > lines:
        parts = re.findall(f".{{1,{width}}}", shortened(text, width * lines))
    return "\n".join(parts)


def add_legend(figure: Figure, items: Sequence[tuple[Artist, str]]) -> None:
    """Below the axes, where it can cover no data. The figure grows to make room."""
    labels = [wrapped(label, 80, 2) for _, label in items]
    widest = max(len(line) for label in labels for line in label.split("\n"))
    columns = max(1, min(len(items), 4, 92 // (widest + 7)))
    rows = math.ceil(len(items) / columns) + sum("\n" in label for label in labels)
    figure.set_figheight(figure.get_figheight() + 0.2 * rows)
    legend = figure.legend(
        [artist for artist, _ in items], ["x"] * len(items), loc="outside lower center", ncols=columns
    )
    # Set afterwards, because a legend drops labels that start with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def log_ticks(axis: Axis, label: Callable[[float], str]) -> None:
    """Label a log axis at round values, however few or many decades it spans. Call it once the limits are set."""
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low)
    locator: ticker.Locator
    if label is format_bytes and decades > 1:
        stride = next((s for s in (1, 2, 5, 10) if decades * 3.33 / s <= 8), 20)
        locator = ticker.FixedLocator([2.0**power for power in range(0, 70, stride)])
        axis.set_minor_locator(ticker.NullLocator())
    elif decades < 0.7:
        locator = ticker.MaxNLocator(6, steps=[1, 2, 5, 10])
    else:
        locator = ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=12)
    axis.set_major_locator(locator)
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_formatter(ticker.NullFormatter())


def encoded(figure: Figure, format: str) -> bytes:
    """Call it while the style is set."""
    content = io.BytesIO()
    figure.savefig(content, format=format)
    return content.getvalue()
