"""The settings of a calibration, checked as they are given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from perfmodels.calibration.definition import Sizes, dtype_name, plain_sizes
from perfmodels.calibration.growth.bounds import parse_bound
from perfmodels.calibration.plan.input_file import InputFile
from perfmodels.calibration.plan.values import is_number, read_sizes
from perfmodels.common.text import one_or_several
from perfmodels.errors import DataError
from perfmodels.measurements.metrics import TIME, require_metric
from perfmodels.store.revisions import check_label

DEFAULT_BUDGET = 5.0  # seconds; with starting and showing the models, the command takes about 6 s
DEFAULT_PRECISION = 0.02


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of a calibration, which `calibrate` documents. An invalid one raises `DataError`."""

    sizes: Sizes | None = None
    params: Mapping[str, Sizes] = field(default_factory=dict)
    archs: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    budget: float = DEFAULT_BUDGET
    precision: float | None = None
    cache: str = "warm"
    clock: str = "wall"
    design: str = "grid"
    aim: int | str | None = None
    input: InputFile | None = None
    timeout: float | None = None
    symbol: str | None = None
    label: str | None = None
    append: bool = False
    resume: bool = False
    check: bool = False
    graph: bool = False
    single_calls: bool = False
    workers: bool = False
    at_most: Mapping[str, str] = field(default_factory=dict)
    """By metric, how it may grow. With any, the sizes are chosen to judge that."""
    metric: str | Sequence[str] = TIME.name
    """What is measured: one metric or several. With none it is the time, and the memory where the budget allows."""

    def __post_init__(self) -> None:
        # Through `vars`, since the class is frozen.
        vars(self).update(
            sizes=plain_sizes(self.sizes),
            params={name: plain_sizes(values) for name, values in (self.params or {}).items()},
            metric=tuple(dict.fromkeys(one_or_several(self.metric, commas=True))),
            archs=one_or_several(self.archs, commas=True),
            dtypes=_dtype_names(self.dtypes),
        )
        self._check_numbers()
        self._check_choices()
        if self.aim is not None:
            vars(self).update(aim=self._read_aim(self.aim))
        self._check_saving()

    def _check_numbers(self) -> None:
        _check_positive("budget", self.budget)
        if self.precision is not None:
            _check_positive("precision", self.precision)
        if self.timeout is not None:
            _check_positive("timeout", self.timeout)
        if self.precision is not None and self.precision >= 1:
            raise DataError(f"precision is {self.precision!r}; it must be a fraction, as 0.02 for 2%.")

    def _check_choices(self) -> None:
        if self.cache not in ("warm", "cold"):
            raise DataError(f"cache is {self.cache!r}; it must be 'warm' or 'cold'.")
        if self.clock not in ("wall", "cpu"):
            raise DataError(f"clock is {self.clock!r}; it must be 'wall' or 'cpu'.")
        if self.design not in ("grid", "auto"):
            raise DataError(f"design is {self.design!r}; it must be 'grid' or 'auto'.")
        for text in self.at_most.values():
            parse_bound(text)
        for name in self.metric:
            require_metric(name)

    def _read_aim(self, aim: int | str) -> int:
        if self.sizes is not None:
            raise DataError("--aim chooses the sizes itself. Give either --aim or --sizes.")
        sizes = read_sizes(aim, "aim")
        if len(sizes) > 1:
            raise DataError(f"--aim takes one size, and {aim!r} is {len(sizes)}. Name several with --sizes.")
        return sizes[0]

    def _check_saving(self) -> None:
        if self.symbol is not None and not (isinstance(self.symbol, str) and self.symbol):
            raise DataError(f"The symbol is {self.symbol!r}; it must be text, and not empty.")
        check_label(self.label)
        if self.append and self.resume:
            raise DataError("--append adds to everything, and --resume only to what is missing. Give only one.")


def _check_positive(name: str, value: Any) -> None:
    if not (is_number(value) and 0 < value < math.inf):
        raise DataError(f"{name} is {value!r}; it must be a finite number above 0.")


def _dtype_names(given: Any) -> tuple[str, ...]:
    """From one dtype or a list of them, where a text may name several with commas between."""
    if given is None:
        return ()
    items = given if isinstance(given, list | tuple) else [given]
    dtypes: list[Any] = []
    for item in items:
        dtypes += one_or_several(item, commas=True) if isinstance(item, str) else [item]
    return tuple(map(dtype_name, dtypes))
