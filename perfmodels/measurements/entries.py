"""The samples at each size, held as columns so that a million entries stay cheap."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from perfmodels.errors import DataError
from perfmodels.fitting.numerics import LARGEST_WHOLE, quantiles
from perfmodels.measurements.columns import COLUMNS

Floats = NDArray[np.float64]

RAW = np.dtype([("time", "<f4"), ("process", "<u2"), ("round", "<u2")])
PROBES = ("interpreter", "matrix", "compression", "gather")
# The machine's state at a raw sample, in seconds: its wait for a core, and each speed probe around its visit.
CONDITIONS = np.dtype([("waited", "<f4"), ("probes", "<f4", len(PROBES))])
MOST_RAW = 4000  # raw samples kept for an entry, enough for a 99.9th percentile; its statistics are of all samples

_LOW, _HIGH = 0.16, 0.84  # quantiles that are two deviations apart for normal noise


@dataclass(frozen=True, kw_only=True)
class Entry:
    """The samples at one size and set of parameters. Times are seconds; what is unknown is None."""

    size: float | None = None
    params: Mapping[str, float] = field(default_factory=dict)
    time: float
    """What fits use: the median of the raw times where there are any, else the mean."""
    mean: float
    stddev: float | None = None
    samples: int | None = None
    uncertainty: float | None = None
    """The standard error of `time`, with each round counted as one piece of evidence."""
    repeats: int | None = None
    """Where there are no raw samples: the separate runs whose means gave `uncertainty`."""
    rounding: float | None = None
    """Set where the time is imprecise: how far its source's printing of digits may have moved it."""
    launch: float | None = None
    """Host time to launch one call on a GPU. It is not part of `time`."""
    flops: float | None = None
    data_bytes: float | None = None
    """The size of the call's buffers."""
    moved_bytes: float | None = None
    """The bytes that the call has to move through memory, for GB/s."""
    bytes_in: float | None = None
    bytes_out: float | None = None
    packed: str | None = field(default=None, repr=False)
    """The raw samples as a file holds them; `raw` decodes them."""
    packed_conditions: str | None = field(default=None, repr=False)
    """Likewise for `conditions`."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """What only this entry's source has."""

    @classmethod
    def from_samples(cls, times: Floats, processes: NDArray[Any], rounds: NDArray[Any], **facts: Any) -> Self:
        """Summarise raw times, each with the number of the process and of the round that took it."""
        return cls(
            time=float(np.median(times)),
            mean=float(times.mean()),
            stddev=float(times.std(ddof=1)) if len(times) > 1 else None,
            samples=len(times),
            uncertainty=median_uncertainty(times, processes, rounds),
            packed=pack(times, processes, rounds),
            **facts,
        )

    @classmethod
    def from_rounds(cls, times: Floats, **facts: Any) -> Self:
        """Summarise times of which nothing more is known, so that each counts as a round of its own."""
        low, median, high = np.quantile(times, [_LOW, 0.5, _HIGH], method="normal_unbiased").tolist()
        kept = times[_kept(len(times))]
        return cls(
            time=median,
            mean=float(times.mean()),
            stddev=float(times.std(ddof=1)) if len(times) > 1 else None,
            samples=len(times),
            uncertainty=_error_of_median(high - low, len(times)) if len(times) > 1 else None,
            packed=pack(kept, np.zeros(len(kept), int), np.arange(len(kept))),
            **facts,
        )

    @property
    def raw(self) -> NDArray[Any] | None:
        """The raw samples, a record array with the fields `time`, `process` and `round`."""
        return None if self.packed is None else _unpack(self.packed, self.size)

    @property
    def conditions(self) -> NDArray[Any] | None:
        """For each raw sample, the seconds that it `waited` for a core and those of the speed `probes` beside it."""
        return None if self.packed_conditions is None else _conditions(self.packed_conditions, self.packed, self.size)


def _conditions(packed: str, packed_raw: str | None, size: float | None) -> NDArray[Any]:
    conditions = _unpack(packed, size, CONDITIONS)
    if len(conditions) != len(_unpack(packed_raw or "", size)):
        raise DataError(f"The probes at size {size} do not match its raw samples. Calibrate again.")
    return conditions


def _unpack(packed: str, size: float | None, layout: np.dtype[Any] = RAW) -> NDArray[Any]:
    try:
        return np.frombuffer(base64.b64decode(packed, validate=True), layout)
    except ValueError as error:
        raise DataError(f"The raw samples at size {size} are damaged ({error}). Calibrate again.") from None


