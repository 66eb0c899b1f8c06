"""Reading one file with the readers that recognise it. A log may hold the outputs of several tools."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from perfmodels.errors import DataError
from perfmodels.importing import unusable
from perfmodels.importing.document import Document
from perfmodels.importing.reader import IN_ANY_TEXT, LAST_RESORT, Hints, Reader, Reading, Report, Undecided
from perfmodels.importing.readers import workbook
from perfmodels.importing.registry import all_readers
from perfmodels.importing.suggesting import suggested_patterns
from perfmodels.importing.tables import reader as any_table

MOST_LINES = 10_000_000  # of anything but a plain table

_EXCERPT = 1 << 18  # characters

LONG_LOG = 4 << 20  # characters
_PIECE = 1 << 16
_MOST_KEPT = 0.2  # of the pieces; with more, reading them twice would gain little


class UnknownFormat(Undecided):
    """The file is no tool's output, as opposed to a damaged one."""


def format_of(document: Document) -> str | None:
    """That of a tool or a table. Lines that any text may have by chance do not count."""
    readers = _recognising(document, [reader for reader in all_readers() if reader.precedence != IN_ANY_TEXT])
    return readers[0].name if readers else None


def read(document: Document, hints: Hints, format: str | None = None, pattern: str | None = None) -> list[Report]:
    """The file's reports, in its own order. With a `format`, only the readers of that name are asked."""
    if not document.content or document.content.isspace():
        raise DataError("it is empty. If the program was interrupted, run it again.")
    is_workbook = workbook.recognises(document)
    if not (format or is_workbook) and (known := unusable.by_first_bytes(document)):
        raise _refusal_by_name(known)
    if pattern is not None:
        return _by_pattern(document, hints, pattern)
    if is_workbook:
        return workbook.read(document, hints)
    if _is_large_table(document, format):
        document.keep_only_text()
        return _read_with([any_table.READER], document, hints, format)

    def read_whole(one: Document) -> list[Report]:
        return _read_with(_readers_for(one, hints, format), one, hints, format)

    thinned = read_thinned(document, read_whole) if len(document.content) > LONG_LOG else None
    return thinned or read_whole(document)


def _read_with(readers: Sequence[Reader], document: Document, hints: Hints, format: str | None) -> list[Report]:
    if hints.rate and not all(reader.precedence >= LAST_RESORT for reader in readers):
        raise DataError(f"it holds {readers[0].name} results, which are times. Drop --unit {hints.rate.text}.")
    reports: list[Report] = []
    for reader in readers:
        read_already = [_times(report) for report in reports if report.timings]
        reports += [report for report in reader.read(document, hints) if _times(report) not in read_already]
    if not reports:
        advice = "Check the file, or drop --from." if format else "Check the file."
        raise DataError(f"it holds no {readers[0].name} results. {advice}")
    layouts = dict.fromkeys(report.layout for report in reports)
    if len(readers) > 1 and len(layouts) > 1:
        reports[0].notes.append(f"The file's reports are counted format by format: {'; then '.join(layouts)}.")
    return reports


def _is_large_table(document: Document, format: str | None) -> bool:
    """Told by its two ends, since asking every reader about all of it would take longer than reading it."""
    if len(document.content) < 4 * _EXCERPT:
        return False
    return _recognising(document.excerpt(_EXCERPT), _named(format)) == [any_table.READER]


def _named(format: str | None) -> list[Reader]:
    return [reader for reader in all_readers() if format in (None, reader.name)]


def _by_pattern(document: Document, hints: Hints, pattern: str) -> list[Report]:
    from perfmodels.importing import pattern as by_pattern

    try:
        return by_pattern.read(document, hints, pattern)
    except by_pattern.NoMatch as error:
        raise UnknownFormat(str(error), _ways_in(document)) from None


def _ways_in(document: Document) -> list[Reading]:
    """For a file that is not understood: the options with which it would be read."""
    if document.text.lstrip().startswith(("{", '["', "[[", "[{", "[\n")):
        return [Reading("To read its JSON as a table of times", ["--from", "json"], unit="s")]
    return suggested_patterns(document.text)


def _refusal_by_name(known: unusable.Unusable) -> UnknownFormat:
    choices = [Reading("To read these lines", ["--pattern", known.pattern, *known.options])] if known.pattern else []
    return UnknownFormat(
        f"it is {known.name}, and {'has no reader' if choices else 'cannot be imported'}. {known.advice}".strip(),
        choices,
    )


def _readers_for(document: Document, hints: Hints, format: str | None) -> list[Reader]:
    if max(document.content.count(b"\n"), document.content.count(b"\r")) > MOST_LINES:
        raise DataError(f"it has more than the limit of {MOST_LINES:,} lines. Split it, and import the parts.")
    candidates = _named(format)
    readers = _recognising(document, candidates)
    if not format:
        is_no_tools = all(reader.precedence >= LAST_RESORT for reader in readers)
        if hints.describe_a_table and readers and all(reader.is_plain_table for reader in readers):
            return [any_table.READER]
        if is_no_tools and not hints.describe_a_table and (known := unusable.by_text(document)):
            raise _refusal_by_name(known)
    if len(readers) > 1:  # --size N,N follows the file's order
        return sorted(readers, key=lambda reader: _first_line(reader, document))
    if readers or format:
        return readers or candidates[-1:]
    raise UnknownFormat(
        "it holds no table of timings that is known here. 'perfmodel-import --help' lists the formats, and --pattern "
        "reads any other. StarPU's models and our own run files need no import, as every command takes their paths.",
        _ways_in(document),
    )


def _recognising(document: Document, readers: Sequence[Reader]) -> list[Reader]:
    """Those of the lowest `precedence` that recognise it."""
    for precedence in sorted({reader.precedence for reader in readers}):
        found = [reader for reader in readers if reader.precedence == precedence and reader.recognises(document)]
        if found:
            return found
    return []


def _first_line(reader: Reader, document: Document) -> int:
    """How many lines it needs to recognise the file."""
    lines = document.text.split("\n")

    def recognises(count: int) -> bool:
        return reader.recognises(Document.of_text(document.name, "\n".join(lines[:count])))

    return bisect.bisect_left(range(len(lines)), True, key=recognises)


def _times(report: Report) -> list[tuple[str, float]]:
    return [(timing.name, timing.mean) for timing in report.timings]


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
