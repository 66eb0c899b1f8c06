"""From histories to candidates that have names of their own and can be compared."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from perfmodels.common.notes import Note
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.curves import comparable
from perfmodels.comparison.ranking.candidates import Candidate
from perfmodels.comparison.ranking.transfers import Overheads, Transfers
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import TIME
from perfmodels.measurements.series import Series


class Gathered(NamedTuple):
    candidates: list[Candidate]
    startup: dict[str, float]
    """The seconds that each GPU takes to start, by its name, if transfers were asked for and that is known."""
    notes: list[Note]


def gather(histories: Sequence[History], transfers: Transfers | None) -> Gathered:
    """Make a candidate of each series that has a time. It raises unless there are two, and all measure alike."""
    candidates: list[Candidate] = []
    startup = {}
    notes: list[Note] = []
    for history, name, series in _named_series(histories):
        usable = comparable(series)
        if usable is None:
            notes.append(Note("no-time", f"{name} has no time above zero, and is left out.", name=name))
        elif transfers and Arch(series.arch).is_accelerator:
            overheads = Overheads(history, transfers, notes.append)
            candidates.append(Candidate(name, usable, overheads.transfers(usable)))
            if seconds := overheads.startup(series):
                startup[name] = seconds
        else:
            candidates.append(Candidate(name, usable))

    _require_two(candidates, histories[0].symbol)
    _require_alike(candidates, _units, "count size in different units")
    _require_alike(candidates, _axes, "have different parameters")
    if transfers and not any(candidate.transfers for candidate in candidates):
        notes.append(Note("no-transfers", "None of these runs on a GPU, so there are no transfers to add."))
    return Gathered(candidates, startup, notes)


def _named_series(histories: Sequence[History]) -> list[tuple[History, str, Series]]:
    if len(histories) == 1:
        return [(histories[0], histories[0].name_of(series), series) for series in histories[0].series]
    archs = {series.arch for history in histories for series in history.series}
    named = []
    for history, label in zip(histories, _labels(histories), strict=True):
        label_is_enough = len(archs) == 1 and len(history.series) == 1
        for series in history.series:
            name = label if label_is_enough else f"{label} on {history.name_of(series)}"
            named.append((history, name, series))
    return named


def _labels(histories: Sequence[History]) -> list[str]:
    """What tells the histories apart: the symbol, else also the host, else their order."""
    symbols = [history.symbol for history in histories]
    with_hosts = [f"{history.symbol} [{history.host}]" for history in histories]
    for labels in (symbols, with_hosts):
        if len(set(labels)) == len(labels):
            return labels
    return [f"{symbol} #{number}" for number, symbol in enumerate(symbols, 1)]


def _require_two(candidates: Sequence[Candidate], symbol: str) -> None:
    if len(candidates) < 2:
        found = listed(candidate.name for candidate in candidates) or "empty series"
        raise InvalidFitError(
            f"{quoted(symbol)} has only {found}, so there is nothing to set beside it. "
            "Name a second symbol, calibrate another --arch, or use --baseline or --hosts."
        )


def _require_alike(candidates: Sequence[Candidate], describe: Callable[[Series], str], problem: str) -> None:
    # Going backwards leaves the first candidate of each kind as its example.
    example_of = {describe(candidate.series): candidate.name for candidate in reversed(candidates)}
    if len(example_of) > 1:
        examples = listed(f"{name}: {kind}" for kind, name in reversed(example_of.items()))
        raise DataError(f"These {problem}, so they cannot be compared ({examples}). Choose ones that agree.")


def _units(series: Series) -> str:
    size_unit = series.size_unit or "no size"
    return size_unit if series.metric == TIME.name else f"{size_unit}, {series.metric}"


def _axes(series: Series) -> str:
    return " ".join(sorted(series.axes))
