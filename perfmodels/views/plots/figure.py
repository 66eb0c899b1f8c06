"""What all pictures share: Matplotlib's style, titles, legends, logarithmic axes and encoding."""

import contextlib
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib as mpl
import matplotlib.style
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from perfmodels.common.text import printable
from perfmodels.fitting import LEVEL
from perfmodels.views.plots.palette import GREY, Look
from perfmodels.views.plots.ticks import Ticks, powers_of_two, reaching_the_ends, size_ticks, size_title
from perfmodels.views.text.table import shortened

Safe = Callable[[str], str]
"""Spells out the characters of a text that the fonts cannot draw."""

LINE_WIDTH = 1.3  # points
BAND_OPACITY = 0.16
TITLE_SIZE = 11  # points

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

# A legend's layout, in characters.
_LEGEND_WIDTH = 92
_LABEL_WIDTH = 80
_SAMPLE_WIDTH = 7  # what the sample of a line and the gaps add to a label
_MOST_LEGEND_COLUMNS = 4
_LEGEND_ROW_HEIGHT = 0.2  # inches

_MOST_BINARY_TICKS = 8
_DOUBLINGS_PER_DECADE = 3.33
_LINEAR_TICKS_BELOW = 0.7  # decades; a shorter axis holds too few of 1, 2, 5, 10, ...
_WHOLE_DECADES_FROM = 2.5  # decades; a longer axis holds too many of them

_MAIN_FAMILY = "DejaVu Sans"  # comes with Matplotlib


class LegendItem(NamedTuple):
    """A sample of something that is drawn, and what it stands for."""

    sample: Artist
    label: str


@contextlib.contextmanager
def styled(names: Sequence[str]) -> Iterator[Safe]:
    """Set the style, with fonts for these names. It yields the function that makes their text safe to draw."""
    fonts = fonts_for(names)
    with mpl.style.context("default"), mpl.rc_context({**_STYLE, "font.family": fonts.families}):
        yield fonts.safe


def encoded(figure: Figure, format: str) -> bytes:
    """The content of a "png", "svg" or "pdf" file. Call it while the style is set."""
    content = io.BytesIO()
    figure.savefig(content, format=format)
    return content.getvalue()


def wrapped(text: str, width: int, lines: int) -> str:
    """The text on at most `lines` lines. One that is too long loses its middle, since names differ at both ends."""
    if len(text) <= width:
        return text
    parts = textwrap.wrap(text, width)
    if len(parts) > lines:
        parts = re.findall(f".{{1,{width}}}", shortened(text, width * lines))
    return "\n".join(parts)


def wrapped_title(title: str) -> str:
    """A picture's title, broken to its width."""
    return wrapped(title, width=70, lines=3)


# Legends


def series_item(look: Look, label: str) -> LegendItem:
    """The legend's item for a series that is drawn as a line with markers."""
    return LegendItem(Line2D([], [], color=look.colour, marker=look.marker, markersize=5, lw=LINE_WIDTH), label)


def line_item(style: Any, label: str, width: float = LINE_WIDTH) -> LegendItem:
    """The legend's item for a style of line, whatever its colour."""
    return LegendItem(Line2D([], [], color=GREY, lw=width, ls=style), label)


def interval_item() -> LegendItem:
    """The legend's item for the shaded band around a model."""
    return LegendItem(Patch(color=GREY, alpha=0.2, linewidth=0), f"{LEVEL:.0%} interval")


def add_legend(figure: Figure, items: Sequence[LegendItem]) -> None:
    """Put a legend below the axes, where it can cover no data. The figure grows to make room."""
    items = [LegendItem(item.sample, wrapped(item.label, _LABEL_WIDTH, lines=2)) for item in items]
    widest = max(len(line) for item in items for line in item.label.split("\n"))
    columns_that_fit = _LEGEND_WIDTH // (widest + _SAMPLE_WIDTH)
    columns = max(1, min(len(items), _MOST_LEGEND_COLUMNS, columns_that_fit))
    second_lines = sum("\n" in item.label for item in items)
    rows = math.ceil(len(items) / columns) + second_lines
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_HEIGHT * rows)
    _place_legend(figure, items, loc="outside lower center", ncols=columns)


