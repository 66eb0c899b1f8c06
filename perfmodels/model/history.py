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
from perfmodels.errors import ArgumentError, InvalidFitError, NotFoundError
from perfmodels.fitting.rerun import Rerun, Swing
from perfmodels.fitting.term_syntax import renamed
from perfmodels.model.arch import Arch
from perfmodels.model.entries import Entries, Floats
from perfmodels.model.metrics import TIME, metric_named
from perfmodels.model.noise import run_scatter, standard_errors
from perfmodels.model.peaks import Peaks
from perfmodels.model.speed import Speed, State, states_from
from perfmodels.model.stored import StoredModel

UNBATCHED = "unbatched"  # in the `extra` of a calibrated series whose every sample is a single call
FAILED_EVERYWHERE = "failed_everywhere"  # in the `extra` of a series whose kernel gave no sample at any size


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
    """The entries of one architecture, variant, metric and size unit: what gets fitted.

    Example:
        >>> import perfmodels, perfmodels.sample_models
        >>> series = perfmodels.load("gemm", store=perfmodels.sample_models.PATH)["cpu"]
        >>> len(series.sizes) == len(series.times) == len(series.entries)
        True
    """

    arch: str
    entries: Entries
    variant: Mapping[str, str] = field(default_factory=dict)
    """What else sets these timings apart, such as `{"dtype": "float32"}`."""
    metric: str = TIME.name
    size_unit: str | None = "n"
    """What the size counts, such as "bytes"; None without a size."""
    device: Mapping[str, Any] = field(default_factory=dict)
    planned: tuple[Mapping[str, float], ...] = ()
    """The points that were to be measured, each with `size` and any parameters."""
    finished: bool = True
    warnings: tuple[str, ...] = ()
    """What to doubt about the measuring. Each of a loaded series' is a `Note`."""
    notes: tuple[str, ...] = ()
    """What its revision lacks or hides, as found when it was loaded."""
    outdated: bool = False
    """Whether a newer revision exists, which was interrupted or failed."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    runs: tuple[RunInfo, ...] = ()
    """The runs that a loaded series came from, oldest first."""
    terms: str | None = None
    """Those that `fit` uses by default, because they are remembered with the symbol."""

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
        """Each entry's time in seconds, or for another metric its amount in that metric's unit."""
        return self.entries.column("time")

    @property
    def samples(self) -> int | None:
        """How many there are in all; None if the source did not count some."""
        counts = self.entries.column("samples")
        return None if np.isnan(counts).any() else int(counts.sum())

    @property
    def axes(self) -> dict[str, Floats]:
        """The values of `size`, if there is one, and of each parameter."""
        sized = {"size": self.sizes} if "size" in self.entries.columns else {}
        return {**sized, **self.entries.params}

    @property
    def size_name(self) -> str | None:
        """What its source called the size, such as "nodes", if that was not a word for a size."""
        name = self.extra.get("size_name")
        return name if isinstance(name, str) and name not in self.axes else None

    def axis_name(self, axis: str) -> str:
        """What people call an axis: the size goes by its name or unit, unless that is bytes or a parameter's name."""
        if axis != "size":
            return axis
        unit = self.size_unit if self.size_unit not in ("bytes", *self.axes) else None
        return self.size_name or unit or axis

    def axis_key(self, name: str) -> str:
        """The axis that a user means: the size may go by its name or its unit, as in nodes=8 or n=512."""
        if name in self.axes:
            return name
        return "size" if name == self.size_unit or name.casefold() == (self.size_name or "").casefold() else name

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

    @property
    def peaks(self) -> Peaks | None:
        """The best rates of its architecture, if they were measured along with it."""
        return Peaks.from_stored(self.extra.get("peaks"))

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

    def fit(self, terms: str | Sequence[str] | None = None) -> "fitting.Model":
        """Fit the model that predicts best.

        Entries with a zero size or time are left out. Where there are probes, it is for the host's typical speed.

        Args:
            terms: The terms of a sum to fit, such as "m*n*k, m*n". By default they are searched for.

        Returns:
            A `Predictor` for one size, or a `TermModel` for several parameters or given `terms`. It predicts in the
            metric's unit: seconds, bytes or joules.

        Raises:
            InvalidFitError: The series has too few entries, or no size.

        Example:
            >>> import perfmodels, perfmodels.sample_models
            >>> model = perfmodels.load("gemm", store=perfmodels.sample_models.PATH)["cpu"].fit()
            >>> low, high = model.interval(1000)
            >>> low < model.predict(1000) < high
            True
        """
        terms = self.terms if terms is None else terms
        if self.axes and (terms is not None or not self.is_curve):
            return self._fit_terms(terms)
        return self.fit_curve()

    def fit_curve(self) -> "fitting.Predictor":
        """As `fit`, for a series whose time depends on its size alone."""
        usable = self.usable
        steady, rerun = self._at_typical_speed
        counts = steady.entries.column("samples")
        deviations = np.sqrt(np.fmax(counts, 1)) * standard_errors(steady.entries)
        rerun = rerun._replace(scatter=rerun.scatter[usable])
        resolution = metric_named(self.metric).resolution
        return fitting.Predictor(*steady.curve(), deviations[usable], counts[usable], rerun, resolution)

    def _fit_terms(self, terms: str | Sequence[str] | None) -> "fitting.TermModel":
        usable = self.usable
        steady, rerun = self._at_typical_speed
        axes = {name: values[usable] for name, values in self.axes.items()}
        times = steady.times[usable]
        if terms is not None:
            terms = renamed(terms, self.axis_key)
        model = fitting.fit(axes, times) if terms is None else fitting.fit_terms(axes, times, terms)
        # A new run scatters as the samples did, and the law's misses are only those of their medians.
        known = rerun.scatter[~np.isnan(rerun.scatter)]
        scatter = float(np.sqrt(np.mean(known**2))) if len(known) else 0.0
        return model.swinging(Swing(*np.hypot(rerun.swing, scatter).tolist()))

    @cached_property
    def speed(self) -> Speed | None:
        """What the probes say of the machine while this was measured."""
        return Speed.of(self.entries, self.extra.get("busy"))

    @cached_property
    def host_states(self) -> list[State]:
        """The states that the host is known to have: from this series, and from the runs before it."""
        if self.speed is None:
            return []
        return [*self.speed.states(), *states_from(self.extra.get("earlier_speeds"))]

    @cached_property
    def _at_typical_speed(self) -> "tuple[Series, Rerun]":
        """The series at the host's typical speed, and how a new run lies around it."""
        if self.speed is None:
            apart = self.extra.get("runs_apart")
            return self, Rerun(run_scatter(self.entries), apart=apart if isinstance(apart, float) else 0.0)
        entries = self.speed.at(self.speed.typical(self.host_states))
        return dataclasses.replace(self, entries=entries), self.speed.rerun(self.host_states)


