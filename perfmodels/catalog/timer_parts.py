"""The parts of a program from the timers that a profiler or a `Recorder` saw at several sizes."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

from perfmodels.catalog.profiles import latest_profile
from perfmodels.catalog.selection import Selection
from perfmodels.common.text import quoted
from perfmodels.common.units import format_size
from perfmodels.errors import DataError
from perfmodels.measurements.parts import Function, Parts, Path, Spent, Split
from perfmodels.measurements.profile import Profile

_IN_COMMON = 0.5  # of two runs of one program, at least one spends this share in timers that the other has too


def parts_in_files(files: Sequence[str], size_from: str) -> Parts:
    """From profilers' reports, each of one run. Runs at one size are averaged."""
    from perfmodels.importing.api import profiles_in
    from perfmodels.importing.sources import expand

    profiles = [profile for file in expand(files) for profile in profiles_in(file, size_from)]
    profiles.sort(key=lambda profile: profile.size or 0)
    for one, other in itertools.pairwise(profiles):
        if max(_share_in(one, other), _share_in(other, one)) < _IN_COMMON:
            raise DataError(
                f"{one.title} and {other.title} have few timers in common, so they are of different programs. "
                "Give the reports of one program at several sizes."
            )
    runs: dict[float, list[dict[Path, float]]] = {}
    for profile in profiles:
        runs.setdefault(profile.size or 0, []).append(_seconds_in(profile))
    seconds = {
        size: {path: sum(run.get(path, 0) for run in alike) / len(alike) for run in alike for path in run}
        for size, alike in runs.items()
    }
    return _parts(seconds, profiles, "Give the reports of runs at two or more sizes, and better at four.")


def parts_in_store(selection: Selection, symbol: str) -> Parts:
    """Of the last program that had this symbol. Its timers' sizes have to be the program's."""
    profile = latest_profile(selection, symbol)
    calls: dict[float, dict[Path, tuple[int, float]]] = {}
    for name in dict.fromkeys(timer.name for timer in profile.timers if timer.total):
        for series in dataclasses.replace(selection, archs=(), variants=()).load(name).series:
            for entry in series.entries:
                if entry.size and entry.time:
                    count, total = calls.setdefault(entry.size, {}).get((Function(name),), (0, 0.0))
                    own = entry.samples or 1
                    calls[entry.size][(Function(name),)] = count + own, total + own * (entry.mean or entry.time)
    # A size may have been run more often than another, which its least-called timer tells.
    seconds = {
        size: {path: total / min(count for count, _ in timers.values()) for path, (_, total) in timers.items()}
        for size, timers in calls.items()
        if (Function(symbol),) in timers and len(timers) > 1
    }
    advice = f"Record or import runs at several sizes, and give {quoted(symbol)} and the other timers the same size."
    return _parts(seconds, [profile], advice)


def _parts(seconds: Mapping[float, Mapping[Path, float]], profiles: Sequence[Profile], advice: str) -> Parts:
    sizes = [size for size, timers in seconds.items() if size > 0 and sum(timers.values()) > 0]
    if len(sizes) < 2:
        found = f"only at size {format_size(sizes[0])}" if sizes else "at no size"
        raise DataError(f"There is a profile {found}, which does not show how its parts grow. {advice}")
    parts = Parts.of({size: Split({path: Spent(own) for path, own in seconds[size].items()}) for size in sizes})
    overlapping = {timer.name for profile in profiles for timer in profile.timers if not profile.adds_up(timer)}
    return dataclasses.replace(parts, overlapping=frozenset(map(Function, overlapping)))


def _seconds_in(profile: Profile) -> dict[Path, float]:
    """By timer. The empty path has the rest of the program."""
    seconds: dict[Path, float] = {}
    for timer in profile.timers:
        path = (Function(timer.name),)
        seconds[path] = seconds.get(path, 0.0) + (timer.total or 0.0)
    counted = sum(timer.total or 0.0 for timer in profile.timers if profile.adds_up(timer))
    return seconds | {(): max((profile.total or 0.0) - counted, 0.0)}


def _share_in(profile: Profile, other: Profile) -> float:
    names = {timer.name for timer in other.timers}
    total = sum(timer.total or 0 for timer in profile.timers)
    return sum(timer.total or 0 for timer in profile.timers if timer.name in names) / total if total else 1.0
