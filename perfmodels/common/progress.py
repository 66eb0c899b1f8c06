"""What a `progress=` callback is told."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    job: int
    """Counted from 0."""
    jobs: int
    title: str
    point: str
    """The size or the file that it is at."""
    fraction: float
    """Of this job."""


def counting(
    items: Sequence[T], title: str, progress: Callable[[Progress], None] | None, name: Callable[[T], str] = str
) -> Iterator[T]:
    """The items, as one job."""
    for done, item in enumerate(items):
        if progress:
            progress(Progress(0, 1, title, name(item), done / len(items)))
        yield item
