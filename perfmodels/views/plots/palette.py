"""The colours and markers of series, for pictures and for the report alike."""

from typing import NamedTuple

# Okabe and Ito's palette for colour-blind readers, with wine for its yellow, which is faint on white.
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
COLOURS = (BLUE, VERMILION, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
GREY = "#555555"
MARKERS = "osD^vP<X>*hp"  # Matplotlib's codes


class Look(NamedTuple):
    """How one series is drawn."""

    colour: str
    marker: str


def nth_look(index: int) -> Look:
    """The look of the series at this index. Colours and markers start again when they run out."""
    return Look(COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)])
