"""The one place that knows where histories are: in a store, in StarPU's folders, or in a file."""

import contextlib
import os
from pathlib import Path

from perfmodels.catalog.file_source import FileSource, is_file
from perfmodels.catalog.source import Folder, Held, HistoryRequest, HistorySource, Listing, not_loaded
from perfmodels.catalog.starpu_source import StarPUSource
from perfmodels.catalog.store_source import StoreSource
from perfmodels.common.notes import Note, Warn, warn_user
from perfmodels.common.text import listed, near_names
from perfmodels.errors import DataError, NotFoundError, PerfModelError
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import require_metric
from perfmodels.starpu.folders import Found, starpu_host
from perfmodels.store.folder import RunFolder, Store, StorePath, this_host
from perfmodels.store.revisions import list_revisions, named

_MOST_LABELS = 20  # for a message, since each costs reading a run


def load(
    symbol: str | os.PathLike[str],
    *,
    store: StorePath = None,
    host: str | None = None,
    revision: str | None = None,
    energy: bool = False,
    salvage: bool = False,
    metric: str | None = None,
) -> History:
    """Load the history of a symbol, or of a file.

    Args:
        symbol: A kernel's name, or the path of a run file or of one of StarPU's files.
        store: A store or a StarPU sampling folder. By default it is `PERFMODELS_STORE` or the user's data folder,
            and then StarPU's own folders.
        host: By default this one, or else the only one that has the symbol.
        revision: An id, a label or "previous". By default each series is at its newest.
        energy: Whether a StarPU file holds joules, which the file itself does not say.
        salvage: Whether to accept the complete entries of a truncated StarPU file.
        metric: "time", "memory" or "energy". By default it is time, or else whichever the symbol has.

    Returns:
        The symbol's series on that host, in seconds, bytes or joules. A skipped file draws a `PerfModelWarning`.

    Raises:
        NotFoundError: There is no such symbol, host or revision.
        DataError: The file is damaged, or was written by a newer version.

    Example:
        >>> import perfmodels, perfmodels.sample_models
        >>> history = perfmodels.load("gemm", store=perfmodels.sample_models.PATH)
        >>> "cpu" in history
        True
    """
    if not isinstance(symbol, str | os.PathLike):
        raise DataError(f"load() takes a symbol's name or a path, and not {repr(symbol)[:40]}.")
    notes: dict[Note, None] = {}  # an ordered set, so that each is said once
    try:
        request = HistoryRequest(os.fspath(symbol), host, revision, energy, salvage, metric and require_metric(metric))
        return Catalog(store, notes.setdefault).load(request)
    finally:
        for note in notes:
            warn_user(note)


