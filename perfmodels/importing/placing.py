"""Deciding each timing's symbol, series and point, so that unlike timings never share a curve."""

import math
import os
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from perfmodels.common.text import counted, listed, quoted
from perfmodels.common.units import format_size
from perfmodels.errors import DataError
from perfmodels.importing.reader import Timing
from perfmodels.importing.settings import Settings
from perfmodels.importing.sources import Source, usable
from perfmodels.model import architectures
from perfmodels.model.history import SeriesKey
from perfmodels.store.pooling import FAR_APART

UNKNOWN = "unknown"

_SIZE_NAMES = re.compile(r"n|(\w*_)?size|(n|num)_?(elements|items)|elements|items|(\w*_|n)?bytes|len|length|count")
_SETTING_NAMES = re.compile(r"(n|num|max)?_?(threads?|ranks?|procs?|processes|cores?|workers?|gpus?|seed|device)")
_SHAPE_OF_LAUNCH = re.compile(r"(block|tile|chunk|batch|grid|group|step|page)_?size")


@dataclass(slots=True)
class Placed:
    source: Source
    timing: Timing
    symbol: str
    arch: str
    variant: dict[str, str]
    size: float | None
    size_unit: str | None
    params: dict[str, float]

    @property
    def key(self) -> SeriesKey:
        return SeriesKey(self.arch, tuple(sorted(self.variant.items())), self.timing.metric, self.size_unit)

    @property
    def point(self) -> tuple[object, ...]:
        return self.size, *sorted(self.params.items())


def place(sources: Sequence[Source], settings: Settings, notes: list[str]) -> list[Placed]:
    """Every timing that --match selects, the unusable ones too."""
    placed = [one for source in sources for one in _of_source(source, settings, notes)]
    by_symbol: dict[str, list[Placed]] = {}
    for one in placed:
        by_symbol.setdefault(one.symbol, []).append(one)
    for group in by_symbol.values():
        _settle_axes(group, settings, notes)
    wanted = settings.hints.size_column
    if wanted and placed and all(one.size is None for one in placed):
        known = listed(dict.fromkeys(name for one in placed for name in one.timing.axes)) or "none"
        raise DataError(f"--size-column {quoted(wanted)} is no numeric parameter of these timings. They have: {known}.")
    if not settings.repeats:
        _part_reports(placed, notes)
    if not settings.repeats and len({source.file for source in sources}) > 1:
        _part_files(placed, notes)
    if settings.symbol is not None:
        if len(by_symbol) > 1:
            notes.append(f"{len(by_symbol):,} names become implementations of {settings.symbol}; --match selects some.")
        for one in placed:
            one.variant |= {"name": one.symbol} if len(by_symbol) > 1 else {}
            one.symbol = settings.symbol
    return placed


def _of_source(source: Source, settings: Settings, notes: list[str]) -> Iterable[Placed]:
    report = source.report
    archs = _architectures({timing.arch for timing in report.timings}, settings.arch, notes)

    def identity(timing: Timing) -> tuple[object, ...]:
        return timing.name, timing.arch, timing.kind, *timing.variant.values(), *timing.axes.values()

    alike = Counter(map(identity, report.timings) if report.program else ())
    unlisted, seen = {name for name, _ in report.skipped}, Counter[object]()
    for timing in report.timings:
        symbol = source.stem if source.stem and timing.name == Path(source.file).stem else timing.name or "(no name)"
        if (alike and alike[identity(timing)] > 1) or (timing.cut and timing.name in unlisted):
            seen[identity(timing)] += 1
            # Rows come in another order in another file, so their numbers mean nothing there.
            symbol += f" #{seen[identity(timing)]} of {source.digest[:6]}{f'.{source.number}' * bool(source.number)}"
            notes.append(
                "Timers that share a name are numbered, and kept apart from each other and from other files."
                + " APEX's CSV output has their whole names." * timing.cut
            )
        if not settings.match or settings.selects(timing.name):
            variant = {**timing.variant, **({"kind": "region"} if timing.kind == "region" else {})}
            yield Placed(source, timing, symbol, archs[timing.arch], variant, None, None, {})


def _architectures(stated: set[str | None], given: str | None, notes: list[str]) -> dict[str | None, str]:
    """--arch names what the file does not, and renames the file's only architecture, or its only one of that kind."""
    archs = {name: name or given or UNKNOWN for name in stated}
    named = [name for name in stated if name]
    if given and named:
        alike = (
            named if len(named) == 1 else [name for name in named if name.startswith("cpu") == given.startswith("cpu")]
        )
        if len(alike) == 1:
            archs[alike[0]] = given
        else:
            notes.append(
                f"--arch changes none of {listed(sorted(named, key=architectures.order))}, which the file names."
            )
    return archs


