"""The samples of one job as they come in."""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Visit, VisitFailed
from perfmodels.common.notes import Note
from perfmodels.measurements.entries import Entries, Entry, Floats, median_uncertainty, pack_conditions
from perfmodels.measurements.parts import Parts, Split

_SLOWEST_POINTS = 3  # how many points `busy_share` looks at
_MOST_SPLITS = 6
_PARTS_REACH = 100  # a call that is quicker than the longest by more says little of large sizes


class DatedSample(NamedTuple):
    """One measured value, and when it was taken."""

    value: float
    """In the unit of the job's metric, which is seconds for time."""
    process: int
    round: int


class Columns(NamedTuple):
    """Samples as arrays."""

    values: Floats
    processes: NDArray[np.int64]
    rounds: NDArray[np.int64]


def _columns(samples: list[DatedSample]) -> Columns:
    values, processes, rounds = zip(*samples, strict=True) if samples else ((), (), ())
    return Columns(np.array(values, float), np.array(processes, np.int64), np.array(rounds, np.int64))


class _Conditions(NamedTuple):
    """Visits to one point that differ in these do not measure the same thing."""

    throttled: bool
    launch_included: bool


@dataclass
class _Group:
    visits: list[Visit] = field(default_factory=list)
    samples: list[DatedSample] = field(default_factory=list)


@dataclass
class PointSamples:
    """The visits to one point, their samples, and what a further visit would cost.

    Only visits under the same conditions count: those that were not throttled if there are any, and of them those that
    were timed in the most common way.
    """

    visits: list[Visit] = field(default_factory=list)
    samples: list[DatedSample] = field(default_factory=list)
    preparation: float = 0.0
    """The wall seconds of setup and warm-up, which only a process's first visit takes."""
    cost: float = 0.0
    """The wall seconds of a later visit."""
    last_process: int | None = None
    _groups: dict[_Conditions, _Group] = field(default_factory=dict)

    def add(self, visit: Visit, process: int, round_number: int) -> None:
        """Keep a visit. Its samples are its times, or what the meter read if the job has another metric."""
        self.last_process = process
        group = self._groups.setdefault(_Conditions(visit.throttled, visit.launch is None), _Group())
        group.visits.append(visit)
        values = visit.times if visit.amount is None else [visit.amount]
        group.samples += [DatedSample(value, process, round_number) for value in values]

        def preference(conditions: _Conditions) -> tuple[bool, int, bool]:
            candidate = self._groups[conditions]
            return not conditions.throttled, len(candidate.visits), candidate is group

        counting = self._groups[max(self._groups, key=preference)]
        self.visits, self.samples = counting.visits, counting.samples

    @property
    def dropped_as_throttled(self) -> int:
        """How many samples do not count for that reason."""
        if self.visits[-1].throttled:
            return 0
        return sum(len(group.samples) for conditions, group in self._groups.items() if conditions.throttled)

    @property
    def first_visit_cost(self) -> float:
        """The wall seconds of a process's first visit."""
        return self.preparation + self.cost

    def columns(self, process: int | None = None) -> Columns:
        """All samples, or those of one process."""
        return _columns([sample for sample in self.samples if process in (None, sample.process)])

    @property
    def median(self) -> float:
        """The median of all samples."""
        return statistics.median(sample.value for sample in self.samples)

    @property
    def median_time(self) -> float:
        """The median seconds of a call, whatever the metric."""
        return statistics.median(time for visit in self.visits for time in visit.times)

    @property
    def visit_medians(self) -> list[float]:
        """The median time of each visit, in ascending order."""
        return sorted(statistics.median(visit.times) for visit in self.visits)

    @property
    def medians_over_probes(self) -> list[float]:
        """The median time of each visit divided by that of its speed probes, or undivided where it has none."""
        ratios = []
        for visit in self.visits:
            probe = statistics.median(visit.probes) if visit.probes else 0.0
            ratios.append(statistics.median(visit.times) / (probe or 1.0))
        return ratios

    @property
    def first_call(self) -> float | None:
        """The quickest of the processes' first calls, without its waits for a core.

        A slower one also paid for something that happens only once.
        """
        calls = [visit.first_call - visit.first_wait for visit in self.visits if visit.first_call is not None]
        return min(calls, default=None)

    def rounds_in(self, process: int) -> int:
        """In how many rounds this process has visited the point."""
        return len({sample.round for sample in self.samples if sample.process == process})

    def precision(self, process: int | None = None) -> float:
        """Half the width of the median's 95% interval, as a fraction of it: from all samples or from one process's."""
        standard_error = median_uncertainty(*self.columns(process))
        if standard_error is None:
            return math.inf
        return 2 * standard_error / max(self.median, 1e-300)

    def entry(self, point: Point) -> Entry:
        """The samples as a series holds them."""
        if self.visits[-1].amount is not None:
            return Entry.from_samples(
                *self.columns(), size=point.size, params=dict(point.params), **self.visits[-1].facts
            )
        launches = [visit.launch for visit in self.visits if visit.launch is not None]
        return Entry.from_samples(
            *self.columns(),
            size=point.size,
            params=dict(point.params),
            launch=statistics.median(launches) if launches else None,
            packed_conditions=self._conditions(),
            **self.visits[-1].facts,
        )

    def _conditions(self) -> str | None:
        """Each sample's wait for a core and its speed probes, if every visit has them."""
        # A clock that is too coarse for the probes gives zeros.
        if not all(min(visit.probes, default=0) > 0 for visit in self.visits):
            return None
        waits = [wait for visit in self.visits for wait in visit.waits]
        probes = [visit.probes for visit in self.visits for _ in visit.times]
        return pack_conditions(np.array(waits), np.array(probes))


