"""Finding fonts that have the characters of users' names."""

from collections.abc import Iterable
from dataclasses import dataclass

from matplotlib import font_manager

from perfmodels.common.text import printable

_MAIN_FAMILY = "DejaVu Sans"  # comes with Matplotlib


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
