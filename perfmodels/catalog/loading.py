"""Finding a symbol's history: in a store, or in a file."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from perfmodels.common.text import listed, near_names, quoted
from perfmodels.errors import DataError, NotFoundError, warn_user
from perfmodels.model.history import History, series_order
from perfmodels.starpu import folders
from perfmodels.starpu.folders import Found
from perfmodels.store import runfile
from perfmodels.store.folder import Shelf, Store, StorePath, this_host
from perfmodels.store.revisions import no_such_revision, series_at


def load(
    symbol: str | os.PathLike[str],
    *,
    store: StorePath = None,
    host: str | None = None,
    revision: str | None = None,
    energy: bool = False,
    salvage: bool = False,
) -> History:
    """Load the history of a symbol, or of the run file or StarPU file at that path.

    `store` is ours or a StarPU sampling folder. By default it is `PERFMODELS_STORE` or the user's data folder, and
    then StarPU's own folders. `host` defaults to this one, or else the only one that has the symbol. `revision` is an
    id, a label or "previous"; by default each series is at its newest. `energy` says that a StarPU file holds joules,
    and `salvage` accepts the complete entries of a truncated one.
    """
    if not isinstance(symbol, str | os.PathLike):
        raise DataError(f"load() takes a symbol's name or a path, and not {repr(symbol)[:40]}.")
    problems: dict[str, None] = {}
    name, folder = os.fspath(symbol), Store(store, problems.setdefault)
    try:
        if found := find_starpu(name, store, host):
            if revision is not None:
                raise NotFoundError(f"{found.path} is StarPU's, and has no revisions. Drop --revision.")
            with _naming(name):
                history = load_starpu(found, energy, salvage)
            problems |= dict.fromkeys(history.warnings)
            return history
        if energy:
            raise NotFoundError(
                f"{_not_loaded(name)}: only StarPU's files hold energy, and it has none. Drop --energy."
            )
        return _load_runs(name, folder, store is None, host, revision, problems)
    finally:
        for problem in problems:
            warn_user(problem)


def starpu_roots(store: StorePath) -> list[Path]:
    """The sampling folders that a choice of store implies."""
    named = folders.root_of(Store(store, warn_user).path)
    return [*([named] if named else []), *(folders.own_roots() if store is None else [])]


def find_starpu(symbol: str, store: StorePath, host: str | None, first: bool = False) -> Found | None:
    """StarPU's file for a symbol or a path, unless our store has the symbol; with `first`, even then."""
    ours = Store(store)
    if not first and any(shelf.has_runs() for shelf in ours.shelves(symbol, host)):
        return None
    # os.path, unlike Path, answers False for a symbol that is too long to be a file's name.
    is_file = os.path.isfile(symbol)  # noqa: PTH113
    found = folders.candidates(starpu_roots(store), symbol)
    if not found and not is_file and store is None:
        # StarPU's own samples are of other people's machines, so one is read only if its host is named.
        named = (host or folders.starpu_host(), symbol.partition(".")[2])
        found = [file for file in folders.candidates(folders.INSTALLED, symbol) if file.host in named]
    # An application often has its model's name, and lies in the current folder.
    if is_file and (not found or "." in symbol):
        path = Path(symbol)
        if runfile.looks_like_one(path):
            return None
        found = [Found(path, "bus", path.stem) if path.suffix in folders.BUS_SUFFIXES else folders.named_by(path)]
    if not found:
        return None
    for wanted in (folders.starpu_host(), this_host()) if host is None else (host,):
        if matching := [file for file in found if file.host == wanted]:
            return matching[0]
    # With StarPU's -s, its variable names the host as firmly as --host does.
    named_host = host or (first and not is_file and "." not in symbol and os.environ.get("STARPU_HOSTNAME"))
    if not named_host and len(found) == 1:
        return found[0]
    raise NotFoundError(
        f"{_not_loaded(symbol)}: {found[0].path.parent} has none for host {quoted(host or folders.starpu_host())}. "
        f"Choose with --host among: {listed(sorted(file.host for file in found))}."
    )


