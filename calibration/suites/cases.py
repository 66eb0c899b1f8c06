"""A suite and its benchmarks as plain data, which can cross to a worker."""

import dataclasses
import json
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from perfmodels.calibration.definition import Kernel
from perfmodels.calibration.plan.options import Options
from perfmodels.errors import DataError, NotFoundError
from perfmodels.measurements.metrics import ENERGY, TIME

_TESTS = re.compile(r"^\s*(async )?def test", re.MULTILINE)
_ASV = re.compile(r"^\s*def ((time|timeraw|peakmem)_|(Time|PeakMem)[A-Z_])", re.MULTILINE)
_PYTEST = re.compile(r"def test\w*\([^)]*\b(codspeed_)?benchmark\b|mark\.(codspeed_)?benchmark")
_KERNELS = re.compile(r"^\s*(from|import) perfmodels", re.MULTILINE)
_SIZE_NAME = re.compile(r"n|(\w*_)?(size|len|length|count|rows)|(n|num)_\w+", re.IGNORECASE)
_LONGEST_WORD = 40  # characters of a parameter's value in a name


@dataclass(frozen=True)
class Suite:
    """A folder or file of benchmarks. `selector` is what follows it in a pytest node id, as `::test_sort`."""

    module: Path
    kind: Literal["pytest", "asv"]
    selector: str = ""
    pattern: str = ""
    """As for pytest's -k, or asv's --bench."""
    metric: str = TIME.name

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
    path = path / "asv.conf.json" if (path / "asv.conf.json").is_file() and not (path / ".git").exists() else path
    is_asv = path.name == "asv.conf.json" and path.is_file()
    if is_asv:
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
    if is_asv or (any(map(_ASV.search, texts)) and not any(map(_PYTEST.search, texts))):
        return Suite(path, "asv", separator + selector)
    return Suite(path, "pytest", separator + selector) if has_tests or path.is_dir() else None


def with_options(suite: Suite, options: Options, pattern: str | None) -> Suite:
    """A suite has its own sizes and parameters, and runs on the CPU."""
    has_no_effect = {
        "--sizes": options.sizes is not None,
        "--param": options.params,
        "--dtype": options.dtypes,
        "--arch": set(options.archs) - {"cpu"},
        "--aim": options.aim,
        "--as": options.symbol,
        "--cache": options.cache != "warm",
        "--clock": options.clock != "wall",
        "--precision": options.precision,
        "--design": options.design != "grid",
        "--graph": options.graph,
        "--check": options.check,
        "--single-calls": options.single_calls,
        "A second --metric": len(options.metric) > 1,
        "--metric energy": ENERGY.name in options.metric,
    }
    if flags := [flag for flag, is_given in has_no_effect.items() if is_given]:
        raise DataError(f"{flags[0]} does not go with a suite, whose benchmarks say what is run.")
    return dataclasses.replace(suite, pattern=pattern or "", metric=next(iter(options.metric), TIME.name))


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
    def of(cls, id: str, symbol: str, values: Mapping[str, Any], labels: Mapping[str, str], metric: str) -> "Case":
        """`labels` has the suite's own word for each parameter, for a value that has no plain text."""
        amounts = {
            name: float(value)
            for name, value in values.items()
            if isinstance(value, numbers.Real) and not isinstance(value, bool) and value < 2**53 and float(value) > 0
        }
        words = {
            name: f"{name}={text}" if (text := plain_text(value)) else labels[name] for name, value in values.items()
        }
        return cls(id, symbol, amounts, words, metric)


def plain_text(value: Any) -> str | None:
    text = str(value) if isinstance(value, str | numbers.Real | None) else getattr(value, "__name__", None)
    is_plain = isinstance(text, str) and 0 < len(text) <= _LONGEST_WORD and text != "<lambda>" and text.isprintable()
    return text if is_plain else None


class CaseGroup(NamedTuple):
    """The cases that differ only in their size, and so make one series."""

    symbol: str
    variant: tuple[tuple[str, str], ...]
    metric: str
    sizes: Mapping[str, float | None]
    """By the id of each case."""

    @property
    def name(self) -> str:
        words = list(dict.fromkeys(word for _, word in self.variant)) + (
            [] if self.metric == TIME.name else [self.metric]
        )
        return f"cpu ({', '.join(words)})" if words else "cpu"


def grouped(cases: Sequence[Case]) -> list[CaseGroup]:
    by_symbol: dict[str, list[Case]] = {}
    for case in cases:
        by_symbol.setdefault(case.symbol, []).append(case)
    return [group for own in by_symbol.values() for group in _groups_of(own)]


def _groups_of(cases: Sequence[Case]) -> Iterator[CaseGroup]:
    axis = _size_parameter(cases)
    by_variant: dict[tuple[tuple[str, str], ...], dict[str, float | None]] = {}
    for case in cases:
        variant = tuple((name, word) for name, word in case.words.items() if name != axis)
        size = case.numbers[axis] if axis else None
        if size in by_variant.get(variant, {}).values():  # two values with the same text
            variant += (("id", case.id.removeprefix(case.symbol)),)
        by_variant.setdefault(variant, {})[case.id] = size
    for variant, sizes in by_variant.items():
        yield CaseGroup(cases[0].symbol, variant, cases[0].metric, sizes)


def _size_parameter(cases: Sequence[Case]) -> str | None:
    """Of those that are always a number above 0: one that is named like a size, or else that with the widest range."""
    numeric = [name for name in cases[0].numbers if all(name in case.numbers for case in cases)]

    def merit(name: str) -> tuple[bool, float]:
        values = [case.numbers[name] for case in cases]
        return bool(_SIZE_NAME.fullmatch(name)), max(values) / min(values)

    return max(numeric, key=merit, default=None)


class Collected(NamedTuple):
    cases: list[Case]
    errors: dict[str, str]
    """By the path of each file that could not be collected."""
    left_out: dict[str, str]
    """Why each benchmark of another kind is not run."""


class Ready(NamedTuple):
    """A benchmark has reached its timed call, and waits to be sampled."""

    first_call: float | None
    calls: int
    """In one sample."""
    most_samples: int | None = None
    """In this run of its test."""


class CaseOutcome(NamedTuple):
    """A benchmark has ended."""

    status: Literal["passed", "failed", "skipped"]
    message: str = ""
