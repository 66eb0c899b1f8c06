"""What using a GPU costs besides its kernel: moving the data there and back, and starting up."""

import contextlib
import dataclasses
from collections.abc import Callable

import numpy as np

from perfmodels.catalog.loading import Selection
from perfmodels.common.text import listed, quoted
from perfmodels.common.units import format_time
from perfmodels.comparison.curves import comparable
from perfmodels.comparison.ranking.contenders import Contender, Points, Values
from perfmodels.errors import DataError, NotFoundError
from perfmodels.model import architectures
from perfmodels.model.entries import Floats
from perfmodels.model.history import History, Series
from perfmodels.starpu import folders

_STARTUP = ("cuda_context", "cublas_init")


class Overheads:
    """Those of the host that a history was measured on. `notes` says what was assumed."""

    def __init__(self, history: History, selection: Selection, pinned: bool, notes: list[str]) -> None:
        self.history, self.notes, self.memory = history, notes, "pinned" if pinned else "pageable"
        places = [selection.store]
        if history.path:
            roots = (folders.root_of(folder) for folder in history.path.absolute().parents[:2])
            places[:0] = [str(root) for root in roots if root][:1]
        self._places = [Selection(store=place, host=history.host) for place in places]

    def _series(self, symbol: str, device: Series) -> list[Series]:
        for place in self._places:
            with contextlib.suppress(NotFoundError):
                found, card = place.load(symbol).series, device.device.get("uuid")
                by_card = [series for series in found if card and series.device.get("uuid") == card]
                by_place = [s for s in found if s.arch == device.arch and not (card and s.device.get("uuid"))]
                if by_card or by_place:
                    return by_card or by_place
        return []

    def with_transfers(self, contender: Contender) -> Contender:
        series = contender.series
        if not architectures.is_device(series.arch):
            return contender
        legs = [(self._copy(symbol, series), self._bytes(series, column)) for symbol, column in _LEGS.items()]

        def surcharge(points: Points) -> Values:
            there, back = (_moving(copy, amount(points)) for copy, amount in legs)
            return there.plus(back)

        return dataclasses.replace(contender, surcharge=surcharge)

    def _copy(self, symbol: str, device: Series) -> Contender:
        found = [usable for series in self._series(symbol, device) if (usable := comparable(series))]
        found.sort(key=lambda series: series.variant.get("implementation") != self.memory)
        copy = Contender(symbol, symbol, found[0]) if found else None
        if copy is None or copy.model is None or copy.series.size_unit != "bytes":
            raise NotFoundError(
                f"There is no model of {symbol} copies for {device.arch} on host {quoted(self.history.host)}. Run "
                "'perfmodel-calibrate transfers' there, or name a StarPU sampling folder with bus files in --store."
            )
        if copy.series.stored:
            self.notes.append("The transfers are from StarPU's bus files.")
        elif memory := copy.series.variant.get("implementation"):
            self.notes.append(f"The transfers are of {memory} memory.")
        return copy

    def _bytes(self, series: Series, column: str) -> Callable[[Points], Floats]:
        kin = [series, *filter(None, (comparable(s) for s in self.history.series if s.variant == series.variant))]
        for name in (column, "data_bytes"):
            for source in kin:
                if (rows := np.flatnonzero(source.entries.column(name) >= 0)).size:
                    if name != column:
                        self.notes.append(_ALL_MOVES)
                    axes = {axis: values[rows] for axis, values in source.axes.items()}
                    return _interpolator(axes, source.entries.column(name)[rows])
        if series.size_unit == "bytes":
            self.notes.append(_ALL_MOVES)
            return lambda points: points["size"]
        raise DataError(
            f"{quoted(self.history.symbol)} does not say how many bytes it works on, so its transfers are unknown. "
            "Pass its arrays as arguments from @kernel(setup=...) and calibrate again, or drop --with-transfers."
        )

    def startup(self, series: Series) -> float | None:
        """The seconds that a process pays once to use this device."""
        costs = {
            symbol: float(np.median(found[0].times))
            for symbol in _STARTUP
            if (found := self._series(symbol, series)) and found[0].is_cost
        }
        if _STARTUP[0] not in costs:
            self.notes.append(
                "The start-up cost is not measured, so the calls that repay it are unknown. "
                "Run 'perfmodel-calibrate startup' on that host."
            )
            return None
        parts = listed(f"{symbol} {format_time(cost)}" for symbol, cost in costs.items())
        self.notes.append(f"Starting {series.arch} costs {format_time(sum(costs.values()))} ({parts}).")
        return sum(costs.values())


_LEGS = {"h2d": "bytes_in", "d2h": "bytes_out"}
_ALL_MOVES = "The source does not say which data is read and which is written, so all of it is taken to go both ways."


def _moving(copy: Contender, amounts: Floats) -> Values:
    return Values(*(np.where(amounts > 0, seconds, 0) for seconds in copy.at({"size": np.maximum(amounts, 1)})))


def _interpolator(axes: Points, amounts: Floats) -> Callable[[Points], Floats]:
    """Bytes are a polynomial of the size, so they run straight in log-log between the points and past them."""
    varying = [axis for axis, values in axes.items() if np.ptp(values) > 0]
    logs = np.log(np.maximum(amounts, 1))
    if not varying or not amounts.any():
        return lambda points: np.full(len(next(iter(points.values()), [0])), amounts[0])
    if len(varying) > 1:
        from perfmodels.fitting import fit_terms

        model = fit_terms(axes, np.maximum(amounts, 1))
        return lambda points: np.asarray(model.predict(points), dtype=float)
    x, first = np.unique(np.log(axes[varying[0]]), return_index=True)
    y, far = logs[first], 100.0
    ends = y[0] - far * (y[1] - y[0]) / (x[1] - x[0]), y[-1] + far * (y[-1] - y[-2]) / (x[-1] - x[-2])
    x, y = np.array([x[0] - far, *x, x[-1] + far]), np.array([ends[0], *y, ends[1]])
    return lambda points: np.exp(np.interp(np.log(points[varying[0]]), x, y).clip(max=200))