def load_starpu(found: Found, energy: bool = False, salvage: bool = False) -> History:
    from perfmodels.starpu import bus, parser, series

    if not found.is_bus:
        try:
            return series.to_history(parser.read(found.path, salvage), found, energy)
        except DataError:
            _refuse_importable(found.path)
            raise
    if energy:
        raise DataError(f"{found.path} holds times, not energy. Drop --energy.")
    return bus.read(found)


def _refuse_importable(path: Path) -> None:
    from perfmodels.importing import readers
    from perfmodels.importing.document import Document

    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(1 << 16)
        # What begins with a comment or a number is more likely a damaged model of StarPU's than a table.
        if not re.match(rb"\s*+(#(?! OSU)|\d|\Z)", start) and (format := readers.format_of(Document(str(path), start))):
            raise DataError(
                f"{path} is {format} output. Store its timings with perfmodel-import, and then name a symbol."
            )


def _load_runs(
    symbol: str, store: Store, by_default: bool, host: str | None, revision: str | None, problems: dict[str, None]
) -> History:
    if not any(shelf.has_runs() or shelf.names() for shelf in store.shelves(symbol)):
        if os.path.isfile(symbol):  # noqa: PTH113
            return _load_file(Path(symbol), host, revision)
        raise _unknown_symbol(store, symbol, starpu_roots(None if by_default else store.path))
    shelf = find_shelf(store, symbol, host)
    series = series_at(shelf, revision)
    if series:
        return History(symbol, series[0].runs[-1].host, series, tuple(problems))
    if revision is not None:
        raise no_such_revision(symbol, revision)
    raise NotFoundError(f"{_not_loaded(symbol)}: no run in {shelf.path} can be read. Calibrate it again.")


def _load_file(path: Path, host: str | None, revision: str | None) -> History:
    with _naming(str(path)):
        try:
            run = runfile.read(path)
        except DataError:
            _refuse_importable(path)
            raise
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
    if shelf.has_runs():
        return shelf
    others = [shelf for shelf in store.shelves(symbol) if shelf.has_runs()]
    if not others and os.path.isfile(symbol):  # noqa: PTH113
        raise NotFoundError(f"{symbol} is a file, which has no revisions. Name a symbol of the store {store.path}.")
    if not others:
        raise _unknown_symbol(store, symbol, [])
    if host is None and len(others) == 1:
        return others[0]
    hosts = listed(name for _, name in store.contents(symbol))
    raise NotFoundError(
        f"{_not_loaded(symbol)}: the store {store.path} has no run of it on host {quoted(host or this_host())}. "
        f"Choose with --host among: {hosts}."
    )


def _not_loaded(symbol: str) -> str:
    return f"The performance model for {quoted(symbol)} could not be loaded"


@contextlib.contextmanager
def _naming(symbol: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise type(error)(f"{_not_loaded(symbol)}: {error}") from None


def _unknown_symbol(store: Store, symbol: str, roots: list[Path]) -> NotFoundError:
    known = [name for name, _ in Store(store.path).contents()]
    known += [file.path.name if "." in symbol else file.symbol for file in folders.model_files(roots)]
    if not known:
        advice = "That store is empty: fill it with perfmodel-calibrate, or try the bundled models with --samples."
    elif near := near_names(symbol, known):
        advice = f"Did you mean: {listed(near)}?"
    else:
        advice = "'perfmodel-display --list', with the same --store, shows what it has."
    also = "".join(f" or StarPU's {root}" for root in roots if root != store.path.absolute())
    return NotFoundError(f"{_not_loaded(symbol)}: it is not a file, nor in the store {store.path}{also}. {advice}")


@dataclass(frozen=True)
class Selection:
    """Which timings a command reads."""

    store: str | None = None
    host: str | None = None
    revision: str | None = None
    archs: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    energy: bool = False
    salvage: bool = False

    def load(self, symbol: str, starpu_first: bool = False) -> History:
        # StarPU's -s means its own model, even where our store has one of that name.
        found = find_starpu(symbol, self.store, self.host, first=True) if starpu_first and not self.revision else None
        name = str(found.path.absolute()) if found and not found.is_bus else symbol
        history = load(
            name, store=self.store, host=self.host, revision=self.revision, energy=self.energy, salvage=self.salvage
        )
        return replace(history, symbol=found.symbol if found else history.symbol).select(self.archs, self.variants)
