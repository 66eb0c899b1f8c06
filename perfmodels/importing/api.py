"""`import_files`: everything is read and checked before anything is stored."""

import dataclasses
import math
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note, as_note, ignore, warn_user
from perfmodels.common.progress import Progress, counting
from perfmodels.common.text import counted, listed, near_names, one_or_several, quoted
from perfmodels.common.units import format_size, parse_unit
from perfmodels.errors import DataError
from perfmodels.importing import registry, separating, sources
from perfmodels.importing.duplicates import without_duplicates
from perfmodels.importing.earlier import Earlier
from perfmodels.importing.explaining import readings
from perfmodels.importing.placed import Placed, grouped
from perfmodels.importing.placing import place
from perfmodels.importing.rates import parse_work, rate_named
from perfmodels.importing.reader import Hints
from perfmodels.importing.reading import UnknownFormat
from perfmodels.importing.runs import runs_of, timers
from perfmodels.importing.saving import ImportPlan
from perfmodels.importing.settings import Settings, as_options
from perfmodels.importing.sources import Source
from perfmodels.measurements.arch import UNKNOWN, Arch
from perfmodels.measurements.history import History, Run
from perfmodels.measurements.profile import Profile
from perfmodels.measurements.series import Series, SeriesKey, series_order
from perfmodels.store.folder import Store, StorePath, this_host
from perfmodels.store.pooling import RUNS_DISAGREE, pool
from perfmodels.store.writer import revision_of_imports

_MOST_ERRORS = 20


@dataclass(frozen=True)
class LeftOut:
    """Something in a file that was not imported, and why."""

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
    notes: tuple[Note, ...]
    """What was assumed, and what to do next."""
    store: str
    dry_run: bool
    readings: tuple[str, ...] = ()
    """How the files were read, with an example of each way."""