@dataclass
class JobSamples:
    """All that sampling has found so far, so that it can be saved at any moment."""

    planned: list[Point] = field(default_factory=list)
    by_point: dict[Point, PointSamples] = field(default_factory=dict)
    failures: dict[Point, VisitFailed] = field(default_factory=dict)
    left_out: dict[Point, VisitFailed] = field(default_factory=dict)
    """Failures at sizes that nobody asked for."""
    refused: list[int] = field(default_factory=list)
    """All the sizes that failed while sizes were being tried out."""
    notes: list[Note] = field(default_factory=list)
    not_repeated: set[Point] = field(default_factory=set)
    """The climb's dear steps, which get one visit."""
    memory: dict[Point, PointSamples] = field(default_factory=dict)
    """The readings of the memory that steps have taken."""
    splits: dict[Point, Split] = field(default_factory=dict)
    """How the first call of each step divided among the functions that it called."""
    step_misses: list[float] = field(default_factory=list)
    """By what fraction the climb missed the time of each step, which it predicted before running it."""

    def forget(self, point: Point) -> None:
        del self.by_point[point]
        self.memory.pop(point, None)
        self.splits.pop(point, None)

    def parts(self) -> Parts | None:
        """Those of the largest sizes, if there are several and no other parameter varies."""
        splits = {point.size: split for point, split in self.splits.items() if point.size and split.total}
        if len(splits) < 2 or len({point.params for point in self.splits}) > 1:
            return None
        longest = splits[max(splits)].total
        sizes = [size for size in sorted(splits) if splits[size].total > longest / _PARTS_REACH]
        parts = Parts.of({size: splits[size] for size in sorted(splits)[-max(min(len(sizes), _MOST_SPLITS), 2) :]})
        return parts if any(parts.paths) else None

    def add(self, point: Point, visit: Visit, process: int, round_number: int) -> PointSamples:
        """Keep a visit, and give all the samples of its point."""
        samples = self.by_point.setdefault(point, PointSamples())
        samples.add(visit, process, round_number)
        return samples

    def measured(self) -> dict[Point, PointSamples]:
        """The points that have samples, by ascending size."""
        points = [point for point, found in self.by_point.items() if found.samples]
        points.sort(key=lambda point: (point.size or 0, point.params))
        return {point: self.by_point[point] for point in points}

    def working_points(self) -> list[Point]:
        """The planned points that have been visited and have not failed."""
        return [point for point in self.planned if point in self.by_point and point not in self.failures]

    def repeated_points(self) -> list[Point]:
        """Those of them that take part in the rounds."""
        return [point for point in self.working_points() if point not in self.not_repeated]

    def last_visits(self) -> list[Visit]:
        """The latest visit to each point, by ascending size."""
        return [found.visits[-1] for found in self.measured().values()]

    def peak_memory(self) -> int:
        """The most bytes that a measuring process has held."""
        return max((visit.peak_memory for visit in self.last_visits()), default=0)

    def busy_share(self) -> float | None:
        """How much of the longest calls is spent on a core; the rest is sleeping or waiting for a device."""
        slowest = sorted(self.measured().values(), key=lambda found: found.median_time)[-_SLOWEST_POINTS:]
        shares = [visit.busy_threads for found in slowest for visit in found.visits if visit.probes]
        if not any(shares):
            return None
        # Waiting for a core lowers it too, but seldom in every visit.
        return min(round(max(shares), 2), 1.0)

    def entries(self) -> Entries:
        """An entry for each point that has samples."""
        return Entries.of(found.entry(point) for point, found in self.measured().items())
