"""Series, the runs that produced them, and a symbol's history."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels import fitting
from perfmodels.common.notebook import Shown
from perfmodels.common.text import listed, one_or_several, quoted
from perfmodels.errors import InvalidFitError, NotFoundError
from perfmodels.fitting.rerun import Rerun
from perfmodels.model import architectures
from perfmodels.model.entries import Entries, Floats
from perfmodels.model.noise import run_scatter, standard_errors
from perfmodels.model.speed import Speed, State, states_from
from perfmodels.model.stored import StoredModel


class SeriesKey(NamedTuple):
    """Of one symbol and host, only series with equal keys pool or replace each other."""

    arch: str
    variant: tuple[tuple[str, str], ...]
    metric: str
    size_unit: str | None


@dataclass(frozen=True, kw_only=True)
class RunInfo:
    """The circumstances of one calibration, import or recording of one symbol."""

    symbol: str
    host: str
    id: str
    """Shared by all that one command or program wrote."""
    revision: str
    """Shared by the runs that describe the same code."""
    sequence: int
    date: str
    """ISO 8601, in UTC."""
    source: str = "calibration"
    label: str | None = None
    commit: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    machine: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    counters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Series(Shown):
    """The entries of one architecture, variant, metric and size unit: what gets fitted."""

    arch: str
    entries: Entries
    variant: Mapping[str, str] = field(default_factory=dict)
    metric: str = "time"
    size_unit: str | None = "n"
    device: Mapping[str, Any] = field(default_factory=dict)
    planned: tuple[Mapping[str, float], ...] = ()
    """The points that were to be measured, each with `size` and any parameters."""
    finished: bool = True
    warnings: tuple[str, ...] = ()
    """From when it was measured."""
    notes: tuple[str, ...] = ()
    """From when it was loaded: what its revision lacks or hides."""
    outdated: bool = False
    """Whether a newer revision exists, which was interrupted."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    runs: tuple[RunInfo, ...] = ()
    """The runs that a loaded series came from, oldest first."""

    @property
    def key(self) -> SeriesKey:
        return SeriesKey(self.arch, tuple(sorted(self.variant.items())), self.metric, self.size_unit)

    @property
    def variant_name(self) -> str | None:
        return ", ".join(self.variant.values()) or None

    @property
    def sizes(self) -> Floats:
        return self.entries.column("size")

    @property
    def times(self) -> Floats:
        return self.entries.column("time")

    @property
    def samples(self) -> int | None:
        counts = self.entries.column("samples")
        return None if np.isnan(counts).any() else int(counts.sum())

    @property
    def axes(self) -> dict[str, Floats]:
        """The values of `size`, if there is one, and of each parameter."""
        sized = {"size": self.sizes} if "size" in self.entries.columns else {}
        return {**sized, **self.entries.params}

    def axis_name(self, axis: str) -> str:
        """What people call an axis: the size goes by its unit, unless that is bytes or a parameter's name."""
        return self.size_unit or axis if axis == "size" and self.size_unit not in ("bytes", *self.axes) else axis

    def axis_key(self, name: str) -> str:
        """The axis that a user means: the size may go by its unit, as in n=512."""
        return "size" if name == self.size_unit and name not in self.axes else name

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which entries a fit on logarithms can use."""
        usable: NDArray[np.bool_] = np.all([values > 0 for values in (self.times, *self.axes.values())], axis=0)
        return usable

    @property
    def varying(self) -> list[str]:
        """The axes that have more than one value."""
        usable = self.usable
        return [name for name, values in self.axes.items() if usable.any() and np.ptp(values[usable]) > 0]

    @property
    def is_cost(self) -> bool:
        """Whether it has timings, but no size and no parameter."""
        return bool(self.entries) and not self.axes

    @property
    def is_curve(self) -> bool:
        """Whether time is a function of size alone."""
        return "size" in self.axes and set(self.varying) <= {"size"}

    @property
    def stored(self) -> StoredModel | None:
        """The model that the source had fitted itself."""
        return StoredModel(**self.extra["stored"]) if self.extra.get("stored") and not self.runs else None

    def curve(self) -> tuple[Floats, Floats]:
        """The usable sizes and times. Entries that differ in a parameter are not one curve, and are refused."""
        if not self.entries:
            raise InvalidFitError("There are no samples to fit.")
        if not self.axes:
            raise InvalidFitError("These timings have no size, so there is nothing to fit.")
        if not self.is_curve:
            raise InvalidFitError(f"The time depends on {listed(self.varying or self.axes)}, not on one size.")
        usable = self.usable
        return self.sizes[usable], self.times[usable]

    def fit(self, terms: str | Sequence[str] | None = None) -> Any:
        """The best predictor: a `Predictor` for one size, or a `TermModel` for several parameters or given `terms`.

        Entries with a zero size or time are left out. Where there are probes, it is for the host's typical speed.
        """
        usable = self.usable
        steady, rerun = self._steadied
        if self.axes and (terms is not None or not self.is_curve):
            model = fitting.fit_terms({name: v[usable] for name, v in self.axes.items()}, steady.times[usable], terms)
            return model.swinging(rerun.swing)
        entries = steady.entries
        deviations = np.sqrt(np.fmax(entries.column("samples"), 1)) * standard_errors(entries)
        rerun = rerun._replace(scatter=rerun.scatter[usable])
        return fitting.Predictor(*steady.curve(), deviations[usable], entries.column("samples")[usable], rerun)

    @cached_property
    def speed(self) -> Speed | None:
        """What the probes say of the machine while this was measured."""
        return Speed.of(self.entries, self.extra.get("busy"))

    @cached_property
    def host_states(self) -> list[State]:
        """The states that the host is known to have: from this series, and from the runs before it."""
        return [*self.speed.states(), *states_from(self.extra.get("earlier_speeds"))] if self.speed else []

    @cached_property
    def _steadied(self) -> "tuple[Series, Rerun]":
        """The series at the host's typical speed, and how a new run lies around it."""
        if self.speed is None:
            apart = self.extra.get("runs_apart")
            return self, Rerun(run_scatter(self.entries), apart=apart if isinstance(apart, float) else 0.0)
        entries = self.speed.at(self.speed.typical(self.host_states))
        return dataclasses.replace(self, entries=entries), self.speed.rerun(self.host_states)


