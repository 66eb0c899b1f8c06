"""The histories in a store of ours."""

from collections.abc import Iterator
from pathlib import Path

from perfmodels.catalog.source import Held, HistoryRequest, Listing, not_loaded
from perfmodels.catalog.terms import with_remembered_terms
from perfmodels.common.notes import Note
from perfmodels.common.text import listed, quoted
from perfmodels.errors import NotFoundError
from perfmodels.measurements.arch import in_order
from perfmodels.measurements.history import History
from perfmodels.store.folder import RunFolder, Store, this_host
from perfmodels.store.revisions import no_such_revision, series_at


class StoreSource:
    """A store, as a `Folder`."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def has_runs(self, symbol: str, host: str | None) -> bool:
        return any(run_folder.has_runs() for run_folder in self.store.run_folders(symbol, host))

    def run_folder(self, symbol: str, host: str | None) -> RunFolder | None:
        """The runs on the host asked for; by default on this host, or else on the only one that has the symbol.

        None if no host has it.
        """
        own = self.store.run_folder(symbol, this_host() if host is None else host)
        if own.has_runs():
            return own
        others = [run_folder for run_folder in self.store.run_folders(symbol) if run_folder.has_runs()]
        if not others:
            return None
        if host is None and len(others) == 1:
            return others[0]
        hosts = listed(held.host for held in self.contents(symbol, None))
        raise NotFoundError(
            f"{not_loaded(symbol)}: the store {self.store.path} has no run of it on host "
            f"{quoted(host or this_host())}. Choose with --host among: {hosts}."
        )

    def load(self, request: HistoryRequest) -> History | None:
        symbol = request.symbol
        run_folder = self.run_folder(symbol, request.host)
        if run_folder is None:
            for empty in self.store.run_folders(symbol):
                empty.names()  # warns of files that were renamed, which may be why nothing is found
            return None

        skipped: dict[Note, None] = {}  # an ordered set

        def keep_and_warn(note: Note) -> None:
            skipped[note] = None
            self.store.warn(note)

        series = series_at(RunFolder(run_folder.path, keep_and_warn), request.revision)
        if series:
            history = History(symbol, series[0].runs[-1].host, series, tuple(skipped))
            return with_remembered_terms(history, run_folder.path.parent)
        if request.revision is not None:
            raise no_such_revision(symbol, request.revision)
        raise NotFoundError(f"{not_loaded(symbol)}: no run in {run_folder.path} can be read. Calibrate it again.")

    def contents(self, symbol: str | None, host: str | None) -> list[Held]:
        return [Held(*pair) for pair in self.store.contents(symbol, host)]

    def symbols(self, host: str | None) -> set[str]:
        by_folder: dict[Path, str] = {}
        for run_folder in self.store.run_folders(host=host):
            folder = run_folder.path.parent
            if folder in by_folder:
                continue  # one run of one host tells the symbol
            if head := next(run_folder.heads(), None):
                by_folder[folder] = head.symbol
        return set(by_folder.values())

    def listings(self, symbol: str | None, host: str | None) -> Iterator[Listing]:
        for run_folder in self.store.run_folders(symbol, host):
            heads = list(run_folder.heads())
            architectures = {arch for head in heads for arch in head.architectures}
            if architectures:
                yield Listing(heads[0].symbol, heads[0].host, in_order(architectures))
