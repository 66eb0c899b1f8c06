"""Architectures, implementations or kernels side by side: which is fastest where."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.ranking import caveats
from perfmodels.comparison.ranking.candidates import Candidate, Points, points_along
from perfmodels.comparison.ranking.crossovers import Crossover, Span, spans_and_crossovers
from perfmodels.comparison.ranking.dispatcher import MOST_AXES, Choice, VerdictGrid, Verdicts, implementations_of
from perfmodels.comparison.ranking.gathering import gather
from perfmodels.comparison.ranking.table import Row, Timing, table_points, table_rows
from perfmodels.comparison.ranking.transfers import Transfers
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.measurements.entries import Floats, plain
from perfmodels.measurements.history import History
from perfmodels.measurements.launch import as_rivals
from perfmodels.measurements.origin import origin

__all__ = ["Crossover", "Ranking", "Row", "Span", "Timing", "rank"]

_NUMBERS = (int, float, np.number)


@dataclass(frozen=True, kw_only=True)
class Ranking(Shown):
    """Which architecture, implementation or kernel is fastest where. `perfmodels.compare` gives one."""

    symbols: tuple[str, ...]
    hosts: tuple[str, ...]
    origin: str = field(default="", kw_only=True)
    """For a title: "on host node7", or the files of an import."""
    names: tuple[str, ...]
    """Those of the candidates. Speed-ups are over the first."""
    metric: str
    size_unit: str | None
    axis: str | None
    """What `spans` and `crossovers` run along; None unless one axis is free and two candidates have a model."""
    held: Mapping[str, float]
    """The values of the axes that do not vary."""
    with_transfers: bool
    startup: Mapping[str, float]
    """With transfers, the seconds that a process pays once to use each GPU."""
    rows: tuple[Row, ...]
    spans: tuple[Span, ...]
    crossovers: tuple[Crossover, ...]
    notes: tuple[Note, ...]
    candidates: tuple[Candidate, ...] = field(repr=False, compare=False)

    def fastest(self, size: float | None = None, **params: float) -> str:
        """Name the candidate that is predicted to be fastest, also past the measured sizes.

        Args:
            size: In the ranking's `size_unit`. The first call builds a table, in which later ones look the answer up.
            params: A value for each parameter that is not `held`.

        Returns:
            One of `names`: that with the lowest predicted time, however slight its lead.

        Raises:
            DataError: An axis has no value, or one that is not a number above 0.
            InvalidFitError: Fewer than two candidates have a time there.

        Example:
            >>> import perfmodels, perfmodels.sample_models
            >>> ranking = perfmodels.compare("gemm", store=perfmodels.sample_models.PATH)
            >>> ranking.fastest(2000) in ranking.names
            True
        """
        return self.names[self._verdict(size, params)[0]]

    def dispatcher(self, implementations: Mapping[str, Any] | None = None) -> Callable[..., Choice]:
        """Make a function that takes the arguments of `fastest`, and gives a `Choice`: the winner, and the doubt.

        Args:
            implementations: What to hand back for each rival, such as a function. A key is one of `names`, or else
                an implementation, a text parameter's value or an architecture that only one rival has.

        Raises:
            DataError: A rival has no key in `implementations`.

        Example:
            >>> import perfmodels, perfmodels.sample_models
            >>> ranking = perfmodels.compare("axpy", "copy", arch="cpu", store=perfmodels.sample_models.PATH)
            >>> choose = ranking.dispatcher({"axpy": sum, "copy": list})
            >>> choose(1_000_000).implementation, choose(10**11).sure
            (<class 'list'>, False)
        """
        handed_back = implementations_of(self.candidates, implementations)
        names, extrapolated_bit = self.names, 1 << len(self.names)

        @functools.cache
        def choice(winner: int, doubts: int) -> Choice:
            tied = tuple(name for rival, name in enumerate(names) if doubts >> rival & 1 and rival != winner)
            return Choice(handed_back[winner], names[winner], tied, bool(doubts & extrapolated_bit))

        def choose(size: float | None = None, **params: float) -> Choice:
            return choice(*self._verdict(size, params))

        return choose

    def _verdict(self, size: float | None, params: Mapping[str, float]) -> tuple[int, int]:
        """The fastest one's index, and the doubts as `Verdicts` has them."""
        given = params if size is None else {"size": size, **params}
        values = [given.get(axis) for axis in self._free_axes]
        are_plain = all(isinstance(value, _NUMBERS) and 0 < value < math.inf for value in values)
        if are_plain and len(given) == len(values) and self._grid and (found := self._grid.look_up(values)):  # type: ignore[arg-type]
            return found
        (log_times,), (doubts,) = Verdicts.at(self.candidates, self._checked_point(size, params))
        if sum(map(math.isfinite, log_times)) < 2:
            raise InvalidFitError("Fewer than two rivals have a time there. Calibrate them at more sizes.")
        return log_times.index(min(log_times)), doubts

    @cached_property
    def _free_axes(self) -> list[str]:
        return [axis for axis in self.candidates[0].series.axes if axis not in self.held]

    @cached_property
    def _grid(self) -> VerdictGrid | None:
        if 0 < len(self._free_axes) <= MOST_AXES:
            return VerdictGrid(self.candidates, self._free_axes, self.held)
        return None

    def along(self, values: Floats) -> Points:
        """The points at these values of `axis`."""
        return points_along(self.axis or "size", values, self.held)

    def _checked_point(self, size: float | None, params: Mapping[str, float]) -> Points:
        series = self.candidates[0].series
        given = {**self.held, **{series.axis_key(name): value for name, value in params.items()}}
        if size is not None:
            given["size"] = size
        try:
            point = {axis: np.array([value], dtype=float) for axis, value in given.items()}
        except (TypeError, ValueError):
            point = {}
        all_positive = all(values.shape == (1,) and 0 < values[0] < math.inf for values in point.values())
        if point.keys() != series.axes.keys() or not all_positive:
            raise DataError(f"fastest() takes one number above 0 for each of: {listed(series.axes) or 'nothing'}.")
        return point


