"""A run, and a symbol's history: the series that are stored together, and those that are shown together."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from perfmodels.common import notebook
from perfmodels.common.notebook import Shown
from perfmodels.common.text import listed, one_or_several, quoted
from perfmodels.common.units import parse_size
from perfmodels.errors import ArgumentError, NotFoundError
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.metrics import TIME
from perfmodels.measurements.series import RunInfo, Series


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

    def predict(self, size: float | str | None = None, **params: float | str) -> Any:
        """The time and the memory of its one series at a size such as "20M", and at any other parameters.

        Returns:
            An answer with `time`, `low` and `high` in seconds, and `memory`, `memory_low` and `memory_high` in bytes.
            `known` is False where the interval spans over tenfold.

        Raises:
            DataError: It has several series, or the point does not suit it.

        Example:
            >>> import perfmodels, perfmodels.sample_models
            >>> answer = perfmodels.load("sort", store=perfmodels.sample_models.PATH).predict("1M")
            >>> answer.known and answer.low < answer.time < answer.high
            True
        """
        point = params if size is None else {"size": size, **params}
        return notebook.from_above("prediction.predicting", "predict_one")(self, point)

    def explain(self, size: float | str | None = None) -> Any:
        """Which of the functions that it calls costs the most at a size, by default the largest that was measured.

        Returns:
            An explanation whose `parts` each have a `function`, `file`, `line`, `share`, `share_low`, `share_high` and
            `growth`. Its `culprit` is the function that grows faster than n log n, or None.

        Raises:
            DataError: It was not calibrated as a Python function on the CPU.
        """
        return notebook.from_above("prediction.explaining", "explain_history")(self, size)

    def plot(self, path: str | os.PathLike[str] | None = None, *, to: float | str | None = None) -> Any:
        """Draw it into a file, by default SYMBOL.png, with the curves going on `to` a size. A notebook shows it."""
        return notebook.from_above("views.plots.files", "shown_plot")(self.towards(to), path)

    def towards(self, size: float | str | None) -> "History":
        """The same history, whose plots and summaries go on to that size."""
        if size is None:
            return self
        goal = parse_size(str(size))
        return dataclasses.replace(self, series=tuple(dataclasses.replace(one, goal=goal) for one in self.series))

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

    def split_grid(self, grid: Mapping[str, Sequence[Any]]) -> "tuple[History, dict[str, Sequence[float]]]":
        """The series that the grid's text parameters choose, and the rest of it.

        An imported number that is 0 somewhere, as a switch is, cannot be an axis, and is stored as the text `name=0`.
        """
        axes = {name for series in self.series for name in series.axes}
        texts = {name for series in self.series for name in series.variant} - axes
        choices = {
            name: [value if isinstance(value, str) else f"{name}={value:.12g}" for value in values]
            for name, values in grid.items()
            if name in texts or isinstance(values[0], str)
        }
        return self.with_choices(choices), {name: values for name, values in grid.items() if name not in choices}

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
