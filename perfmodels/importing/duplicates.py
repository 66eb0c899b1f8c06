"""Finding reports that are one run in two layouts, as a .dat file and its printed text are."""

from collections.abc import Sequence
from typing import NamedTuple

from perfmodels.importing.reader import Timing
from perfmodels.importing.sources import Source

_FEWEST = 3  # timings; fewer may agree by chance
# How far apart two printings of one time may be, as a share of it.
_SIX_DIGITS = 1e-5  # where their rounding is known, and is added to this
_THREE_DIGITS = 0.006  # where it is not


class Duplicate(NamedTuple):
    dropped: Source
    kept: Source
    """The one that stands for it, being as full or fuller."""


def without_duplicates(sources: Sequence[Source]) -> tuple[list[Source], list[Duplicate]]:
    """The sources to keep, in their order, and the others."""
    by_layout: dict[object, dict[str, list[Source]]] = {}
    by_content: dict[object, Source] = {}
    duplicates = []
    for source in sorted(sources, key=_vagueness):
        point = source.given.size, tuple(source.given.axes.items())
        content = point, source.digest, source.number
        comparable = by_layout.setdefault((point, len(source.report.timings)), {})
        if original := by_content.get(content) or _in_another_layout(source, comparable):
            duplicates.append(Duplicate(source, original))
        else:
            by_content[content] = source
            comparable.setdefault(source.report.layout, []).append(source)
    dropped = {id(duplicate.dropped) for duplicate in duplicates}
    return [source for source in sources if id(source) not in dropped], duplicates


def _in_another_layout(source: Source, by_layout: dict[str, list[Source]]) -> Source | None:
    others = (other for layout, some in by_layout.items() if layout != source.report.layout for other in some)
    return next((other for other in others if _same(source, other)), None)


def _vagueness(source: Source) -> tuple[bool, bool, float]:
    """A sort key that puts first the source with raw samples, then with deviations, then with more digits."""
    timings = [timing for timing in source.report.timings if timing.is_usable]
    rounding = sum((timing.rounding or 0) / timing.mean for timing in timings)
    return not any(timing.raw for timing in timings), all(timing.stddev is None for timing in timings), rounding


def _same(one: Source, other: Source) -> bool:
    """By the numbers alone, since one layout may demangle the names."""
    ours, theirs = (sorted(source.report.timings, key=lambda timing: timing.mean) for source in (one, other))
    return len(ours) >= _FEWEST and all(map(_agree, ours, theirs))


def _agree(one: Timing, other: Timing) -> bool:
    exact = one.rounding is not None or other.rounding is not None
    slack = (one.rounding or 0) + (other.rounding or 0) + (_SIX_DIGITS if exact else _THREE_DIGITS) * one.mean
    return abs(one.mean - other.mean) <= 1.01 * slack
