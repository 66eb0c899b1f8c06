"""`import_files`: everything is read and checked before anything is stored."""

import math
import numbers
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from perfmodels.common.notebook import Shown
from perfmodels.common.progress import Progress, counting
from perfmodels.common.text import counted, listed, near_names, one_or_several, quoted
from perfmodels.common.units import format_size, parse_unit
from perfmodels.errors import DataError, warn_user
from perfmodels.importing import readers, sources
from perfmodels.importing.duplicates import without_twins
from perfmodels.importing.placing import UNKNOWN, Placed, place
from perfmodels.importing.reader import Hints
from perfmodels.importing.runs import runs_of, timers
from perfmodels.importing.saving import Delivery
from perfmodels.importing.settings import Settings
from perfmodels.importing.sources import Source
from perfmodels.model import architectures
from perfmodels.model.history import History, Run, Series, SeriesKey, series_order
from perfmodels.model.profile import Profile
from perfmodels.store.folder import Store, StorePath, this_host
from perfmodels.store.pooling import DISAGREE, pool

ZERO = "the time is zero as printed, and no other column recovers it"


@dataclass(frozen=True)
class LeftOut:
    file: str
    name: str | None
    """None for a whole file or report."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Imported(Shown):
    """What an import stored, or with `dry_run` would store."""

    histories: tuple[History, ...]
    """What the files hold, whether or not the store had it already."""
    files: dict[str, str]
    """The layout of each that was read."""
    new_runs: int
    known_runs: int
    skipped: tuple[LeftOut, ...]
    notes: tuple[str, ...]
    store: str
    dry_run: bool


def import_files(
    *files: str | os.PathLike[str],
    format: str | None = None,
    size: float | Sequence[float] | None = None,
    size_from: str | None = None,
    size_column: str | None = None,
    size_unit: str | None = None,
    size_log2: bool = False,
    time_column: str | Sequence[str] = (),
    name_column: str | None = None,
    unit: str | None = None,
    decimal: Literal[".", ","] | None = None,
    symbol: str | None = None,
    arch: str | None = None,
    match: str | Sequence[str] = (),
    repeats: bool = False,
    label: str | None = None,
    skip_bad: bool = False,
    replace: bool = False,
    dry_run: bool = False,
    store: StorePath = None,
    host: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Imported:
    """Import files or folders, as `perfmodel-import` does; the keywords are its options, with `format` for --from."""
    if odd := [file for file in files if not isinstance(file, str | os.PathLike)]:
        raise DataError(f"import_files() takes paths, one by one, and not {repr(odd[0])[:40]}. Unpack a list with *.")
    sizes = [] if size is None else list(size) if isinstance(size, Iterable) else [size]
    if not all(isinstance(value, numbers.Real) and 0 < value < math.inf for value in sizes):
        raise DataError(f"size is {size!r}; it must be a finite number above 0.")
    if format is not None and format not in (known := [reader.name for reader in readers.all_readers()]):
        raise DataError(f"{quoted(format)} is not a format. Choose among: {listed(sorted(set(known)))}.")
    columns, patterns = one_or_several(time_column), one_or_several(match)
    settings = Settings(
        format=format,
        hints=Hints(
            unit=None if unit is None else parse_unit(unit),
            decimal=decimal,
            size_column=size_column,
            time_columns=columns,
            name_column=name_column,
        ),
        sizes=[float(value) for value in sizes],
        size_from=size_from,
        size_unit=size_unit,
        size_log2=size_log2,
        symbol=symbol,
        arch=arch and architectures.canonical(arch),
        match=patterns,
        repeats=repeats,
        label=label,
    )
    folder = Store(store, warn_user)
    read, skipped = _read_all(
        counting(list(sources.expand(files)), "Reading", progress), set(map(str, files)), settings, skip_bad
    )
    kept, twins = without_twins(read)
    skipped += [LeftOut(source.title, None, f"it is the same run as {twin.title}") for source, twin in twins]
    notes = [note for source in kept for note in source.report.notes]
    runs = _runs(kept, place(kept, settings, notes), settings, host, skipped)
    delivery, histories = Delivery.of(runs, kept, folder, replace), _histories(runs)
    if not dry_run:
        delivery.save()
    return Imported(
        histories=tuple(histories),
        files={source.file: source.report.layout for source in read},
        new_runs=len(delivery.new),
        known_runs=len(delivery.known),
        skipped=tuple(skipped),
        notes=tuple(dict.fromkeys([*notes, *_advice(histories, delivery)])),
        store=str(folder.path),
        dry_run=dry_run,
    )


def _read_all(
    files: Iterable[str], named: set[str], settings: Settings, skip_bad: bool
) -> tuple[list[Source], list[LeftOut]]:
    read, bad, strangers = [], {}, []
    for file in files:
        try:
            read += sources.read(file, settings)
        except DataError as error:
            if isinstance(error, readers.UnknownFormat) and file not in named:  # a folder has its scripts and notes too
                strangers.append(LeftOut(file, None, "it holds no timings in a known format"))
            else:
                bad[file] = str(error)
    if bad and not (skip_bad and read):
        lines = [*list(bad.values())[:20], *[f"{len(bad) - 20:,} more files cannot be read."] * (len(bad) > 20)]
        raise DataError("\n".join([*lines, "Nothing was stored." + " --skip-bad imports the others." * bool(read)]))
    if not read:
        raise DataError("No file there holds timings in a known format." if strangers else "Name a file to import.")
    return read, strangers + [
        LeftOut(file, None, error.removeprefix(f"{file}: ").removesuffix(".")) for file, error in bad.items()
    ]


def _runs(
    kept: list[Source], placed: list[Placed], settings: Settings, host: str | None, skipped: list[LeftOut]
) -> list[Run]:
    own: dict[int, list[Placed]] = {}
    for one in placed:
        own.setdefault(id(one.source), []).append(one)
    runs = []
    for source in kept:
        mine = own.get(id(source), [])
        skipped += [LeftOut(source.title, name, why) for name, why in source.report.skipped if settings.selects(name)]
        skipped += [LeftOut(source.title, _name(one), _fault(one)) for one in mine if not sources.usable(one.timing)]
        runs += runs_of(source, mine, settings, host or source.report.host or this_host())
    if not runs:
        names = {timing.name for source in kept for timing in source.report.timings if sources.usable(timing)}
        near = [name for pattern in settings.match for name in near_names(pattern, names)]
        raise DataError(f"--match selects no timing that has a time. There are: {listed(near or sorted(names))}.")
    return runs


def _fault(one: Placed) -> str:
    return ZERO if one.timing.mean == 0 else "the time is negative, or no duration that a clock could give"


def _name(one: Placed) -> str:
    where = f" on {one.arch}" if architectures.is_device(one.arch) else ""
    return one.timing.name + where + (f" at {format_size(one.size)}" if one.size is not None else "")


def _histories(runs: Sequence[Run]) -> list[History]:
    parts: dict[tuple[str, str], dict[SeriesKey, list[Series]]] = {}
    for run in runs:
        for series in run.series:
            parts.setdefault((run.info.symbol, run.info.host), {}).setdefault(series.key, []).append(series)
    return [History(*names, tuple(sorted(map(pool, own.values()), key=series_order))) for names, own in parts.items()]


def _advice(histories: Sequence[History], delivery: Delivery) -> Iterable[str]:
    every = [series for history in histories for series in history.series]
    if unsized := sum(series.is_cost for series in every):
        yield (
            f"{counted(unsized, 'series has', 'series have')} no size, and so no model. To get one, import runs at "
            "several sizes with --size N, or with --size-from 'n(\\d+)' where the size is in the path."
        )
    if apart := [
        history.symbol for history in histories if any(DISAGREE in w for s in history.series for w in s.warnings)
    ]:
        yield f"Files that were pooled as repetitions are far apart in {listed(apart, 3)}."
    if any(series.arch == UNKNOWN for series in every):
        yield f"Where a file does not say what it ran on, the architecture is {quoted(UNKNOWN)}; --arch names it."
    if delivery.replaced:
        yield f"This corrects an earlier import of these results, replacing {counted(len(delivery.replaced), 'run')}."
    if delivery.doubled:
        yield "The store also has these results at another size or architecture. If that is a mistake, add --replace."
    if delivery.joined:
        yield f"Earlier imports of {listed(sorted(delivery.joined), 3)} pool with these. For new code, give a --label."


def profiles_in(file: str) -> list[Profile]:
    """Those of a profiler's output, read in place."""
    settings = Settings()
    found = [
        Profile.of(
            f"{source.title} ({source.report.layout})",
            program,
            timers(place([source], settings, [])),
            source.report.counters,
        )
        for source in sources.read(file, settings)
        if (program := source.report.program)
    ]
    if not found:
        raise DataError(
            f"{file} holds a benchmark's results, and no program's profile. Import it, and display a symbol."
        )
    return found
