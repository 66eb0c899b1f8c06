"""The samples of one job as they come in."""

import statistics
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import Visit, VisitFailed
from perfmodels.model.entries import Entries, Entry, Floats, median_uncertainty, pack_conditions


@dataclass
class Record:
    """The visits to one point, each with its process and its round."""

    visits: list[Visit] = field(default_factory=list)
    samples: list[tuple[float, int, int]] = field(default_factory=list)
    preparation: float = 0.0
    """The wall seconds that a first visit takes over a later one."""
    cost: float = 0.0
    """The wall seconds of a later visit."""

    def add(self, visit: Visit, process: int, round_number: int, seconds: float, one_time: float = 0.0) -> None:
        """`one_time` is the part of the visit's preparation that was the process's cost and not this point's."""
        self.visits.append(visit)
        self.samples += [(time, process, round_number) for time in visit.times]
        self.preparation = visit.preparation - one_time or self.preparation
        self.cost = max(seconds - visit.preparation, 0.0)

    def columns(self, process: int | None = None) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
        """The times, processes and rounds: of all samples, or of one process's."""
        table = np.array([s for s in self.samples if process in (None, s[1])]).reshape(-1, 3)
        return table[:, 0], table[:, 1].astype(np.int64), table[:, 2].astype(np.int64)

    @property
    def median(self) -> float:
        return statistics.median(sample[0] for sample in self.samples)

    @property
    def by_visit(self) -> list[float]:
        """The median of each visit, in ascending order."""
        return sorted(statistics.median(visit.times) for visit in self.visits)

    @property
    def against_probes(self) -> list[float]:
        """The median of each visit over that of its probes, or by itself where there are none."""
        return [statistics.median(v.times) / (statistics.median(v.probes or [1.0]) or 1.0) for v in self.visits]

    def rounds_in(self, process: int) -> int:
        return len({r for _, p, r in self.samples if p == process})

    def precision(self, process: int | None = None) -> float:
        """Half the width of the median's 95% interval, as a fraction of it: from all samples or from one process's."""
        error = median_uncertainty(*self.columns(process))
        return float("inf") if error is None else 2 * error / max(self.median, 1e-300)

    def entry(self, point: Point) -> Entry:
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
        # A clock that is too coarse for the probes gives zeros.
        if not all(min(visit.probes, default=0) > 0 for visit in self.visits):
            return None
        waited = np.array([wait for visit in self.visits for wait in visit.waits])
        return pack_conditions(waited, np.array([visit.probes for visit in self.visits for _ in visit.times]))

    @property
    def first_call(self) -> float | None:
        """The quickest of the processes' first calls: a slower one also paid for something that happens only once."""
        return min((visit.first_call for visit in self.visits if visit.first_call is not None), default=None)


@dataclass
class Tally:
    planned: list[Point] = field(default_factory=list)
    records: dict[Point, Record] = field(default_factory=dict)
    failures: dict[Point, VisitFailed] = field(default_factory=dict)
    left_out: dict[Point, VisitFailed] = field(default_factory=dict)
    """Failures at sizes that nobody asked for."""
    refused: list[int] = field(default_factory=list)
    """All the sizes that failed while sizes were being tried out."""
    notes: list[str] = field(default_factory=list)

    def measured(self) -> list[tuple[Point, Record]]:
        sampled = [(point, record) for point, record in self.records.items() if record.samples]
        return sorted(sampled, key=lambda item: (item[0].size or 0, item[0].params))

    def busy_share(self) -> float | None:
        """How much of the longest calls is spent on a core; the rest is sleeping or waiting for a device."""
        longest = sorted((record for _, record in self.measured()), key=lambda record: record.median)[-3:]
        # Waiting for a core lowers it too, but seldom in every visit.
        shares = [visit.busy_threads for record in longest for visit in record.visits if visit.probes]
        return min(round(max(shares), 2), 1.0) if any(shares) else None

    def entries(self) -> Entries:
        return Entries.of(record.entry(point) for point, record in self.measured())