def add_side_legend(axes: Axes, items: Sequence[LegendItem]) -> None:
    """Put a legend to the right of one panel."""
    _place_legend(axes, items, loc="upper left", bbox_to_anchor=(1, 1))


def _place_legend(owner: Figure | Axes, items: Sequence[LegendItem], **placement: Any) -> None:
    # Matplotlib drops labels that start with an underscore, so the real ones replace placeholders afterwards.
    legend = owner.legend([item.sample for item in items], ["x"] * len(items), **placement)
    for text, item in zip(legend.get_texts(), items, strict=True):
        text.set_text(item.label)


# Axes


def log_ticks(axis: Axis, ticks: Ticks) -> None:
    """Label a log axis at round values, however few or many decades it spans. Call it once the limits are set."""
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low)
    if ticks.binary and decades > 1:
        locator = _binary_locator(decades)
        axis.set_minor_locator(ticker.NullLocator())
    else:
        locator = _decimal_locator(decades)
    locator.set_axis(axis)
    values = reaching_the_ends(list(locator.tick_values(low, high)), (low, high), ticks.binary)
    axis.set_major_locator(ticker.FixedLocator(values))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: ticks.label(value)))
    axis.set_minor_formatter(ticker.NullFormatter())


def _binary_locator(decades: float) -> ticker.Locator:
    doublings = decades * _DOUBLINGS_PER_DECADE
    stride = next((stride for stride in (1, 2, 5, 10) if doublings / stride <= _MOST_BINARY_TICKS), 20)
    return ticker.FixedLocator(powers_of_two(stride))


def _decimal_locator(decades: float) -> ticker.Locator:
    if decades < _LINEAR_TICKS_BELOW:
        return linear_locator(6)
    if decades < _WHOLE_DECADES_FROM:
        return ticker.LogLocator(subs=(1, 2, 5), numticks=12)
    return ticker.LogLocator(subs=(1,), numticks=12)


def linear_locator(most_intervals: int) -> ticker.Locator:
    """Evenly spaced ticks, at steps of 1, 2 or 5 times a power of ten."""
    return ticker.MaxNLocator(most_intervals, steps=[1, 2, 5, 10])


def label_size_axis(axes: Axes, size_unit: str | None, axis: str, safe: Safe) -> None:
    """Give ticks and a title to an x axis that shows the size, or the parameter named `axis`."""
    log_ticks(axes.xaxis, size_ticks(size_unit, axis))
    axes.set_xlabel(safe(size_title(size_unit, axis)))


def limits_of_rows(count: int) -> tuple[float, float]:
    """The limits of a y axis with a row at each whole number, the first at the top."""
    return count - 0.5, -0.5


@dataclass(frozen=True)
class Fonts:
    """The font families to draw with, in order of preference."""

    families: list[str]
    missing: set[int]
    """The code points that were asked for and that no installed font has."""

    def safe(self, text: str) -> str:
        """The text with each character that cannot be drawn spelled out as an escape sequence."""
        return "".join(map(self._drawable, printable(text)))

    def _drawable(self, character: str) -> str:
        if ord(character) in self.missing:
            return character.encode("unicode_escape").decode()
        return character


def fonts_for(names: Iterable[str]) -> Fonts:
    """The main font, followed by as many installed ones as it takes to draw these names."""
    needed = {ord(character) for name in names for character in printable(name)}
    missing = needed - _code_points(font_manager.findfont(_MAIN_FAMILY))
    families = [_MAIN_FAMILY]
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        if not missing:
            break
        # The last-resort font has a box for every character, which would make all such names look alike.
        if font.style != "normal" or "Last Resort" in font.name:
            continue
        supplied = missing & _code_points(font.fname)
        if supplied:
            families.append(font.name)
            missing -= supplied
    return Fonts(families, missing)


def _code_points(font_path: str) -> set[int]:
    """The characters that a font has. A file that cannot be read has none."""
    try:
        return set(font_manager.get_font(font_path).get_charmap())
    except (OSError, RuntimeError):
        return set()
