"""What a `progress=` callback is told."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    """How far a calibration or an import has come. The whole is at `(job + fraction) / jobs`."""

    job: int
    """Counted from 0."""
    jobs: int
    title: str
    """What the job is, such as a kernel on an architecture."""
    point: str
    """The size or the file that it is at."""
    fraction: float
    """How much of this job is done, from 0 to 1."""


def counting(
    items: Sequence[T], title: str, progress: Callable[[Progress], None] | None, name: Callable[[T], str] = str
) -> Iterator[T]:
    """Go through the items as one job, telling `progress` before each."""
    for done, item in enumerate(items):
        if progress:
            progress(Progress(0, 1, title, name(item), done / len(items)))
        yield item