class Catalog:
    """All the histories that one choice of store gives access to.

    Args:
        store: As for `load`.
        warn: Hears of the files that are skipped.
    """

    def __init__(self, store: StorePath = None, warn: Warn = warn_user) -> None:
        self.store = Store(store, warn)
        self.starpu = StarPUSource(self.store.path, by_default=store is None, warn=warn)
        self._ours = StoreSource(self.store)
        self._folders: tuple[Folder, ...] = (self._ours, self.starpu)  # where both have a symbol, the first counts

    # One history

    def load(self, request: HistoryRequest) -> History:
        symbol = request.symbol
        sources: list[HistorySource] = []
        if not self._ours.has_runs(symbol, request.host):
            sources.append(self.starpu)
        if not request.energy:
            sources += [self._ours, FileSource()]
        for source in sources:
            if (history := source.load(request)) is not None:
                return history.of_metric(request.metric)
        if request.energy:
            raise NotFoundError(
                f"{not_loaded(symbol)}: --energy is for StarPU's files, and it has none. Use --metric energy."
            )
        raise self._unknown_symbol(symbol, self.starpu.files(), self.starpu.roots)

    def starpu_file(self, symbol: str, host: str | None, first: bool = False) -> Found | None:
        """StarPU's file for a symbol or a path, unless our store has the symbol; with `first`, even then."""
        if not first and self._ours.has_runs(symbol, host):
            return None
        return self.starpu.find(symbol, host, as_starpu=first)

    def run_folder(self, symbol: str, host: str | None) -> RunFolder:
        """A symbol's run files, for work on its revisions. The host is chosen as for `load`."""
        if run_folder := self._ours.run_folder(symbol, host):
            return run_folder
        if is_file(symbol):
            raise NotFoundError(
                f"{symbol} is a file, which has no revisions. Name a symbol of the store {self.store.path}."
            )
        raise self._unknown_symbol(symbol, [], [])

    def means_file(self, symbol: str) -> bool:
        """Whether it is the path of a file, and no symbol of the store."""
        return is_file(symbol) and not self.store.run_folders(symbol)

    # What there is

    def contents(self, symbol: str | None = None, host: str | None = None) -> list[Held]:
        """The symbols and hosts of our store, or if it has none, of StarPU's folders. None means all."""
        return self._contents_of_hosts(symbol, [host or None])

    def local_contents(self, host: str | None = None) -> list[Held]:
        """The contents of `host`; by default those of this one, and only if it has none, those of all."""
        if host:
            return self.contents(host=host)
        return self._contents_of_hosts(None, [this_host(), starpu_host()]) or self.contents()

    def _contents_of_hosts(self, symbol: str | None, hosts: list[str | None]) -> list[Held]:
        for folder in self._folders:
            found = {held for host in dict.fromkeys(hosts) for held in folder.contents(symbol, host)}
            if found:
                return sorted(found)
        return []

    def symbols(self, host: str | None = None) -> list[str]:
        """Those of our store, or if it has none, of StarPU's folders; of one host or of all."""
        for folder in self._folders:
            if found := folder.symbols(host):
                return sorted(found)
        return []

    def listings(self, symbol: str | None = None, host: str | None = None) -> list[Listing]:
        """Every symbol and host, ours and StarPU's, with the architectures that have samples."""
        found: dict[Held, Listing] = {}
        for folder in self._folders:
            for listing in folder.listings(symbol, host):
                found.setdefault(Held(listing.symbol, listing.host), listing)
        return [found[held] for held in sorted(found)]

    def has_revision(self, wanted: str, symbol: str | None = None, host: str | None = None) -> bool:
        """Whether a revision has this id or label: any revision, or one of this symbol or host."""
        run_folders = Store(self.store.path).run_folders(symbol, host)
        return any(named(list_revisions(run_folder), wanted) for run_folder in run_folders)

    def labels(self) -> list[str]:
        """The labels in the store, or the first few of many."""
        by_digest: dict[str, str | None] = {}
        for run_folder in Store(self.store.path).run_folders():
            for name in run_folder.names():
                if name.label not in by_digest and len(by_digest) < _MOST_LABELS:
                    with contextlib.suppress(PerfModelError):
                        by_digest[name.label] = run_folder.read(name).info.label
        return sorted(filter(None, by_digest.values()))

    def _unknown_symbol(self, symbol: str, starpu_files: list[Found], starpu_roots: list[Path]) -> NotFoundError:
        path = self.store.path
        known = [name for name, _ in Store(path).contents()]
        known += [file.path.name if "." in symbol else file.symbol for file in starpu_files]
        if not known:
            advice = "That store is empty: fill it with perfmodel-calibrate, or try the bundled models with --samples."
        elif near := near_names(symbol, known):
            advice = f"Did you mean: {listed(near)}?"
        else:
            advice = "'perfmodel-display --list', with the same --store, shows what it has."
        also = "".join(f" or StarPU's {root}" for root in starpu_roots if root != path.absolute())
        return NotFoundError(f"{not_loaded(symbol)}: it is not a file, nor in the store {path}{also}. {advice}")
