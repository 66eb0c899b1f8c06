"""Loading the histories of a symbol's hosts, and comparing them."""

import dataclasses
from collections.abc import Iterator, Sequence

from perfmodels.catalog.file_source import is_file
from perfmodels.catalog.selection import Selection
from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import quoted
from perfmodels.comparison.hosts.fleet import Fleet, survey
from perfmodels.errors import DataError, InvalidFitError, NotFoundError, PerfModelError
from perfmodels.measurements.history import History

_REASONS_GIVEN = 2  # of each kind, in an error


def across_hosts(subjects: Sequence[str | History], selection: Selection) -> Fleet:
    """Compare the hosts of one symbol. Its name stands for all its hosts; files and histories for themselves."""
    unreadable: list[Note] = []
    fleet = survey(_histories(subjects, selection, unreadable.append))
    if not fleet.groups:
        reasons = " ".join([*fleet.notes[:_REASONS_GIVEN], *unreadable[:_REASONS_GIVEN]])
        error = PerfModelError if unreadable else InvalidFitError
        raise error(
            f"{quoted(fleet.symbol)} is not on two hosts, GPUs or cores of one kind. {reasons} "
            "Calibrate it on others into the same store, or merge stores with cp -r."
        )
    return dataclasses.replace(fleet, notes=(*fleet.notes, *unreadable))


def _histories(subjects: Sequence[str | History], selection: Selection, warn: Warn) -> Iterator[History]:
    symbols = set()
    for subject in subjects:
        for history in _histories_of(subject, selection, warn):
            symbols.add(history.symbol)
            if len(symbols) > 1:
                raise DataError("These are several symbols. Compare the hosts of one at a time.")
            yield history


def _histories_of(subject: str | History, selection: Selection, warn: Warn) -> Iterator[History]:
    found = False
    if isinstance(subject, str) and not selection.host:
        for history in selection.on_every_host(subject, warn):
            found = True
            yield history
    if not found:
        yield selection.apply(subject)  # it is one file or history, or else this says why it cannot be loaded


def comparisons_of(names: Sequence[str], selection: Selection) -> list[list[str]]:
    """What each comparison of hosts is of: one symbol, or the files of one from several machines.

    With no names there is one for each symbol of the store.
    """
    if len(names) > 1 and all(map(is_file, names)):
        return [list(names)]
    return [[name] for name in names or selection.catalog.symbols(selection.host)]


def compare_each(comparisons: Sequence[Sequence[str]], selection: Selection, *, required: bool) -> list[Fleet]:
    """Carry out `comparisons_of`. Unless each is `required`, a symbol that is on one device only is passed over."""
    fleets = []
    for subjects in comparisons:
        try:
            fleets.append(across_hosts(subjects, selection))
        except (InvalidFitError, NotFoundError):
            if required:
                raise
    if not fleets:
        raise PerfModelError("No symbol there is on two hosts, GPUs or cores. Calibrate on others into the same store.")
    return fleets