def evenly(count: int, most: int) -> NDArray[np.intp]:
    """The indices of at most so many of `count` rows, evenly spread, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _kept(count: int) -> NDArray[np.intp]:
    """The indices of the raw samples to store. Even steps could miss every tenth call, which may be the slow one."""
    if count <= MOST_RAW:
        return np.arange(count)
    starts = np.arange(MOST_RAW + 1) * count // MOST_RAW
    return np.random.default_rng(0).integers(starts[:-1], starts[1:])


def pack(times: NDArray[Any], processes: NDArray[Any], rounds: NDArray[Any]) -> str:
    """Raw samples as a file holds them: up to `MOST_RAW` records, in base64."""
    keep = _kept(len(times))
    records = np.empty(len(keep), RAW)
    records["time"], records["process"], records["round"] = times[keep], processes[keep], rounds[keep]
    return base64.b64encode(records.tobytes()).decode("ascii")


def pack_conditions(waited: NDArray[Any], probes: NDArray[Any]) -> str:
    """The conditions of the same samples that `pack` keeps. `probes` has a row for each sample."""
    keep = _kept(len(waited))
    records = np.empty(len(keep), CONDITIONS)
    records["waited"], records["probes"] = waited[keep], probes[keep]
    return base64.b64encode(records.tobytes()).decode("ascii")


def group_medians(values: NDArray[Any], groups: NDArray[Any]) -> Floats:
    """The median of each group, in ascending order of the groups."""
    order = np.lexsort((values, groups))
    ordered = values[order].astype(np.float64)
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    medians: Floats = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return medians


def median_uncertainty(times: NDArray[Any], processes: NDArray[Any], rounds: NDArray[Any]) -> float | None:
    """The standard error of the median. The samples of one round are not independent, so only rounds count."""
    process_and_round = processes.astype(np.int64) << 32 | rounds
    medians = group_medians(times, process_and_round)
    if len(medians) < 2:
        return None
    low, high = quantiles(medians, [_LOW, _HIGH])
    error = _error_of_median(high - low, len(medians))
    by_process = group_medians(times, processes)
    if len(by_process) > 1:
        # What is fixed within a process does not average out over its rounds.
        error = max(error, by_process.std(ddof=1) / math.sqrt(len(by_process)))
    return float(error)


def _error_of_median(spread: float, count: int) -> float:
    """For normal noise a median is 1.25 times as uncertain as a mean. `spread` is from `_LOW` to `_HIGH`."""
    return 1.25 * spread / 2 / math.sqrt(count - 1)


class Entries(Sequence[Entry]):
    """A read-only list of entries. `column(name)` gives one field of all, with NaN where it is absent."""

    def __init__(
        self,
        columns: Mapping[str, Floats],
        params: Mapping[str, Floats] | None = None,
        packed: Sequence[str | None] | None = None,
        extra: Mapping[str, Sequence[Any]] | None = None,
        packed_conditions: Sequence[str | None] | None = None,
    ) -> None:
        self.columns = {name: v for name, v in columns.items() if name in ("time", "mean") or not np.isnan(v).all()}
        self.params = dict(params or {})
        self.packed = packed
        self.extra = dict(extra or {})
        self.packed_conditions = packed_conditions

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Self:
        """Turn rows into columns."""
        rows = list(entries)
        params = dict.fromkeys(name for row in rows for name in row.params)
        extra = dict.fromkeys(name for row in rows for name in row.extra)
        return cls(
            {name: np.array(list(map(attrgetter(name), rows)), dtype=float) for name in COLUMNS},
            {name: np.array([row.params.get(name) for row in rows], dtype=float) for name in params},
            [row.packed for row in rows] if any(row.packed for row in rows) else None,
            {name: [row.extra.get(name) for row in rows] for name in extra},
            [row.packed_conditions for row in rows] if any(row.packed_conditions for row in rows) else None,
        )

    @classmethod
    def none(cls, params: Iterable[str] = ()) -> Self:
        """No entries, for a series that will have these parameters."""
        return cls(dict.fromkeys(("time", "mean"), np.empty(0)), dict.fromkeys(params, np.empty(0)))

    def column(self, name: str) -> Floats:
        """One numeric field of `Entry`, such as "time", for all entries. It is NaN where an entry lacks it."""
        if name not in COLUMNS:
            raise DataError(f"Entries have no column {name!r}. They have: {', '.join(COLUMNS)}.")
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)

    def raws(self) -> list[NDArray[Any]]:
        """Each entry's `raw`, which is empty where it has none."""
        if self.packed is None:
            return [np.empty(0, RAW)] * len(self)
        sizes = plain_list(self.column("size"))
        return [_unpack(packed or "", size) for packed, size in zip(self.packed, sizes, strict=True)]

    def conditions(self) -> list[NDArray[Any]]:
        """Each entry's `conditions`, which is empty where it has none."""
        none = [None] * len(self)
        rows = zip(self.packed_conditions or none, self.packed or none, plain_list(self.column("size")), strict=True)
        return [_conditions(packed, raw, size) if packed else np.empty(0, CONDITIONS) for packed, raw, size in rows]

    def take(self, indices: NDArray[np.intp]) -> "Entries":
        """The entries at these positions."""
        return Entries(
            {name: values[indices] for name, values in self.columns.items()},
            {name: values[indices] for name, values in self.params.items()},
            None if self.packed is None else [self.packed[i] for i in indices],
            {name: [values[i] for i in indices] for name, values in self.extra.items()},
            None if self.packed_conditions is None else [self.packed_conditions[i] for i in indices],
        )

    def __len__(self) -> int:
        return len(self.columns["time"])

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> "Entries": ...
    def __getitem__(self, index: int | slice) -> "Entry | Entries":
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        params = {name: plain(values[index]) for name, values in self.params.items()}
        return Entry(
            **{name: plain(values[index]) for name, values in self.columns.items()},
            params={name: value for name, value in params.items() if value is not None},
            packed=None if self.packed is None else self.packed[index],
            packed_conditions=None if self.packed_conditions is None else self.packed_conditions[index],
            extra={name: values[index] for name, values in self.extra.items() if values[index] is not None},
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entries) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Entries: {len(self)}>"


def plain_list(values: Floats) -> list[Any]:
    """`plain` for a whole column."""
    missing = np.isnan(values)
    if missing.all():
        return [None] * len(values)
    whole = (values == np.floor(values)) & (np.abs(values) <= LARGEST_WHOLE)
    # A column of one type is converted at once, which is far quicker.
    if whole.all():
        return list(values.astype(np.int64).tolist())
    if not whole.any() and not missing.any():
        return list(values.tolist())
    return list(map(plain, values.tolist()))


def plain(value: float) -> Any:
    """A column's value as JSON and callers want it: None for NaN, an int for a whole number."""
    value = float(value)
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() and abs(value) <= LARGEST_WHOLE else value