def series_order(series: Series) -> tuple[object, ...]:
    """A sort key for the order in which series are shown."""
    return Arch(series.arch).sort_key, series.key.variant, series.metric, series.size_unit or ""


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

    Example:
        >>> import perfmodels, perfmodels.sample_models
        >>> history = perfmodels.load("gemm", store=perfmodels.sample_models.PATH)
        >>> history.select("cpu").architectures
        ['cpu']
    """

    symbol: str
    host: str
    series: tuple[Series, ...]
    warnings: tuple[str, ...] = ()
    path: Path | None = None
    """The file of another tool's that it was read from, if any."""
    other_metrics: tuple[Series, ...] = ()
    """The series of the metrics that were not asked for, such as the memory that was measured beside the time."""

    def of_metric(self, metric: str | None = None) -> "History":
        """The same history with the series of one metric: by default time, or else the first that it has.

        Raises:
            NotFoundError: It has no series of that metric.
        """
        every = (*self.series, *self.other_metrics)
        known = list(dict.fromkeys(series.metric for series in every))
        if metric is None:
            metric = TIME.name if TIME.name in known or not known else known[0]
        elif metric not in known:
            raise NotFoundError(
                f"{quoted(self.symbol)} has no {metric} on host {quoted(self.host)}. It has: {listed(known)}. "
                f"Measure it with perfmodel-calibrate --metric {metric}."
            )
        chosen = tuple(series for series in every if series.metric == metric)
        others = tuple(series for series in every if series.metric != metric)
        return dataclasses.replace(self, series=chosen, other_metrics=others)

    def beside(self, series: Series, metric: str) -> Series | None:
        """The series of another metric for the same architecture and variant, if there is one."""
        key = series.key._replace(metric=metric)
        return next((other for other in (series, *self.other_metrics) if other.key == key), None)

    @property
    def architectures(self) -> list[str]:
        return list(dict.fromkeys(series.arch for series in self.series))

    @property
    def runs(self) -> list[RunInfo]:
        """The runs that its series came from, each once."""
        return list({(run.id, run.revision): run for series in self.series for run in series.runs}.values())

    @cached_property
    def _shared_traits(self) -> set[tuple[str, str]]:
        return set.intersection(*(set(_traits(series).items()) for series in self.series))

    def name_of(self, series: Series) -> str:
        """The architecture, followed by whatever tells this series from the symbol's others."""
        words = [word for key, word in _traits(series).items() if (key, word) not in self._shared_traits]
        return f"{series.arch} ({', '.join(words)})" if words else series.arch

    def select(self, arch: str | Sequence[str] = (), variant: str | Sequence[str] = ()) -> "History":
        """The same history with fewer series.

        Args:
            arch: Keep the series on any of these architectures. "cuda" means every CUDA device.
            variant: Keep those whose variant has every one of these words, such as "float32" or "cold".

        Raises:
            NotFoundError: An architecture is not there, or no series would be left.
        """
        archs, words = one_or_several(arch, commas=True), one_or_several(variant)
        chosen = set() if archs else set(self.architectures)
        for wanted in archs:
            names = Arch.parse(wanted).select(self.architectures)
            if not names:
                raise self._missing(wanted)
            chosen.update(names)
        kept = tuple(series for series in self.series if series.arch in chosen and set(words) <= _words(series))
        if not kept:
            raise self._missing(" ".join([*archs, *words]))
        return dataclasses.replace(self, series=kept)

    def with_choices(self, choices: Mapping[str, Sequence[str]]) -> "History":
        """The series whose text parameters have one of the given values, as in `{"kind": ["lu", "qr"]}`."""
        kept = self.series
        for name, values in choices.items():
            known = dict.fromkeys(series.variant[name] for series in kept if name in series.variant)
            if unknown := [value for value in values if value not in known]:
                offer = f"It has: {listed(known)}." if known else "Give a number, such as 4096 or 1.5k."
                raise ArgumentError(f"{quoted(self.symbol)} has no {name} {quoted(unknown[0])}. {offer}")
            kept = tuple(series for series in kept if series.variant.get(name) in values)
        return dataclasses.replace(self, series=kept)

    def __getitem__(self, key: str | tuple[str, ...]) -> Series:
        arch, *variants = key if isinstance(key, tuple) else (key,)
        found = self.select((str(arch),), tuple(variants)).series
        # A series that the others only add words to, as "cold", has no other way to be asked for.
        plainest = [series for series in found if _is_plainest(series, found)]
        if len(plainest) == 1 and len({series.arch for series in found}) == 1:
            return plainest[0]
        example = (found[0].arch, *found[0].variant.values())
        raise NotFoundError(
            f"{quoted(self.symbol)} has several series on {arch}: {listed(map(self.name_of, found))}. "
            f"Name one, as in history[{', '.join(map(repr, example))}]."
        )

    def __repr__(self) -> str:
        return f"<History of {quoted(self.symbol)} on {quoted(self.host)}: {listed(map(self.name_of, self.series))}>"

    def __contains__(self, arch: object) -> bool:
        return isinstance(arch, str) and bool(Arch.parse(arch).select(self.architectures))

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
    """All that can tell two series of one architecture apart. The blanks keep the last two from a variant's keys."""
    return {**series.variant, " metric": series.metric, " unit": series.size_unit or "no size"}


def _words(series: Series) -> set[str]:
    """The words that select a series. A warm cache and the wall clock are the defaults, which no variant states."""
    return {*_traits(series).values(), series.variant.get("cache", "warm"), series.variant.get("clock", "wall")}


def _is_plainest(series: Series, among: Sequence[Series]) -> bool:
    """Whether each of the others has all its traits, and more."""
    traits = _traits(series).items()
    return all(traits < _traits(other).items() for other in among if other is not series)
