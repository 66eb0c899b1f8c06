"""Finding a symbol's history: in a store, or in a file."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path

from perfmodels import architectures
from perfmodels.errors import DataError, NotFoundError, PerfModelWarning
from perfmodels.history import History, series_order
from perfmodels.store import runfile
from perfmodels.store.folder import Shelf, Store, StorePath, Warn, this_host
from perfmodels.store.revisions import no_such_revision, series_at
from perfmodels.text import listed, near_names, quoted


def warn_user(message: str) -> None:
    warnings.warn(message, PerfModelWarning, stacklevel=3)


def load(
    symbol: str | os.PathLike[str], *, store: StorePath = None, host: str | None = None, revision: str | None = None
) -> History:
    """Load the history of a symbol, or of the run file at that path.

    `store` defaults to `PERFMODELS_STORE` or the user's data folder. `host` defaults to this one, or else the only one
    that has the symbol. `revision` is an id, a label or "previous"; by default each series is at its newest.
    """
    problems: dict[str, None] = {}
    try:
        return _load(os.fspath(symbol), Store(store, problems.setdefault), host, revision, problems)
    finally:
        for problem in problems:
            warn_user(problem)


def _load(symbol: str, store: Store, host: str | None, revision: str | None, problems: dict[str, None]) -> History:
    # os.path, unlike Path, answers False for a symbol that is too long to be a file's name.
    if os.path.isfile(symbol) and not any(shelf.names() for shelf in store.shelves(symbol)):  # noqa: PTH113
        return _load_file(Path(symbol), host, revision)
    shelf = find_shelf(store, symbol, host)
    series = series_at(shelf, revision)
    if series:
        return History(symbol, series[0].runs[-1].host, series, tuple(problems))
    if revision is not None:
        raise no_such_revision(symbol, revision)
    raise NotFoundError(f"{_not_loaded(symbol)}: no run in {shelf.path} can be read. Calibrate it again.")


def _load_file(path: Path, host: str | None, revision: str | None) -> History:
    try:
        run = runfile.read(path)
    except DataError as error:
        raise type(error)(f"{_not_loaded(str(path))}: {error}") from None
    info = run.info
    if host not in (None, info.host):
        raise NotFoundError(f"{path} was measured on host {quoted(info.host)}, not {quoted(str(host))}. Drop --host.")
    if revision not in (None, info.revision, info.label):
        raise NotFoundError(f"{path} holds only revision {info.revision}. Drop --revision, or name the symbol.")
    series = tuple(sorted((series for series in run.series if series.entries), key=series_order))
    if not series:
        raise NotFoundError(f"{path} holds no samples. Calibrate {quoted(info.symbol)} again.")
    return History(info.symbol, info.host, series)


def find_shelf(store: Store, symbol: str, host: str | None) -> Shelf:
    """The runs on the host asked for; by default on this host, or else on the only one that has the symbol."""
    shelf = store.shelf(symbol, this_host() if host is None else host)
    if shelf.names():
        return shelf
    others = [shelf for shelf in store.shelves(symbol) if shelf.names()]
    if not others:
        raise _unknown_symbol(store, symbol)
    if host is None and len(others) == 1:
        return others[0]
    hosts = listed(name for _, name in store.contents(symbol))
    raise NotFoundError(
        f"{_not_loaded(symbol)}: the store {store.path} has no run of it on host {quoted(host or this_host())}. "
        f"Choose with --host among: {hosts}."
    )


def _not_loaded(symbol: str) -> str:
    return f"The performance model for {quoted(symbol)} could not be loaded"


def _unknown_symbol(store: Store, symbol: str) -> NotFoundError:
    known = [name for name, _ in Store(store.path, lambda _: None).contents()]
    if not known:
        advice = "That store is empty: fill it with perfmodel-calibrate, or try the bundled models with --samples."
    elif near := near_names(symbol, known):
        advice = f"Did you mean: {listed(near)}?"
    else:
        advice = "'perfmodel-display --list' shows what it has."
    return NotFoundError(f"{_not_loaded(symbol)}: it is not a file, nor in the store {store.path}. {advice}")


@dataclass(frozen=True)
class Listing:
    symbol: str
    host: str
    architectures: list[str]


def list_models(
    *, symbol: str | None = None, store: StorePath = None, host: str | None = None, warn: Warn = warn_user
) -> list[Listing]:
    """Every symbol and host in a store, with the architectures that have samples."""
    listings = []
    for shelf in Store(store, warn).shelves(symbol, host):
        archs: set[str] = set()
        seen: set[str] = set()
        for name in shelf.names():
            if name.contents in seen:
                continue
            try:
                run = shelf.read(name)
            except DataError as error:
                warn(str(error))
                continue
            archs.update(series.arch for series in run.series if series.entries)
            if all(series.entries for series in run.series):
                seen.add(name.contents)
        if archs:
            listings.append(Listing(run.info.symbol, run.info.host, sorted(archs, key=architectures.order)))
    return sorted(listings, key=lambda listing: (listing.symbol, listing.host))
