"""What using a GPU costs besides its kernel: moving the data there and back, and starting up."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perfmodels.catalog.catalog import load
from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.curves import comparable
from perfmodels.comparison.ranking.candidates import Candidate, Estimates, Points, count_of
from perfmodels.errors import DataError, NotFoundError
from perfmodels.fitting import fit_terms
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import TIME
from perfmodels.measurements.series import Series
from perfmodels.starpu import folders

# The costs of starting each kind of device. Without the first, its start-up counts as not measured.
_CUDA_STARTUP = ("cuda_context", "cublas_init")
_STARTUP_SYMBOLS = {"opencl": ("opencl_context",)}
_FAR = 100.0  # in ln size: how far past its ends the line of bytes is drawn, which is beyond any real size
_MOST_LOG_BYTES = 200  # so that exp does not overflow

_ALL_DATA_MOVES = Note(
    "all-data-moves",
    "The source does not say which data is read and which is written, so all of it is taken to go both ways.",
)

_Bytes = Callable[[Points], Floats]


class Transfers(NamedTuple):
    """Which models of copies to add to a GPU's time."""

    store: str | None = None
    """Where they are, if not beside the history's own file."""
    pinned: bool = False
    """Whether the copies are from pinned memory and not from pageable."""


class Overheads:
    """Those of the host that a history was measured on. `note` hears what is assumed."""

    def __init__(self, history: History, transfers: Transfers, note: Warn) -> None:
        self._history = history
        self._note = note
        self._memory = "pinned" if transfers.pinned else "pageable"
        own_folder = _sampling_folder_of(history)
        self._stores = [own_folder, transfers.store] if own_folder else [transfers.store]

    def transfers(self, series: Series) -> Callable[[Points], Estimates]:
        """The time to copy a call's inputs to the GPU of this series, and its outputs back."""
        to_device, bytes_in = self._copy_model("h2d", series), self._bytes(series, "bytes_in")
        to_host, bytes_out = self._copy_model("d2h", series), self._bytes(series, "bytes_out")

        def both_ways(points: Points) -> Estimates:
            return _copy_time(to_device, bytes_in(points)).plus(_copy_time(to_host, bytes_out(points)))

        return both_ways

    def startup(self, series: Series) -> float | None:
        """The seconds that a process pays once to use the GPU of this series."""
        costs = {}
        symbols = _STARTUP_SYMBOLS.get(Arch(series.arch).family, _CUDA_STARTUP)
        for symbol in symbols:
            found = self._on_same_device(symbol, series)
            if found and found[0].is_cost:
                costs[symbol] = float(np.median(found[0].times))
        if symbols[0] not in costs:
            finding = "The start-up cost is not measured, so the calls that repay it are unknown."
            self._note(Note("startup-unknown", finding, "Run 'perfmodel-calibrate startup' on that host."))
            return None
        total = sum(costs.values())
        parts = listed(f"{symbol} {TIME.format(cost)}" for symbol, cost in costs.items())
        self._note(Note("startup", f"Starting {series.arch} costs {TIME.format(total)} ({parts}).", costs=costs))
        return total

    def _on_same_device(self, symbol: str, device: Series) -> list[Series]:
        """Another symbol's series on the same card, or else on the same number unless that is another card."""
        card = device.device.get("uuid")
        for store in self._stores:
            try:
                found = load(symbol, store=store, host=self._history.host).series
            except NotFoundError:
                continue
            if card:
                same_card = [series for series in found if series.device.get("uuid") == card]
                if same_card:
                    return same_card
                found = tuple(series for series in found if not series.device.get("uuid"))
            if same_number := [series for series in found if series.arch == device.arch]:
                return same_number
        return []

    def _copy_model(self, symbol: str, device: Series) -> Candidate:
        found = list(filter(None, map(comparable, self._on_same_device(symbol, device))))
        of_this_memory = [series for series in found if series.variant.get("implementation") == self._memory]
        copy = Candidate(symbol, (of_this_memory or found)[0]) if found else None
        if copy is None or copy.model is None or copy.series.size_unit != "bytes":
            raise NotFoundError(
                f"There is no model of {symbol} copies for {device.arch} on host {quoted(self._history.host)}. Run "
                "'perfmodel-calibrate transfers' there, or name a StarPU sampling folder with bus files in --store."
            )
        if copy.series.stored:
            self._note(Note("transfers-from-bus", "The transfers are from StarPU's bus files."))
        elif memory := copy.series.variant.get("implementation"):
            self._note(Note("transfers-memory", f"The transfers are of {memory} memory.", memory=memory))
        return copy

    def _bytes(self, series: Series, column: str) -> _Bytes:
        """How many bytes go one way: by that `column`, or else all the data."""
        if one_way := self._recorded_bytes(series, column):
            return one_way
        if all_data := self._recorded_bytes(series, "data_bytes"):
            self._note(_ALL_DATA_MOVES)
            return all_data
        if series.size_unit == "bytes":
            self._note(_ALL_DATA_MOVES)
            return lambda points: points["size"]
        raise DataError(
            f"{quoted(self._history.symbol)} does not say how many bytes it works on, so its transfers are unknown. "
            "Pass its arrays as arguments from @kernel(setup=...) and calibrate again, or drop --with-transfers."
        )

    def _recorded_bytes(self, series: Series, column: str) -> _Bytes | None:
        """From the series itself, or else from the same variant on another architecture, which has the same data."""
        same_variant = [comparable(other) for other in self._history.series if other.variant == series.variant]
        for source in filter(None, [series, *same_variant]):
            amounts = source.entries.column(column)
            known = amounts >= 0
            if known.any():
                return _bytes_through({axis: values[known] for axis, values in source.axes.items()}, amounts[known])
        return None


def _sampling_folder_of(history: History) -> str | None:
    """StarPU's folder that holds the history's file. Its bus files are those of the same machine."""
    if history.path is None:
        return None
    for folder in history.path.absolute().parents[:2]:
        if root := folders.root_of(folder):
            return str(root)
    return None


def _copy_time(copy: Candidate, amounts: Floats) -> Estimates:
    """With nothing to copy there is no latency either."""
    return copy.at({"size": np.maximum(amounts, 1)}).where(amounts > 0, 0.0)


def _bytes_through(measured: Points, amounts: Floats) -> _Bytes:
    """The bytes at any point, given those at the measured ones."""
    varying = [axis for axis, values in measured.items() if np.ptp(values) > 0]
    if not varying or not amounts.any():
        return lambda points: np.full(count_of(points), amounts[0])
    if len(varying) > 1:
        model = fit_terms(measured, np.maximum(amounts, 1))
        return lambda points: np.asarray(model.predict(points), dtype=float)

    # Bytes are a polynomial of the size, so they run straight in log-log between the points and past them.
    axis = varying[0]
    x, rows = np.unique(np.log(measured[axis]), return_index=True)
    y = np.log(np.maximum(amounts, 1))[rows]
    far_below = y[0] - _FAR * (y[1] - y[0]) / (x[1] - x[0])
    far_above = y[-1] + _FAR * (y[-1] - y[-2]) / (x[-1] - x[-2])
    x, y = np.array([x[0] - _FAR, *x, x[-1] + _FAR]), np.array([far_below, *y, far_above])
    return lambda points: np.exp(np.interp(np.log(points[axis]), x, y).clip(max=_MOST_LOG_BYTES))
