"""Finding reports that are one run in two layouts, as a .dat file and its printed text are."""

from collections.abc import Sequence

from perfmodels.importing.reader import Timing
from perfmodels.importing.sources import Source, usable

_FEWEST = 3  # timings; fewer may agree by chance
_THREE_DIGITS = 0.006


def without_twins(sources: Sequence[Source]) -> tuple[list[Source], list[tuple[Source, Source]]]:
    """The sources to keep; and each one dropped, with the fuller one that stands for it."""
    kept: dict[object, dict[str, list[Source]]] = {}
    copies: dict[object, Source] = {}
    dropped = []
    for source in sorted(sources, key=_vagueness):
        point = source.size, tuple(source.axes.items())
        layouts = kept.setdefault((*point, len(source.report.timings)), {})
        others = (other for layout, some in layouts.items() if layout != source.report.layout for other in some)
        twin = copies.get((*point, source.digest, source.number)) or next((o for o in others if _same(source, o)), None)
        if twin:
            dropped.append((source, twin))
        else:
            copies[*point, source.digest, source.number] = source
            layouts.setdefault(source.report.layout, []).append(source)
    gone = {id(source) for source, _ in dropped}
    return [source for source in sources if id(source) not in gone], dropped


def _vagueness(source: Source) -> tuple[bool, bool, float]:
    timings = [timing for timing in source.report.timings if usable(timing)]
    rounding = sum((timing.rounding or 0) / timing.mean for timing in timings)
    return not any(timing.raw for timing in timings), all(timing.stddev is None for timing in timings), rounding


def _same(one: Source, other: Source) -> bool:
    """By the numbers alone, since one layout may demangle the names."""
    ours, theirs = (sorted(source.report.timings, key=lambda timing: timing.mean) for source in (one, other))
    return len(ours) >= _FEWEST and all(map(_agree, ours, theirs))


def _agree(one: Timing, other: Timing) -> bool:
    exact = one.rounding is not None or other.rounding is not None
    slack = (one.rounding or 0) + (other.rounding or 0) + (1e-5 if exact else _THREE_DIGITS) * one.mean
    return abs(one.mean - other.mean) <= 1.01 * slack