def rank(
    histories: Sequence[History],
    at: Mapping[str, float] | None = None,
    transfers: Transfers | None = None,
    launch: bool | None = None,
) -> Ranking:
    """Set all series of the histories side by side.

    Args:
        histories: Together they must have two series or more, with the same metric, size unit and parameters.
        at: The values at which to hold some axes.
        transfers: How to add the moving of the data to each GPU's time. By default it is not added.
        launch: Whether an accelerator's time includes its launch. By default it does if a CPU is among the rivals.
    """
    histories, launch_notes = as_rivals(histories, launch)
    candidates, startup, notes = gather(histories, transfers)
    notes += launch_notes
    first = candidates[0].series
    held = held_axes(candidates, at or {})
    free = [axis for axis in first.axes if axis not in held]
    if len(free) == 1:
        candidates = [candidate.sliced(free[0], held) for candidate in candidates]

    points = table_points(candidates, free, held)
    rows = table_rows(candidates, points, free, startup)
    if not rows:
        raise InvalidFitError(
            f"{listed(candidate.name for candidate in candidates)} have no size in common, and too few sizes for a "
            "model. Calibrate them with the same --sizes."
        )

    modelled, table_only = _split_by_model(candidates, points)
    axis = free[0] if len(free) == 1 and len(modelled) > 1 else None
    spans, crossovers = spans_and_crossovers(modelled, axis, held) if axis else ([], [])
    if axis and table_only:
        notes.append(caveats.only_in_table([candidate.name for candidate in table_only]))
    if len(free) > 1:
        notes.append(caveats.several_axes(free))
    notes += caveats.notes_on_the_data(candidates, rows)
    return Ranking(
        symbols=tuple(dict.fromkeys(history.symbol for history in histories)),
        origin=origin(*histories),
        hosts=tuple(dict.fromkeys(history.host for history in histories)),
        names=tuple(candidate.name for candidate in candidates),
        metric=first.metric,
        size_unit=first.size_unit,
        axis=axis,
        held=held,
        with_transfers=any(candidate.transfers for candidate in candidates),
        startup=startup,
        rows=tuple(rows),
        spans=tuple(spans),
        crossovers=tuple(crossovers),
        notes=tuple(dict.fromkeys(notes)),
        candidates=tuple(candidates),
    )


def held_axes(candidates: Sequence[Candidate], at: Mapping[str, float]) -> dict[str, float]:
    """The axes that the caller holds, and the parameters of which all candidates measured one and the same value."""
    first = candidates[0].series
    held = {first.axis_key(name): value for name, value in at.items()}
    if unknown := held.keys() - first.axes.keys():
        raise DataError(f"{quoted(min(unknown))} is not a parameter. There are: {listed(first.axes) or 'none'}.")
    for axis in first.axes:
        values = np.concatenate([candidate.series.axes[axis] for candidate in candidates])
        if axis != "size" and axis not in held and np.ptp(values) == 0:
            held[axis] = plain(values[0])
    return held


def _split_by_model(candidates: Sequence[Candidate], points: Points) -> tuple[list[Candidate], list[Candidate]]:
    """Those whose model gives a time at all these points, and the others."""
    modelled, others = [], []
    for candidate in candidates:
        if candidate.model is not None and not np.isnan(candidate.at(points).time).any():
            modelled.append(candidate)
        else:
            others.append(candidate)
    return modelled, others
