"""The histories in StarPU's files: those in its sampling folders, and one that is named by its path."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from perfmodels.catalog.file_source import is_file, refuse_importable
from perfmodels.catalog.source import Held, HistoryRequest, Listing, naming, not_loaded
from perfmodels.common.notes import Note, Warn, as_note, note_from
from perfmodels.common.text import listed, quoted
from perfmodels.errors import DataError, NotFoundError
from perfmodels.measurements.history import History
from perfmodels.measurements.metrics import ENERGY
from perfmodels.starpu import folders
from perfmodels.starpu.folders import Found
from perfmodels.store import runfile
from perfmodels.store.folder import this_host


class StarPUSource:
    """StarPU's files, as a `Folder`.

    Args:
        folder: The store, which may itself be a sampling folder.
        by_default: Whether the user named no store, so that the folders in which StarPU looks count too.
        warn: Hears of doubts about a file.
    """

    def __init__(self, folder: Path, by_default: bool, warn: Warn) -> None:
        self._folder = folder
        self._by_default = by_default
        self._warn = warn

    @cached_property
    def roots(self) -> list[Path]:
        """The sampling folders, in the order in which they are searched."""
        named = folders.root_of(self._folder)
        roots = [named] if named else []
        if self._by_default:
            roots += folders.own_roots()
        return roots

    def files(self) -> list[Found]:
        return folders.model_files(self.roots)

    def find(self, symbol: str, host: str | None, as_starpu: bool = False) -> Found | None:
        """The file that a symbol or a path means. `as_starpu` chooses the host as strictly as StarPU's tools do."""
        candidates = self._candidates(symbol, host)
        if "." in symbol and host in (None, "unknown"):
            as_listed = {file.path: file.host for file in folders.as_listed(self.files(), self.roots)}
            candidates = [file._replace(host=as_listed.get(file.path, file.host)) for file in candidates]
        if not candidates:
            return None
        preferred_hosts = [folders.starpu_host(), this_host()] if host is None else [host]
        for wanted in preferred_hosts:
            for file in candidates:
                if file.host == wanted:
                    return file
        # For StarPU's tools its variable names the host as firmly as --host does, unless the symbol names a file.
        is_plain_symbol = "." not in symbol and not is_file(symbol)
        named_by_variable = as_starpu and is_plain_symbol and os.environ.get("STARPU_HOSTNAME")
        if len(candidates) == 1 and not host and not named_by_variable:
            return candidates[0]
        hosts = listed(sorted(file.host for file in candidates))
        raise NotFoundError(
            f"{not_loaded(symbol)}: {candidates[0].path.parent} has none for host "
            f"{quoted(host or folders.starpu_host())}. Choose with --host among: {hosts}."
        )

    def _candidates(self, symbol: str, host: str | None) -> list[Found]:
        """The file of each host that has the symbol."""
        in_folders = folders.candidates(self.roots, symbol)
        if is_file(symbol):
            # An application often has its model's name and lies in the current folder, so the model comes first.
            if in_folders and "." not in symbol:
                return in_folders
            return _at_path(Path(symbol))
        if in_folders or not self._by_default:
            return in_folders
        # StarPU's own samples are of other people's machines, so one is read only if its host is named.
        named_hosts = (host or folders.starpu_host(), symbol.partition(".")[2])
        return [file for file in folders.candidates(folders.INSTALLED, symbol) if file.host in named_hosts]

    def load(self, request: HistoryRequest) -> History | None:
        file = self.find(request.symbol, request.host)
        if file is None:
            return None
        if request.revision is not None:
            raise NotFoundError(f"{file.path} is StarPU's, and has no revisions. Drop --revision.")
        with naming(request.symbol):
            history = _read(file, request.energy or request.metric == ENERGY.name, request.salvage)
        if request.metric == ENERGY.name:
            self._warn(Note("taken-as-energy", f"{file.path} does not say what it holds. It is read as joules."))
        for warning in history.warnings:
            self._warn(as_note(warning))
        return history

    def contents(self, symbol: str | None, host: str | None) -> list[Held]:
        files = self.files() if symbol is None else folders.candidates(self.roots, symbol)
        return [Held(file.symbol, file.host) for file in files if host in (None, file.host)]

    def symbols(self, host: str | None) -> set[str]:
        return {held.symbol for held in self.contents(None, host)}

    def listings(self, symbol: str | None, host: str | None) -> Iterator[Listing]:
        files = self.files()
        for file in files if symbol or host else folders.as_listed(files, self.roots):
            if symbol in (None, file.symbol, file.path.name) and host in (None, file.host):
                try:
                    yield Listing(file.symbol, file.host, _read(file).architectures)
                except DataError as error:
                    self._warn(note_from(error))


def _at_path(path: Path) -> list[Found]:
    if runfile.looks_like_json(path):
        return []
    if path.suffix in folders.BUS_SUFFIXES:
        return [Found(path, "bus", path.stem)]
    return [folders.named_by(path)]


def _read(file: Found, energy: bool = False, salvage: bool = False) -> History:
    from perfmodels.starpu import bus, parser, series

    if file.is_bus:
        if energy:
            raise DataError(f"{file.path} holds times, not energy. Drop --energy.")
        return bus.read(file)
    try:
        return series.to_history(parser.read(file.path, salvage), file, energy)
    except DataError:
        refuse_importable(file.path)
        raise
