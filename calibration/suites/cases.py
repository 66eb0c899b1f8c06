"""A suite and its benchmarks as plain data, which can cross to a worker."""

import json
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from perfmodels.calibration.definition import Kernel
from perfmodels.errors import NotFoundError
from perfmodels.model.metrics import TIME

_TESTS = re.compile(r"^\s*(async )?def test", re.MULTILINE)
_ASV = re.compile(r"^\s*def (time|peakmem)_", re.MULTILINE)
_KERNELS = re.compile(r"^\s*(from|import) perfmodels", re.MULTILINE)
_SIZE_NAME = re.compile(r"n|(\w*_)?(size|len|length|count|rows)|(n|num)_\w+", re.IGNORECASE)
_LONGEST_WORD = 40  # characters of a parameter's value in a name


@dataclass(frozen=True)
class Suite:
    """A folder or file of benchmarks. `selector` is what follows it in a pytest node id, as `::test_sort`."""

    module: Path
    kind: Literal["pytest", "asv"]
    selector: str = ""

    @property
    def folder(self) -> Path:
        return self.module if self.module.is_dir() else self.module.parent

    def load(self) -> list[Kernel]:
        """It has no kernels: its own runner finds its benchmarks."""
        return []


def suite_at(text: str) -> Suite | None:
    """The suite that a user's text names, or None if it names kernels."""
    where, separator, selector = text.partition("::")
    path = Path(where).expanduser().absolute()
    if path.name == "asv.conf.json" and path.is_file():
        folder = re.search(r'^\s*"benchmark_dir"\s*:\s*("[^"]*")', path.read_text(errors="replace"), re.MULTILINE)
        path = path.parent / (json.loads(folder[1]) if folder else "benchmarks")
    if not path.exists():
        if separator or where.endswith("/"):
            raise NotFoundError(f"There is no suite {where} (looked for {path}).")
        return None
    if not path.is_dir() and path.suffix != ".py":
        return None
    texts = [file.read_text(errors="replace") for file in python_files(path)]
    has_tests = any(map(_TESTS.search, texts))
    if not path.is_dir() and not separator and not has_tests and any(map(_KERNELS.search, texts)):
        return None
    if any(map(_ASV.search, texts)) and not has_tests:
        return Suite(path, "asv")
    return Suite(path, "pytest", separator + selector) if has_tests or path.is_dir() else None


def python_files(path: Path) -> Iterator[Path]:
    """The file itself, or those in a folder, but for hidden ones and installed packages."""
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*.py")):
        if not any(part.startswith(".") or part == "site-packages" for part in file.relative_to(path).parts):
            yield file


@dataclass(frozen=True)
class Case:
    """One benchmark at one value of each of its parameters."""

    id: str
    symbol: str
    numbers: Mapping[str, float] = field(default_factory=dict)
    """The parameters that could be its size."""
    words: Mapping[str, str] = field(default_factory=dict)
    """All its parameters, as text."""
    metric: str = TIME.name

    @classmethod
    def of(
        cls, id: str, symbol: str, values: Mapping[str, Any], positions: Mapping[str, int], metric: str = TIME.name
    ) -> "Case":
        """`positions` has the place of each value among its parameter's, which names one that has no plain text."""
        amounts = {
            name: float(value)
            for name, value in values.items()
            if isinstance(value, numbers.Real) and not isinstance(value, bool) and value < 2**53 and float(value) > 0
        }
        return cls(
            id, symbol, amounts, {name: _word(name, value, positions[name]) for name, value in values.items()}, metric
        )


def _word(name: str, value: Any, position: int) -> str:
    text = str(value) if isinstance(value, str | numbers.Real | None) else getattr(value, "__name__", None)
    is_plain = isinstance(text, str) and 0 < len(text) <= _LONGEST_WORD and text != "<lambda>"
    return f"{name}={text}" if is_plain else f"{name} #{position + 1}"


class Group(NamedTuple):
    """The cases that differ only in their size, and so make one series."""

    symbol: str
    variant: tuple[tuple[str, str], ...]
    metric: str
    sizes: Mapping[str, float | None]
    """By the id of each case."""

    @property
    def name(self) -> str:
        words = [word for _, word in self.variant] + ([] if self.metric == TIME.name else [self.metric])
        return f"cpu ({', '.join(words)})" if words else "cpu"


def grouped(cases: Sequence[Case]) -> list[Group]:
    by_symbol: dict[str, list[Case]] = {}
    for case in cases:
        by_symbol.setdefault(case.symbol, []).append(case)
    return [group for own in by_symbol.values() for group in _groups_of(own)]


def _groups_of(cases: Sequence[Case]) -> Iterator[Group]:
    axis = _size_parameter(cases)
    by_variant: dict[tuple[tuple[str, str], ...], dict[str, float | None]] = {}
    for case in cases:
        variant = tuple((name, word) for name, word in case.words.items() if name != axis)
        size = case.numbers[axis] if axis else None
        if size in by_variant.get(variant, {}).values():  # two values with the same text
            variant += (("id", case.id.removeprefix(case.symbol)),)
        by_variant.setdefault(variant, {})[case.id] = size
    for variant, sizes in by_variant.items():
        yield Group(cases[0].symbol, variant, cases[0].metric, sizes)


def _size_parameter(cases: Sequence[Case]) -> str | None:
    """Of those that are always a number above 0: one that is named like a size, or else that with the widest range."""
    numeric = [name for name in cases[0].numbers if all(name in case.numbers for case in cases)]

    def merit(name: str) -> tuple[bool, float]:
        values = [case.numbers[name] for case in cases]
        return bool(_SIZE_NAME.fullmatch(name)), max(values) / min(values)

    return max(numeric, key=merit, default=None)


class Collected(NamedTuple):
    cases: list[Case]
    errors: list[str]
    """Of the files that could not be collected."""


class Ready(NamedTuple):
    """A benchmark has reached its timed call, and waits to be sampled."""

    first_call: float
    calls: int
    """In one sample."""


class Outcome(NamedTuple):
    """A benchmark has ended."""

    status: Literal["passed", "failed", "skipped"]
    message: str = ""
