"""Deciding each timing's symbol, series and point, so that unlike timings never share a curve."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import listed, quoted
from perfmodels.common.units import format_size
from perfmodels.errors import DataError
from perfmodels.importing import separating
from perfmodels.importing.parsing.axes import Axes
from perfmodels.importing.placed import Placed, grouped
from perfmodels.importing.reader import Timing
from perfmodels.importing.settings import Settings
from perfmodels.importing.sources import Source
from perfmodels.measurements.arch import CPU, UNKNOWN, in_order

_SIZE_NAMES = re.compile(r"n|(\w*_)?size|(n|num)_?(elements|items)|elements|items|(\w*_|n)?bytes|len|length|count")
_SETTING_NAMES = re.compile(r"(n|num|max)?_?(threads?|ranks?|procs?|processes|cores?|workers?|gpus?|seed|device)")
_SHAPE_OF_LAUNCH = re.compile(r"(block|tile|chunk|batch|grid|group|step|page)_?size")
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|\W+")
_LARGEST_AMOUNT = 1e30
_LARGEST_EXPONENT = 64

_OWN_SIZE = Note("own-size", "Timings that have a size of their own keep it.")

_DIGEST_IN_NAME = 6  # letters


def settle_points(group: Sequence[Placed], settings: Settings, note: Warn) -> None:
    """For all of a symbol's timings at once, so that an axis means the same in every file."""
    rows: list[Axes] = [{**one.timing.axes, **one.source.given.axes} for one in group]
    numeric = _numeric([*rows, *(one.timing.params for one in group)])
    candidates = list(dict.fromkeys(name for row in rows for name in row if name in numeric))
    size_axis = None
    if all(one.timing.size is None for one in group):
        size_axis = _size_axis(candidates, settings, size_is_given=any(one.source.given.size for one in group))
    # A model on logarithms cannot use a parameter that is 0 somewhere, as an on-off switch is.
    parameters = {name for name, values in numeric.items() if name != "size" and all(values)}

    for one, row in zip(group, rows, strict=True):
        own_size = float(row.pop(size_axis)) if size_axis is not None and size_axis in row else one.timing.size
        _set_size(one, own_size, size_axis, settings, note)
        _set_others(one, {**row, **one.timing.params}, parameters)

    if len(candidates) > 1 and size_axis:
        note(Note("size-chosen", f"The size is {size_axis}, of {listed(candidates)}; --size-column chooses another."))
    elif len(candidates) > 1 and all(one.size is None for one in group):
        note(Note("no-size", f"None of {listed(candidates)} is taken for the size; --size-column chooses one."))


def _numeric(rows: Sequence[Mapping[str, float | str]]) -> dict[str, list[float | str]]:
    """The values of each setting that is a number from 0 up in every row that has it."""
    values: dict[str, list[float | str]] = {}
    for row in rows:
        for name, value in row.items():
            values.setdefault(name, []).append(value)
    return {name: found for name, found in values.items() if all(map(_is_amount, found))}


def _is_amount(value: float | str) -> bool:
    return not isinstance(value, str) and 0 <= value < _LARGEST_AMOUNT


def _size_axis(candidates: Sequence[str], settings: Settings, size_is_given: bool) -> str | None:
    """The one that the user named, else the only one that is named like a size, else the only one that may be."""
    if wanted := settings.hints.size_column:
        return next((name for name in candidates if name.casefold() == wanted.casefold()), None)
    words = {name: _WORD_BOUNDARY.sub("_", name).lower().strip("_") for name in candidates}
    named_so = [
        name for name, word in words.items() if _SIZE_NAMES.fullmatch(word) and not _SHAPE_OF_LAUNCH.fullmatch(word)
    ]
    if named_so == ["n"] and {"m", "k"} & set(words.values()):
        return None  # of m, n and k none is the size, though one has its name
    if len(named_so) == 1:
        return named_so[0]
    possible = [name for name, word in words.items() if not _SETTING_NAMES.fullmatch(word)]
    return possible[0] if len(possible) == 1 and not size_is_given else None


def _set_size(one: Placed, own_size: float | None, size_axis: str | None, settings: Settings, note: Warn) -> None:
    given_size = one.source.given.size
    if own_size is not None and given_size is not None:
        note(_OWN_SIZE)
    size = given_size if own_size is None else own_size
    if size is None:
        return
    if settings.size_log2 and one.timing.curve:
        raise DataError(f"{one.source.file}: so many sizes are no exponents. Drop --size-log2.")
    if settings.size_log2 and size > _LARGEST_EXPONENT:
        raise DataError(f"{one.source.file}: the size {format_size(size)} is no exponent. Drop --size-log2.")
    one.size = 2.0**size if settings.size_log2 else size
    in_bytes = own_size is not None and size_axis is not None and "byte" in size_axis.lower()
    one.size_unit = settings.size_unit or ("bytes" if in_bytes else one.timing.size_unit)
    name = size_axis or one.timing.size_name
    if own_size is not None and name and name.isidentifier() and not _SIZE_NAMES.fullmatch(name.lower()):
        one.size_name = name


def _set_others(one: Placed, others: Axes, parameters: Collection[str]) -> None:
    for name, value in others.items():
        if name in parameters:
            one.params[name] = float(value)
        elif isinstance(value, str):
            one.variant[name] = value
        else:
            one.variant[name] = f"{name}={value:.12g}"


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
