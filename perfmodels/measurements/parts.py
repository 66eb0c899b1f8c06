"""How a call's time divides among its parts at each of several sizes, and how that is stored.

A part is a Python function, or a profiler's timer. A *path* is a part behind those that called it, and has the time
that was spent in that last one itself.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

OWN, STANDARD = "", "python"  # the packages of the user's code, and of the standard library

_SLIGHT = 0.004  # a path with a smaller share at the two largest sizes is counted as its caller's


class Function(NamedTuple):
    name: str
    file: str | None = None
    line: int | None = None
    package: str = OWN
    loops: bool = False
    """Whether it has a loop or a comprehension."""

    @property
    def located(self) -> str:
        return f"{self.name} ({place_of(self.file, self.line)})" if self.file else self.name


def place_of(file: str | None, line: int | None) -> str:
    """For people. A package's first file goes by its folder too."""
    parts = PurePath(file or "").parts
    return f"{'/'.join(parts[-2:] if parts[-1] == '__init__.py' else parts[-1:])}:{line}" if parts else ""


COLLECTOR = Function("(garbage collection)", package=STANDARD)

Path = tuple[Function, ...]


class Spent(NamedTuple):
    seconds: float = 0.0
    variance: float = 0.0

    def plus(self, other: "Spent") -> "Spent":
        return Spent(self.seconds + other.seconds, self.variance + other.variance)


class Split(NamedTuple):
    """The time of one call, by path."""

    spent: Mapping[Path, Spent]
    tick: float = 0.0
    """The seconds between samples; 0 where the times were not sampled."""
    repeated: frozenset[Function] = frozenset()
    """The functions that are called more often at larger sizes."""

    @property
    def total(self) -> float:
        return sum(one.seconds for one in self.spent.values())


@dataclass(frozen=True)
class Parts:
    """The sizes ascend. `seconds` and `variances` have a row for each path, and a column for each size."""

    paths: list[Path]
    sizes: Floats
    ticks: Floats
    seconds: Floats
    variances: Floats
    repeated: frozenset[Function]
    overlapping: frozenset[Function] = frozenset()
    """Timers whose time is also in others, and so is left out of the whole."""

    @classmethod
    def of(cls, splits: Mapping[float, Split]) -> "Parts":
        sizes = sorted(splits)
        worth_keeping = _main_paths([splits[size] for size in sizes[-2:]])
        rows: dict[Path, Floats] = {}
        for column, size in enumerate(sizes):
            for path, spent in splits[size].spent.items():
                while path and path not in worth_keeping:
                    path = path[:-1]
                rows.setdefault(path, np.zeros((2, len(sizes))))[:, column] += spent
        seconds, variances = np.array(list(rows.values())).transpose(1, 0, 2)
        ticks = np.array([splits[size].tick for size in sizes])
        return cls(list(rows), np.array(sizes, float), ticks, seconds, variances, splits[sizes[-1]].repeated)

    def stored(self) -> dict[str, Any]:
        """As a series' `extra` holds it."""
        functions = list(dict.fromkeys(function for path in self.paths for function in path))
        number = {function: index for index, function in enumerate(functions)}
        return {
            "functions": [list(function) for function in functions],
            "paths": [[number[function] for function in path] for path in self.paths],
            "repeated": [number[function] for function in functions if function in self.repeated],
            "sizes": self.sizes.tolist(),
            "ticks": _rounded(self.ticks),
            "seconds": list(map(_rounded, self.seconds)),
            "errors": list(map(_rounded, np.sqrt(self.variances))),
        }

    @classmethod
    def from_stored(cls, stored: Any) -> "Parts | None":
        """None if there are none, or they are damaged."""
        try:
            functions = [Function(str(name), *rest) for name, *rest in stored["functions"]]
            paths = [tuple(functions[index] for index in path) for path in stored["paths"]]
            repeated = frozenset(functions[index] for index in stored["repeated"])
            sizes, ticks, seconds, errors = (np.array(stored[key], float) for key in _ARRAYS)
            is_whole = seconds.shape == errors.shape == (len(set(paths)), len(sizes)) and ticks.shape == sizes.shape
            is_sound = is_whole and sizes.min() > 0 and seconds.sum(axis=0).min() > 0 and seconds.min() >= 0
        except (KeyError, TypeError, ValueError, IndexError):
            return None
        return cls(paths, sizes, ticks, seconds, errors**2, repeated) if is_sound else None

    def heaviest(self, rows: NDArray[np.bool_]) -> Path:
        """Of these paths, the one with the most time at the largest size."""
        return self.paths[int(np.where(rows, self.seconds[:, -1], -1).argmax())]

    def rows_with(self, function: Function) -> NDArray[np.bool_]:
        """The paths that go through a function, and so its time with all that it calls."""
        return np.array([function in path for path in self.paths])


_ARRAYS = ("sizes", "ticks", "seconds", "errors")


def _main_paths(splits: list[Split]) -> set[Path]:
    """Those that end in a function with more than a slight share, counting all that it calls and all its callers."""
    main: set[Path] = set()
    for split in splits:
        inclusive: dict[Function, float] = {}
        for path, spent in split.spent.items():
            for function in path:
                inclusive[function] = inclusive.get(function, 0.0) + spent.seconds
        least = _SLIGHT * split.total if split.tick else 0  # a timer's time is exact, however short
        for path in split.spent:
            main.update(path[: depth + 1] for depth, function in enumerate(path) if inclusive[function] > least)
    return main


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]
