"""A series of timings, which is what gets fitted, and the facts of the runs that produced it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels import fitting
from perfmodels.common.notebook import Shown
from perfmodels.common.text import listed
from perfmodels.errors import InvalidFitError
from perfmodels.fitting.rerun import Rerun
from perfmodels.fitting.term_syntax import renamed
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.entries import Entries, Floats
from perfmodels.measurements.metrics import TIME, Metric, metric_named
from perfmodels.measurements.noise import run_scatter, standard_errors
from perfmodels.measurements.part_growth import PartGrowth
from perfmodels.measurements.parts import Parts
from perfmodels.measurements.peaks import Peaks
from perfmodels.measurements.speed import Speed, State, states_from
from perfmodels.measurements.stored import StoredModel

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
    goal: int | None = None
    """A size that its plots and its summary go on to."""

    @property
    def key(self) -> SeriesKey:
        return SeriesKey(self.arch, tuple(sorted(self.variant.items())), self.metric, self.size_unit)

    @property
    def quantity(self) -> Metric:
        """What its `metric` names."""
        return metric_named(self.metric)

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
    def failed_points(self) -> list[Mapping[str, float]]:
        """Those at which the kernel is known to have failed."""
        points = self.extra.get("failed")
        return [point for point in points if isinstance(point, dict)] if isinstance(points, list) else []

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
        assume = self.quantity.assume
        steep_part = self.part_growth.steep_part if self.part_growth else None
        return fitting.Predictor(*steady.curve(), deviations[usable], counts[usable], rerun, assume, steep_part)

    def _fit_terms(self, terms: str | Sequence[str] | None) -> "fitting.TermModel":
        usable = self.usable
        steady, rerun = self._at_typical_speed
        axes = {name: values[usable] for name, values in self.axes.items()}
        times = steady.times[usable]
        if terms is None:
            model = fitting.fit_surface(axes, times, self.quantity.assume)
        else:
            model = fitting.fit_terms(axes, times, renamed(terms, self.axis_key))
        # A new run scatters as the samples did, and the law's misses are only those of their medians.
        known = rerun.scatter[~np.isnan(rerun.scatter)]
        scatter = float(np.sqrt(np.mean(known**2))) if len(known) else 0.0
        return model.with_reruns(scatter, rerun.swing)

    @cached_property
    def part_growth(self) -> PartGrowth | None:
        """How the functions that it calls grow, if its calibration sampled them."""
        parts = Parts.from_stored(self.extra.get("parts"))
        return PartGrowth(parts) if parts else None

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