def _settle_axes(group: list[Placed], settings: Settings, notes: list[str]) -> None:
    """For all of a symbol's timings at once, so that an axis means the same in every file."""
    axes = [{**one.timing.axes, **one.source.axes} for one in group]
    values: dict[str, list[float | str]] = {}
    for row in [*axes, *(one.timing.params for one in group)]:
        for name, value in row.items():
            values.setdefault(name, []).append(value)
    numbers = {name: found for name, found in values.items() if all(map(_is_amount, found))}
    candidates = {name: numbers[name] for row in axes for name in row if name in numbers}
    sized = any(one.timing.size is not None for one in group)
    size_axis = None if sized else _size_axis(candidates, settings, any(one.source.size for one in group))
    # A model on logarithms cannot use a parameter that is 0 somewhere, as an on-off switch is.
    continuous = {name for name, found in numbers.items() if name != "size" and all(found)}
    for one, row in zip(group, axes, strict=True):
        own = one.timing.size if size_axis not in row else float(row.pop(str(size_axis)))
        one.size = own if own is not None else one.source.size
        if own is not None and one.source.size is not None:
            notes.append("Timings that have a size of their own keep it.")
        if one.size is not None:
            in_bytes = own is not None and "byte" in (size_axis or "").lower()
            one.size_unit = settings.size_unit or ("bytes" if in_bytes else one.timing.size_unit)
            one.size = _power_of_two(one) if settings.size_log2 else one.size
        for name, value in {**row, **one.timing.params}.items():
            if name in continuous:
                one.params[name] = float(value)
            else:
                one.variant[name] = value if isinstance(value, str) else f"{name}={value:.12g}"
    _part_unlike(group)
    if size_axis and len(candidates) > 1:
        notes.append(f"The size is {size_axis}, of {listed(candidates)}; --size-column chooses another.")
    elif len(candidates) > 1 and all(one.size is None for one in group):
        notes.append(f"None of {listed(candidates)} is taken for the size; --size-column chooses one.")


def _is_amount(value: float | str) -> bool:
    return not isinstance(value, str) and 0 <= value < 1e30


def _size_axis(candidates: Mapping[str, list[float | str]], settings: Settings, given: bool) -> str | None:
    if wanted := settings.hints.size_column:
        return next((name for name in candidates if name.casefold() == wanted.casefold()), None)
    words = {name: re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower().strip("_") for name in candidates}
    known = [
        name for name, word in words.items() if _SIZE_NAMES.fullmatch(word) and not _SHAPE_OF_LAUNCH.fullmatch(word)
    ]
    free = [name for name, word in words.items() if not _SETTING_NAMES.fullmatch(word)]
    # Of m, n and k none is the size, though one has its name.
    if known == ["n"] and {"m", "k"} & set(words.values()):
        return None
    return known[0] if len(known) == 1 else free[0] if len(free) == 1 and not given else None


def _power_of_two(one: Placed) -> float:
    if (one.size or 0) > 64:
        raise DataError(f"{one.source.file}: the size {format_size(one.size or 0)} is no exponent. Drop --size-log2.")
    return math.pow(2, one.size or 0)


def _part_unlike(group: list[Placed]) -> None:
    """Timings with other parameters, or from another model of device, cannot be one series."""
    if not any(one.params or one.timing.device for one in group):
        return
    kinds: dict[SeriesKey, list[Placed]] = {}
    for one in group:
        kinds.setdefault(one.key, []).append(one)
    for members in kinds.values():
        params = len({frozenset(one.params) for one in members}) > 1
        devices = len({one.timing.device.get("name") for one in members}) > 1
        for one in members:
            one.variant |= {"parameters": "by " + (" ".join(sorted(one.params)) or "size")} if params else {}
            one.variant |= {"device": str(one.timing.device.get("name") or "unnamed device")} if devices else {}


def _part_reports(placed: list[Placed], notes: list[str]) -> None:
    """Several reports in one file may be of other sizes or machines as well as repetitions."""
    owners: dict[tuple[object, ...], set[int]] = {}
    for one in placed:
        if one.source.number:
            owners.setdefault((one.source.file, one.symbol, one.key, one.point), set()).add(one.source.number)
    clashing = {(where[0], number) for where, numbers in owners.items() if len(numbers) > 1 for number in numbers}
    for one in placed:
        if (one.source.file, one.source.number) in clashing:
            one.variant["report"] = f"report {one.source.number}"
    if files := Counter(str(file) for file, _ in clashing):
        notes.append(
            f"{listed(sorted(files), 3)}: {counted(max(files.values()), 'report')} time the same things, and are "
            "kept apart as variants. Give each its size with --size N,N,..., or pool them with --repeats."
        )


def _part_files(placed: list[Placed], notes: list[str]) -> None:
    """Files whose times at the same points are far apart are no repetitions, and their mean would be true of none."""
    groups: dict[tuple[str, SeriesKey], dict[object, list[Placed]]] = {}
    for one in placed:
        if usable(one.timing) and one.source.size is None:
            groups.setdefault((one.symbol, one.key), {}).setdefault(one.point, []).append(one)
    for points in groups.values():
        met = [[one.timing.mean for one in same] for same in points.values() if len({o.source.file for o in same}) > 1]
        if met and statistics.median(max(means) / min(means) for means in met) > FAR_APART:
            members = [one for same in points.values() for one in same]
            shared = os.path.commonpath([Path(file).absolute() for file in {one.source.file for one in members}])
            for one in members:
                one.variant["file"] = str(Path(one.source.file).absolute().relative_to(shared))
            notes.append(f"Files that differ by over {FAR_APART:g}× are kept apart as variants; --repeats pools them.")
