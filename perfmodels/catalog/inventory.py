"""What a store holds: its symbols, their hosts, and their architectures."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from perfmodels.catalog.loading import Selection, load_starpu, starpu_roots
from perfmodels.common.text import quoted, short_date
from perfmodels.errors import DataError, NotFoundError, PerfModelError, warn_user
from perfmodels.model import architectures
from perfmodels.model.history import History, RunInfo
from perfmodels.model.profile import PROGRAM_ID, Profile
from perfmodels.starpu import folders
from perfmodels.store.folder import Shelf, Store, StorePath, Warn, this_host
from perfmodels.store.revisions import series_at


def models_in(
    store: StorePath, host: str | None, symbol: str | None = None, every_host: bool = False
) -> list[tuple[str, str]]:
    """The symbols and hosts of our store, or if it has none, of StarPU's folders.

    Those of `host`; by default this one's, and only if it has none, or with `every_host`, all.
    """
    ours, roots = Store(store, warn_user), starpu_roots(store)
    for wanted in [{host}] if host else [None] if every_host else [{this_host(), folders.starpu_host()}, None]:
        if found := sorted({pair for name in wanted or [None] for pair in ours.contents(symbol, name)}):
            return found
        files = folders.model_files(roots) if symbol is None else folders.candidates(roots, symbol)
        if found := sorted({(file.symbol, file.host) for file in files if wanted is None or file.host in wanted}):
            return found
    return []


def symbols_in(store: StorePath, host: str | None) -> list[str]:
    """Those of one host or of all. Only one run of each is read."""
    ours = Store(store, warn_user)
    found: dict[Path, str] = {}
    for shelf in ours.shelves(host=host):
        if shelf.path.parent not in found and (head := next(shelf.heads(), None)):
            found[shelf.path.parent] = head.symbol
    theirs = (file.symbol for file in folders.model_files(starpu_roots(store)) if host in (None, file.host))
    return sorted(set(found.values()) or set(theirs))


def latest_profile(selection: Selection, symbol: str | None) -> Profile:
    """Of the last program that was recorded or imported; with a `symbol`, of the last that had it."""
    store = Store(selection.store, warn_user)
    for host in [selection.host] if selection.host else [this_host(), None]:
        shelves = store.shelves(host=host)
        found = [
            (name, shelf) for shelf in (store.shelves(symbol, host) if symbol else shelves) for name in shelf.names()
        ]
        passed: set[str] = set()
        for name, shelf in sorted(found, key=lambda item: item[0].stamp, reverse=True):
            if name.id in passed or (selection.revision and not name.is_of(selection.revision)):
                continue
            info = next((run.info for run in shelf.readable([name])), None)
            if info and "profile" in info.extra:
                return _profile(info, [other for other in shelves if other.path.name == shelf.path.name])
            passed |= {name.id} if info else set()
    which = (f" with {quoted(symbol)}" if symbol else "") + (
        f" of the label or id {quoted(r)}" if (r := selection.revision) else ""
    )
    raise NotFoundError(
        f"The store {store.path} has no program run{which}. Import the output of APEX, Kokkos or nsys with "
        "perfmodel-import, or time a program with perfmodels.calibration.Recorder."
    )


def _profile(info: RunInfo, shelves: list[Shelf]) -> Profile:
    runs, program = [], info.id[:PROGRAM_ID] if info.source == "recording" else info.id
    for shelf in shelves:
        own = {n.id: n for n in shelf.names()[::-1] if n.id.startswith(program) and n.revision == info.revision}
        runs += [run.info for run in shelf.readable(list(own.values()))]
    origin = f"{info.extra.get('file')} ({info.extra.get('layout', info.source)})"
    return Profile.stored_in(f"{origin} on host {info.host}, {short_date(info.date)}", runs)


def on_every_host(symbol: str, selection: Selection, warn: Warn) -> Iterator[History]:
    """A host that cannot be read is named in a warning, and one that lacks what is selected is passed over."""
    shelves = Store(selection.store, warn).shelves(symbol)
    for shelf in shelves:
        try:
            if series := series_at(shelf, selection.revision):
                yield History(symbol, series[0].runs[-1].host, series).select(selection.archs, selection.variants)
        except NotFoundError:
            continue
        except PerfModelError as error:
            warn(str(error))
    for file in () if shelves else folders.candidates(starpu_roots(selection.store), symbol):
        try:
            yield dataclasses.replace(selection, host=file.host).load(symbol)
        except NotFoundError:
            continue
        except PerfModelError as error:
            warn(str(error))


@dataclass(frozen=True)
class Listing:
    symbol: str
    host: str
    architectures: list[str]


def _list_starpu(symbol: str | None, store: StorePath, host: str | None, warn: Warn) -> Iterator[Listing]:
    for found in folders.model_files(starpu_roots(store)):
        if symbol in (None, found.symbol, found.path.name) and host in (None, found.host):
            try:
                yield Listing(found.symbol, found.host, load_starpu(found).architectures)
            except DataError as error:
                warn(str(error))


def list_models(
    *, symbol: str | None = None, store: StorePath = None, host: str | None = None, warn: Warn = warn_user
) -> list[Listing]:
    """Every symbol and host in a store, with the architectures that have samples."""
    listings = []
    for shelf in Store(store, warn).shelves(symbol, host):
        heads = list(shelf.heads())
        if archs := {arch for head in heads for arch in head.architectures}:
            listings.append(Listing(heads[0].symbol, heads[0].host, sorted(archs, key=architectures.order)))
    ours = {(listing.symbol, listing.host) for listing in listings}
    listings += [one for one in _list_starpu(symbol, store, host, warn) if (one.symbol, one.host) not in ours]
    return sorted(listings, key=lambda listing: (listing.symbol, listing.host))
