"""Passing over the bulk of a long log, in which a program prints the same few lines with other numbers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Report

LONG_LOG = 4 << 20  # characters
_PIECE = 1 << 16
_MOST_KEPT = 0.2  # of the pieces; with more, reading them twice would gain little


class _Piece(NamedTuple):
    first_line: int
    start: int
    end: int


def read_thinned(document: Document, read: Callable[[Document], list[Report]]) -> list[Report] | None:
    """The reports of the pieces that have a new kind of line, or None unless the others are seen not to matter.

    For that it is read a second time, with one of each kind of the other pieces put back.
    """
    pieces = list(_pieces(document.text))
    shapes: list[frozenset[bytes]] = []
    seen: set[bytes] = set()
    kept = {len(pieces) - 1}
    for place, piece in enumerate(pieces):
        lines = document.text[piece.start : piece.end].encode().translate(None, b"0123456789").split(b"\n")
        shapes.append(frozenset(lines))
        if not shapes[-1] <= seen:
            seen |= shapes[-1]
            kept |= {max(place - 1, 0), place, min(place + 1, len(pieces) - 1)}  # with what stands above and below it
        if len(kept) > _MOST_KEPT * len(pieces):
            return None
    examples = {kind: place for place, kind in enumerate(shapes) if place not in kept}

    def reports_of(places: set[int]) -> list[Report]:
        chosen = (pieces[place] for place in sorted(places))
        return read(document.in_part([(one.first_line, document.text[one.start : one.end]) for one in chosen]))

    try:
        reports = reports_of(kept)
        return reports if reports == reports_of(kept | set(examples.values())) else None
    except DataError:
        return None


def _pieces(text: str) -> Iterator[_Piece]:
    start, line = 0, 1
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield _Piece(line, start, end)
        start, line = end, line + text.count("\n", start, end)