def series_order(series: Series) -> tuple[object, ...]:
    return architectures.order(series.arch), series.key.variant, series.metric, series.size_unit or ""


@dataclass(frozen=True)
class Run:
    """What one calibration, import or recording produced for one symbol."""

    info: RunInfo
    series: tuple[Series, ...]

    @property
    def finished(self) -> bool:
        return all(series.finished for series in self.series)


@dataclass(frozen=True)
class History(Shown):
    """A symbol's series on one host, at one revision.

    `history["cpu"]` is the series of an architecture, and `history["cpu", "float32"]` that of one of its variants.
    """

    symbol: str
    host: str
    series: tuple[Series, ...]
    warnings: tuple[str, ...] = ()
    path: Path | None = None
    """The file of another tool's that it was read from, if any."""

    @property
    def architectures(self) -> list[str]:
        return list(dict.fromkeys(series.arch for series in self.series))

    @property
    def runs(self) -> list[RunInfo]:
        return list({(run.id, run.revision): run for series in self.series for run in series.runs}.values())

    @cached_property
    def _shared_traits(self) -> set[tuple[str, str]]:
        return set.intersection(*(set(_traits(series).items()) for series in self.series))

    def name_of(self, series: Series) -> str:
        """The architecture, followed by whatever tells this series from the symbol's others."""
        words = [word for key, word in _traits(series).items() if (key, word) not in self._shared_traits]
        return f"{series.arch} ({', '.join(words)})" if words else series.arch

    def select(self, arch: str | Sequence[str] = (), variant: str | Sequence[str] = ()) -> "History":
        """Keep the series on any of these architectures whose variant has every one of these words."""
        archs, variants = one_or_several(arch, commas=True), one_or_several(variant)
        chosen = set() if archs else set(self.architectures)
        for wanted in archs:
            if not (names := architectures.selected(wanted, self.architectures)):
                raise self._missing(wanted)
            chosen.update(names)
        kept = tuple(
            s
            for s in self.series
            if s.arch in chosen
            and set(variants) <= {*_traits(s).values(), s.variant.get("cache", "warm"), s.variant.get("clock", "wall")}
        )
        if not kept:
            raise self._missing(" ".join([*archs, *variants]))
        return dataclasses.replace(self, series=kept)

    def __getitem__(self, key: str | tuple[str, ...]) -> Series:
        arch, *variants = key if isinstance(key, tuple) else (key,)
        found = self.select((str(arch),), tuple(variants)).series
        # A series that the others only add words to, as "cold", has no other way to be asked for.
        barest = [s for s in found if all(s is t or _traits(s).items() < _traits(t).items() for t in found)]
        if len(barest) == 1 and len({series.arch for series in found}) == 1:
            return barest[0]
        example = (found[0].arch, *found[0].variant.values())
        raise NotFoundError(
            f"{quoted(self.symbol)} has several series on {arch}: {listed(map(self.name_of, found))}. "
            f"Name one, as in history[{', '.join(map(repr, example))}]."
        )

    def __repr__(self) -> str:
        return f"<History of {quoted(self.symbol)} on {quoted(self.host)}: {listed(map(self.name_of, self.series))}>"

    def __contains__(self, arch: object) -> bool:
        return isinstance(arch, str) and bool(architectures.selected(arch, self.architectures))

    def __iter__(self) -> Iterator[str]:
        return iter(self.architectures)

    def __len__(self) -> int:
        return len(self.architectures)

    def _missing(self, wanted: str) -> NotFoundError:
        return NotFoundError(
            f"{quoted(self.symbol)} has no samples for {quoted(wanted)} on host {quoted(self.host)}. "
            f"It has: {listed(map(self.name_of, self.series))}."
        )


def _traits(series: Series) -> dict[str, str]:
    return {**series.variant, " metric": series.metric, " unit": series.size_unit or "no size"}
