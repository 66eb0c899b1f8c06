"""Telling the user at which points a kernel failed, and why."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from perfmodels.calibration.definition import WANTS_ARRAYS, Point
from perfmodels.calibration.plan.job import Job, VisitFailed
from perfmodels.common.notes import Note

FAILED = "failed"  # the kind of the notes about points that gave no time

_POINTS_NAMED = 8  # so that a failure at a thousand sizes stays readable
# What a function that expects an array raises when it is given a number.
_WRONG_INPUT = re.compile(r"\b(TypeError|AttributeError|AxisError|IndexError)")


@dataclass(frozen=True)
class Failure:
    """Points of one job that failed for one reason. With no points, the job could not start."""

    title: str
    points: tuple[Point, ...]
    reason: str
    details: str

    @classmethod
    def to_start(cls, job: Job, failure: VisitFailed) -> Self:
        return cls(job.title, (), failure.reason, failure.details)

    def __str__(self) -> str:
        where = ""
        if self.points:
            where = " at " + "; ".join(map(str, self.points[:_POINTS_NAMED]))
        if len(self.points) > _POINTS_NAMED:
            where += f" and {len(self.points) - _POINTS_NAMED} more"
        return f"{self.title} failed{where}: {self.reason}\n{self.details}".rstrip()

    def note(self, kind: str = FAILED) -> Note:
        """The same as a warning."""
        return Note(kind, str(self), points=[point.as_dict() for point in self.points], reason=self.reason)


def group_failures(job: Job, failures: Mapping[Point, VisitFailed]) -> list[Failure]:
    """One `Failure` for each reason, with the details of its smallest point."""
    by_reason: dict[str, list[Point]] = {}
    for point in sorted(failures):
        by_reason.setdefault(failures[point].reason, []).append(point)
    groups = []
    for reason, points in by_reason.items():
        details = failures[points[0]].details
        if job.traits.gets_size and _WRONG_INPUT.search(reason):
            details += f"\n{WANTS_ARRAYS}"
        groups.append(Failure(job.title, tuple(points), reason, details))
    return groups


def failure_notes(failures: Mapping[Point, VisitFailed]) -> list[Note]:
    """The warnings that a series keeps of its first few failed points."""
    notes = []
    for point in sorted(failures)[:_POINTS_NAMED]:
        reason = failures[point].reason
        notes.append(Note(FAILED, f"Failed at {point}: {reason}", point=point.as_dict(), reason=reason))
    return notes