def import_files(
    *files: str | os.PathLike[str],
    format: str | None = None,
    pattern: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    size: float | Sequence[float] | None = None,
    size_from: str | None = None,
    size_column: str | None = None,
    size_unit: str | None = None,
    size_log2: bool = False,
    time_column: str | Sequence[str] = (),
    name_column: str | None = None,
    count_column: str | None = None,
    param_column: str | Sequence[str] = (),
    ignore_column: str | Sequence[str] = (),
    unit: str | None = None,
    work: str | None = None,
    keep_failed: bool = False,
    decimal: Literal[".", ","] | None = None,
    symbol: str | None = None,
    arch: str | None = None,
    match: str | Sequence[str] = (),
    repeats: bool = False,
    program_energy: bool = False,
    label: str | None = None,
    skip_bad: bool = False,
    replace: bool = False,
    dry_run: bool = False,
    store: StorePath = None,
    host: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Imported:
    """Store the timings in other tools' outputs and in tables, as `perfmodel-import` does.

    Args:
        files: Paths of files or folders, or "-" for standard input.
        format: The name of a reader, as for --from. By default the content tells.
        pattern: In place of that, a regular expression whose named groups are the columns: `time`, `memory`, `size`,
            `name`, and any parameters.
        encoding: The files', such as "cp1250". By default the content tells.
        sheet: That of a workbook.
        size: The size of timings that have none, or one for each report of a file.
        size_from: A regular expression whose group finds the size in a file's path, or in the lines above a table.
        size_column: The column or parameter that is the size.
        size_unit: What the size counts, such as "bytes".
        size_log2: Whether the sizes are exponents of two.
        time_column: The columns or metrics that are times.
        name_column: The column that names the kernel.
        count_column: The column with the number of calls that each time is the total of.
        param_column: Columns that are settings, whatever their values look like.
        ignore_column: Columns to leave out.
        unit: That of a table's times, as "ms", or of its rates, as "GB/s".
        work: For rates, the bytes or operations of one call, as "12*n" for a size n.
        keep_failed: Whether runs whose exit code is not 0 count as timings.
        decimal: The decimal mark, where 1,234 could be read either way.
        symbol: The name to store everything under.
        arch: What it ran on, such as "cpu:8". By default it is what the file says.
        match: Import only the names that have one of these texts or patterns.
        repeats: Whether several reports of the same things are repetitions, which pool.
        program_energy: Whether to store the energy that APEX sampled over each run, as the symbol "program".
        label: A name for the revision. Imports with one label pool.
        skip_bad: Whether to import the other files even if some cannot be read.
        replace: Whether to drop earlier imports of these files as they were, or at another size or architecture.
        dry_run: Whether to store nothing.
        store, host: Where to store them, as for `load`. The host is this one by default.
        progress: Is called before each file.

    Returns:
        What the files hold, with times in seconds, and what was skipped or assumed.

    Raises:
        DataError: A file cannot be read, or is ambiguous. Nothing has been stored then.

    Example:
        >>> import pathlib, perfmodels
        >>> _ = pathlib.Path("solve.csv").write_text("n,time (ms)\\n100,2\\n200,8\\n")
        >>> perfmodels.import_files("solve.csv", arch="cpu").histories[0]["cpu"].times.tolist()
        [0.002, 0.008]
    """
    arguments = {name: value for name, value in locals().items() if name not in ("files", "progress", "size")}
    _check_files_and_format(files, format)
    rate = None if unit is None else rate_named(unit)
    settings = Settings(
        format=format,
        pattern=pattern,
        encoding=encoding,
        hints=Hints(
            unit=None if unit is None or rate else parse_unit(unit),
            rate=rate,
            work=None if work is None else parse_work(work),
            size_unit=size_unit,
            param_columns=one_or_several(param_column),
            ignored_columns=one_or_several(ignore_column),
            keep_failed=keep_failed,
            decimal=decimal,
            size_column=size_column,
            time_columns=one_or_several(time_column),
            name_column=name_column,
            count_column=count_column,
            sheet=sheet,
            program_energy=program_energy,
        ),
        sizes=_sizes(size),
        size_from=size_from,
        size_unit=size_unit,
        size_log2=size_log2,
        symbol=symbol,
        arch=arch and Arch.parse(arch).name,
        match=one_or_several(match),
        repeats=repeats,
        label=label,
        options=as_options({**arguments, "size": ",".join(f"{value:.15g}" for value in _sizes(size))}),
    )
    folder = Store(store, warn_user)
    every_file = counting(list(sources.expand(files)), "Reading", progress)
    read, skipped = _read_all(every_file, set(map(str, files)), settings, skip_bad)
    kept, duplicates = without_duplicates(read)
    skipped += [LeftOut(copy.title, None, f"it is the same run as {original.title}") for copy, original in duplicates]
    notes = [Note("assumed", note) for source in kept for note in source.report.notes]
    placed = place(kept, settings, notes.append)

    def earlier_of(one: Placed) -> Earlier:
        run_folder = folder.run_folder(one.symbol, host or one.source.report.host or this_host())
        return Earlier(run_folder, revision_of_imports(label))

    separating.from_earlier_devices(placed, earlier_of, notes.append)
    runs = _runs(kept, placed, settings, host, skipped)
    plan, histories = ImportPlan.of(runs, kept, folder, replace), _histories(runs)
    if not dry_run:
        plan.save()
    return Imported(
        histories=tuple(histories),
        files={source.file: source.report.layout for source in read},
        readings=readings(placed),
        new_runs=len(plan.new),
        known_runs=len(plan.known),
        skipped=tuple(skipped),
        notes=tuple(dict.fromkeys([*notes, *_about_series(histories), *_about_store(plan)])),
        store=str(folder.path),
        dry_run=dry_run,
    )


def _check_files_and_format(files: Sequence[object], format: str | None) -> None:
    for file in files:
        if not isinstance(file, str | os.PathLike):
            raise DataError(f"import_files() takes paths, one by one, and not {repr(file)[:40]}. Unpack a list with *.")
    if format is not None and format not in registry.formats():
        raise DataError(f"{quoted(format)} is not a format. Choose among: {listed(sorted(registry.formats()))}.")


def _sizes(size: float | Sequence[float] | None) -> list[float]:
    if size is None:
        return []
    sizes = list(size) if isinstance(size, Iterable) else [size]
    if not all(isinstance(value, numbers.Real) and 0 < value < math.inf for value in sizes):
        raise DataError(f"size is {size!r}; it must be a finite number above 0.")
    return [float(value) for value in sizes]


def _read_all(
    files: Iterable[str], named: set[str], settings: Settings, skip_bad: bool
) -> tuple[list[Source], list[LeftOut]]:
    read: list[Source] = []
    errors, skipped = {}, []
    for file in files:
        try:
            read += sources.read(file, settings)
        except DataError as error:
            if isinstance(error, UnknownFormat) and file not in named:  # a folder has its scripts and notes too
                skipped.append(LeftOut(file, None, "it holds no timings in a known format"))
            else:
                errors[file] = str(error)
    if errors and not (skip_bad and read):
        raise _unreadable(list(errors.values()), others_work=bool(read))
    if not read:
        raise DataError("No file there holds timings in a known format." if skipped else "Name a file to import.")
    for file, message in errors.items():
        skipped.append(LeftOut(file, None, message.removeprefix(f"{file}: ").removesuffix(".")))
    return read, skipped


def _unreadable(errors: list[str], others_work: bool) -> DataError:
    lines = errors[:_MOST_ERRORS]
    if len(errors) > _MOST_ERRORS:
        lines.append(f"{len(errors) - _MOST_ERRORS:,} more files cannot be read.")
    lines.append("Nothing was stored. --skip-bad imports the others." if others_work else "Nothing was stored.")
    return DataError("\n".join(lines))


def _runs(
    kept: list[Source], placed: list[Placed], settings: Settings, host: str | None, skipped: list[LeftOut]
) -> list[Run]:
    """The runs of all sources. What they lack is added to `skipped`."""
    by_source = grouped(placed, lambda one: id(one.source))
    runs = []
    for source in kept:
        own = by_source.get(id(source), [])
        skipped += [LeftOut(source.title, name, why) for name, why in source.report.skipped if settings.selects(name)]
        skipped += [_unusable(one) for one in own if not (one.timing.is_usable or one.timing.failed)]
        runs += runs_of(source, own, settings, host or source.report.host)
    if not runs:
        names = {timing.name for source in kept for timing in source.report.timings if timing.is_usable}
        near = [name for pattern in settings.match for name in near_names(pattern, names)]
        raise DataError(f"--match selects no timing that has a time. There are: {listed(near or sorted(names))}.")
    return runs


def _unusable(one: Placed) -> LeftOut:
    name = one.timing.name
    if Arch(one.arch).is_accelerator:
        name += f" on {one.arch}"
    if one.size is not None:
        name += f" at {format_size(one.size)}"
    if one.timing.mean == 0:
        return LeftOut(one.source.title, name, "the time is zero as printed, and no other column recovers it")
    return LeftOut(one.source.title, name, "the time is negative, or no duration that a clock could give")


def _histories(runs: Sequence[Run]) -> list[History]:
    parts: dict[tuple[str, str], dict[SeriesKey, list[Series]]] = {}
    for run in runs:
        for series in run.series:
            parts.setdefault((run.info.symbol, run.info.host), {}).setdefault(series.key, []).append(series)
    pooled = {names: tuple(sorted(map(pool, own.values()), key=series_order)) for names, own in parts.items()}
    return [History(*names, series).of_metric() for names, series in pooled.items()]


def _about_series(histories: Sequence[History]) -> Iterator[Note]:
    every = [series for history in histories for series in history.series]
    if unsized := sum(series.is_cost for series in every):
        yield Note(
            "no-size",
            f"{counted(unsized, 'series has', 'series have')} no size, and so no model.",
            "To get one, import runs at several sizes with --size N, or with --size-from 'n(\\d+)' where the size is "
            "in the path.",
            python_advice="To get one, import runs at several sizes with size= or size_from=.",
            series=unsized,
        )
    for metric in dict.fromkeys(series.metric for history in histories for series in history.other_metrics):
        advice = f"--metric {metric} shows it."
        yield Note(
            "other-metric", f"The {metric} was kept too.", advice, python_advice=f"Load it with metric={metric!r}."
        )
    if apart := [history.symbol for history in histories if any(map(_has_runs_that_disagree, history.series))]:
        finding = f"Files that were pooled as repetitions are far apart in {listed(apart, 3)}."
        yield Note(RUNS_DISAGREE, finding, symbols=apart)
    if any(series.arch == UNKNOWN for series in every):
        finding = f"Where a file does not say what it ran on, the architecture is {quoted(UNKNOWN)}; --arch names it."
        yield Note("arch-unknown", finding)


def _has_runs_that_disagree(series: Series) -> bool:
    return any(as_note(warning).kind == RUNS_DISAGREE for warning in series.warnings)


def _about_store(plan: ImportPlan) -> Iterator[Note]:
    if plan.replaced:
        finding = f"This corrects an earlier import of these results, replacing {counted(len(plan.replaced), 'run')}."
        yield Note("replaced", finding, runs=len(plan.replaced))
    if plan.doubled:
        finding = "The store also has these results at another size or architecture."
        advice = "If that is a mistake, add --replace."
        yield Note("imported-twice", finding, advice, python_advice="If that is a mistake, pass replace=True.")
    if plan.joined:
        finding = f"Earlier imports of {listed(sorted(plan.joined), 3)} pool with these."
        yield Note("pooled", finding, "For new code, give a --label.", python_advice="For new code, pass label=.")


def profiles_in(file: str, size_from: str | None = None) -> list[Profile]:
    """Those of a profiler's output, read in place."""
    settings, found = Settings(size_from=size_from), []
    for source in sources.read(file, settings):
        report = source.report
        if report.program:
            title = f"{source.title} ({report.layout})"
            profile = Profile.of(title, report.program, timers(place([source], settings, ignore)), report.counters)
            found.append(dataclasses.replace(profile, size=source.given.size))
    if not found:
        raise DataError(
            f"{file} holds a benchmark's results, and no program's profile. Import it, and display a symbol."
        )
    return found
