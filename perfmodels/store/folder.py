"""The store on disk: `<symbol>/<host>/<run>.json`."""

import contextlib
import heapq
import os
import platform
from collections.abc import Iterable, Iterator
from pathlib import Path

from perfmodels.common.files import LARGEST_INPUT, children, write_atomically
from perfmodels.common.notes import Note, Warn, ignore, note_from
from perfmodels.common.text import quoted
from perfmodels.errors import DataError, PerfModelError
from perfmodels.measurements.history import Run
from perfmodels.store import runfile
from perfmodels.store.names import RunName, folder_name, name_for, parse_name
from perfmodels.store.terms import remember_terms
from perfmodels.store.transactions import finish_committed, transaction

StorePath = str | os.PathLike[str] | None

_ELSEWHERE = " Choose another with --store or PERFMODELS_STORE."


class UnwritableStoreError(PerfModelError):
    """The disk is full, or the folder is not ours to write to."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return self.cause + _ELSEWHERE


def default_store() -> Path:
    """The folder in `PERFMODELS_STORE`, or else `perfmodels` in the user's data folder."""
    if named := os.environ.get("PERFMODELS_STORE"):
        return Path(named).expanduser()
    # Stores exist under either variable on any system, while platformdirs heeds each only on its own.
    if named := os.environ.get("XDG_DATA_HOME") or os.environ.get("LOCALAPPDATA"):
        return Path(named) / "perfmodels"
    import platformdirs

    return platformdirs.user_data_path("perfmodels", appauthor=False)


def this_host() -> str:
    """The name under which this machine's runs are stored."""
    return os.environ.get("PERFMODELS_HOST") or os.environ.get("SLURMD_NODENAME") or platform.node() or "localhost"


class RunFolder:
    """The run files of one symbol on one host."""

    def __init__(self, path: Path, warn: Warn) -> None:
        self.path = path
        self.warn = warn

    def names(self) -> list[RunName]:
        """The names of its run files, newest first."""
        names = []
        for text in children(self.path):
            if name := parse_name(text):
                names.append(name)
            elif text.endswith(".json"):
                finding = f"{self.path / text} is not named like a run file and was skipped."
                self.warn(Note("misnamed-file", finding, "Pass its path to read it.", path=str(self.path / text)))
        return sorted(names, reverse=True)

    def newest(self) -> list[RunName]:
        """The first of `names` alone, if there is one."""
        return heapq.nlargest(1, filter(None, map(parse_name, children(self.path))))

    def has_runs(self) -> bool:
        return any(map(parse_name, children(self.path)))

    def read(self, name: RunName) -> Run:
        return runfile.read(self.path / name.text)

    def readable(self, names: list[RunName] | None = None) -> Iterator[Run]:
        """The runs that can be read, newest first. The others are named in a warning."""
        if names is None:
            names = self.names()
        for name in names:
            try:
                yield self.read(name)
            except DataError as error:
                self.warn(note_from(error))

    def heads(self) -> Iterator[runfile.Head]:
        """The runs' heads, newest first. A run that has the same series as a newer one is passed over."""
        seen_contents: set[str] = set()
        for name in self.names():
            if name.contents in seen_contents:
                continue
            try:
                head = runfile.read_head(self.path / name.text)
            except DataError as error:
                self.warn(note_from(error))
                continue
            yield head
            if not head.empty_series:  # else an older run may have samples for the series that this one lacks
                seen_contents.add(name.contents)

    def host(self) -> str | None:
        """The host's name, of which the folder has only a digest. None if no run can be read."""
        return next((head.host for head in self.heads()), None)

    def remove(self, names: list[RunName]) -> None:
        """Delete these run files, and the folders that this leaves empty."""
        try:
            for name in names:
                (self.path / name.text).unlink(missing_ok=True)
        except OSError as error:
            raise PerfModelError(f"{error.filename} cannot be removed: {error.strerror}.") from None
        self.remove_if_empty()

    def remove_if_empty(self) -> None:
        with contextlib.suppress(OSError):  # a folder that still holds something stays
            self.path.rmdir()
            if not children(self.path.parent):
                remember_terms(self.path.parent, None)
            self.path.parent.rmdir()


class Store:
    """A folder of run files. It needs no locks: a file is only ever replaced by the process that created it."""

    def __init__(self, path: StorePath, warn: Warn = ignore) -> None:
        """`warn` hears of the files that are skipped."""
        self.path = default_store() if path is None else Path(path).expanduser()
        self.warn = warn
        if self.path.is_file():
            raise PerfModelError(f"The store {self.path} is a file. Name a folder, or pass a run file as the symbol.")
        finish_committed(self.path)

    def run_folder(self, symbol: str, host: str) -> RunFolder:
        return RunFolder(self.path / folder_name(symbol) / folder_name(host), self.warn)

    def run_folders(self, symbol: str | None = None, host: str | None = None) -> list[RunFolder]:
        """Every run folder, or those of one symbol or host. Some may be empty."""
        symbols = sorted(children(self.path)) if symbol is None else [folder_name(symbol)]
        run_folders = []
        for symbol_folder in (self.path / name for name in symbols):
            hosts = sorted(children(symbol_folder)) if host is None else [folder_name(host)]
            run_folders += [RunFolder(symbol_folder / name, self.warn) for name in hosts]
        return run_folders

    def contents(self, symbol: str | None = None, host: str | None = None) -> list[tuple[str, str]]:
        """The symbols and hosts that have a readable run."""
        newest = (next(run_folder.heads(), None) for run_folder in self.run_folders(symbol, host))
        return sorted((head.symbol, head.host) for head in newest if head)

    def check_writable(self) -> None:
        """Fail before anything is measured, rather than after."""
        probe = self.path / f".{os.urandom(8).hex()}.tmp"
        self._write(probe, bytes(4096))  # a whole block, since a full disk may still take an empty file
        probe.unlink()

    def save(self, run: Run) -> Path:
        """Write a run, or save its progress over the file that it already has."""
        return self._save_under(self.path, run)

    def change(self, added: Iterable[Run], removed: Iterable[Path] = ()) -> None:
        """Save these runs and delete those files: all of it or none, even if the process is killed."""
        try:
            with transaction(self.path, removed) as staged:
                for run in added:
                    self._save_under(staged, run)
        except OSError as error:
            raise self._unwritable(error) from None

    def _save_under(self, root: Path, run: Run) -> Path:
        path = root / folder_name(run.info.symbol) / folder_name(run.info.host) / name_for(run)
        content = runfile.encode(run)
        if len(content) > LARGEST_INPUT:  # it could not be read back
            raise DataError(f"The run of {quoted(run.info.symbol)} would be over the limit of 512 MiB. Split its file.")
        self._write(path, content)
        return path

    def _write(self, path: Path, content: bytes) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> UnwritableStoreError:
        return UnwritableStoreError(f"The store {self.path} cannot be written to: {error.strerror}.")
