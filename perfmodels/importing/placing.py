"""Deciding each timing's symbol, series and point, so that unlike timings never share a curve."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import listed, quoted
from perfmodels.errors import DataError
from perfmodels.importing import separating
from perfmodels.importing.placed import Placed, grouped
from perfmodels.importing.points import settle_points
from perfmodels.importing.reader import Timing
from perfmodels.importing.settings import Settings
from perfmodels.importing.sources import Source
from perfmodels.model.arch import CPU, UNKNOWN, in_order

_DIGEST_IN_NAME = 6  # letters


def place(sources: Sequence[Source], settings: Settings, note: Warn) -> list[Placed]:
    """Every timing that --match selects, the unusable ones too. `note` hears what is assumed."""
    placed = [one for source in sources for one in _of_source(source, settings, note)]
    by_symbol = grouped(placed, lambda one: one.symbol)
    for group in by_symbol.values():
        settle_points(group, settings, note)
        separating.by_parameters_and_device(group)
        separating.by_circumstances(group, note)
    wanted = settings.hints.size_column
    if wanted and placed and all(one.size is None for one in placed):
        known = listed(dict.fromkeys(name for one in placed for name in one.timing.axes)) or "none"
        raise DataError(f"--size-column {quoted(wanted)} is no numeric parameter of these timings. They have: {known}.")
    if not settings.repeats:
        separating.by_report(placed, note)
        if len({source.file for source in sources}) > 1:
            separating.by_file(placed, note)
    if settings.symbol is not None:
        _rename(placed, settings.symbol, len(by_symbol), note)
    return placed


def _rename(placed: list[Placed], symbol: str, names: int, note: Warn) -> None:
    if names > 1:
        note(Note("names-merged", f"{names:,} names become implementations of {symbol}; --match selects some."))
    for one in placed:
        if names > 1:
            one.variant["name"] = one.symbol
        one.symbol = symbol


def _of_source(source: Source, settings: Settings, note: Warn) -> Iterator[Placed]:
    timings = source.report.timings
    archs = _architectures({timing.arch for timing in timings}, settings.arch, note)
    for timing, symbol in zip(timings, _symbols(source, note), strict=True):
        if not settings.match or settings.selects(timing.name):
            variant = dict(timing.variant)
            if timing.kind == "region":
                variant["kind"] = "region"
            yield Placed(source, timing, symbol, archs[timing.arch], variant)


def _symbols(source: Source, note: Warn) -> Iterator[str]:
    """That of each timing. A profiler's timers that share a name get numbers."""
    report, stem = source.report, source.given.stem
    named_after_file = Path(source.file).stem if stem else None
    counts = Counter(map(_identity, report.timings)) if report.program else None
    skipped_names = {name for name, _ in report.skipped}
    numbers: Counter[object] = Counter()
    # Rows come in another order in another file, so the numbers hold only in this report.
    origin = source.digest[:_DIGEST_IN_NAME] + (f".{source.number}" if source.number else "")
    for timing in report.timings:
        symbol = stem if timing.name == named_after_file else timing.name or "(no name)"
        shares_name = (counts and counts[_identity(timing)] > 1) or (timing.cut and timing.name in skipped_names)
        if shares_name:
            numbers[_identity(timing)] += 1
            symbol += f" #{numbers[_identity(timing)]} of {origin}"
            finding = "Timers that share a name are numbered, and kept apart from each other and from other files."
            note(Note("timers-numbered", finding, "APEX's CSV output has their whole names." if timing.cut else ""))
        yield symbol


def _identity(timing: Timing) -> tuple[object, ...]:
    return timing.name, timing.arch, timing.kind, timing.metric, *timing.variant.values(), *timing.axes.values()


def _architectures(stated: set[str | None], given: str | None, note: Warn) -> dict[str | None, str]:
    """--arch names what the file does not, and renames the file's only architecture, or its only one of that kind."""
    archs = {name: name or given or UNKNOWN for name in stated}
    named = [name for name in stated if name]
    if not (given and named):
        return archs
    meant = named
    if len(named) > 1:
        meant = [name for name in named if name.startswith(CPU) == given.startswith(CPU)]
    if len(meant) == 1:
        archs[meant[0]] = given
    else:
        note(Note("arch-unchanged", f"--arch changes none of {listed(in_order(named))}, which the file names."))
    return archs
