"""Putting files into a sampling folder that StarPU may be using."""

import contextlib
import itertools
import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from perfmodels.common.files import written_aside
from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import quoted
from perfmodels.errors import DataError, PerfModelError
from perfmodels.measurements.history import History
from perfmodels.starpu.blocks import to_model
from perfmodels.starpu.folders import BUS_SUFFIXES, own_roots, starpu_host
from perfmodels.starpu.model import VERSION
from perfmodels.starpu.printing import file_text
from perfmodels.starpu.raw_rows import find_raw_rows, raw_rows_path

_LONGEST_FILE_NAME = 200  # bytes


class Installed(NamedTuple):
    """A file that was written, and the backup of the one that it replaces."""

    path: Path
    backup: Path | None


def files_for(history: History, root: Path, symbol: str | None, release: str, warn: Warn) -> dict[Path, bytes]:
    """The model file of a history, and the raw rows that go with a multiple regression."""
    if history.path and history.path.suffix in BUS_SUFFIXES:
        raise DataError(f"{history.path} is a bus file, which StarPU measures for itself. Copy it instead.")
    model = to_model(history, release)
    host = history.host if history.path else _as_starpu_calls(history.host)
    path = _model_path(root, symbol or history.symbol, host)
    if history.path is None and path.name.endswith(f".{host}") and host != starpu_host():
        finding = f"StarPU reads {path.name} only where its host name, or STARPU_HOSTNAME, is {host}."
        model.warnings.append(Note("other-host", finding, host=host))
    for warning in model.warnings:
        warn(warning.about(history.symbol))
    files = {path: file_text(model).encode()}
    if history.path and any(series.entries.params for series in history.series):
        source = find_raw_rows(history.path)
        assert source is not None  # its entries came from there
        name = symbol or source.stem
        rows, content = raw_rows_path(root, name), source.read_bytes()
        if not (rows.is_file() and rows.read_bytes() == content):
            files[rows] = content
    return files


def _as_starpu_calls(host: str) -> str:
    """It cuts a name at the first dot, unless STARPU_HOSTNAME gives one."""
    return starpu_host() if host in (platform.node(), starpu_host()) else host.partition(".")[0]


def check_is_searched(root: Path, warn: Warn) -> None:
    """The usual folder is not used while a variable names another."""
    searched = [folder.resolve() for folder in own_roots()]
    usual = Path("~/.starpu/sampling").expanduser().resolve()
    if root.resolve() == usual and usual not in searched:
        finding = f"With XDG_CACHE_HOME or STARPU_HOME set, StarPU does not look in {root}."
        warn(Note("not-searched", finding, f"Export to {searched[0]} instead."))


def _model_path(root: Path, symbol: str, host: str) -> Path:
    name = symbol if "." in symbol else f"{symbol}.{host}"
    if "/" in name or name.startswith(".") or not name.isprintable() or len(name.encode()) > _LONGEST_FILE_NAME:
        raise DataError(
            f"StarPU would look for the file {quoted(name[:80])}, which cannot be one. Name the model with --as."
        )
    return root / "codelets" / str(VERSION) / name


def install_all(
    root: Path, files: Mapping[Path, bytes], force: bool, on_wait: Callable[[str], None]
) -> Iterator[Installed]:
    """Give each file as it is written, with its backup. If any is in the way, none is written."""
    for path in files:
        if path.exists() and not force:
            raise _refuse_existing(path)
    for path, content in files.items():
        yield Installed(path, _install(root, path, content, force, on_wait))


def _refuse_existing(path: Path) -> PerfModelError:
    return PerfModelError(f"{path} exists. Pass --force to replace it; a backup is kept.")


def _install(root: Path, path: Path, content: bytes, force: bool, on_wait: Callable[[str], None]) -> Path | None:
    """Create or replace a file in one step, and give the backup if there was one to make."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not beside the models, where StarPU's tools would take it for one.
        with written_aside(root, content) as temporary:
            try:
                _link(temporary, path)
            except FileExistsError:
                if not force:
                    raise _refuse_existing(path) from None
            else:
                return None
            with _locked(path, on_wait):
                backup = _back_up(root, path)
                shutil.copymode(path, temporary)
                temporary.replace(path.resolve())
                return backup
    except OSError as error:
        raise PerfModelError(f"{path} cannot be written: {error.strerror}. Choose another folder with -o.") from None


def _link(source: Path, target: Path) -> None:
    """Give `source` a second name, unless that is taken."""
    try:
        target.hardlink_to(source.resolve())
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links
        if target.exists():
            raise FileExistsError from None
        with written_aside(target.parent, source.read_bytes()) as copy:
            copy.replace(target)


def _back_up(root: Path, path: Path) -> Path:
    """The backup is the old file itself: a StarPU that has opened it and waits for the lock saves there."""
    for number in itertools.count(1):
        # Under its own name, so that it can be read or exported back as it is.
        backup = root / "backup" / str(number) / path.name
        backup.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            _link(path, backup)
            return backup
    raise AssertionError


@contextlib.contextmanager
def _locked(path: Path, on_wait: Callable[[str], None]) -> Iterator[None]:
    """StarPU's own lock: a POSIX record lock on the whole file."""
    if sys.platform == "win32":  # it has no such locks, and refuses to replace a file that is open
        yield
        return
    import fcntl

    while True:
        with path.open("r+b") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                on_wait(f"Waiting for another program's lock on {path}.")
                fcntl.lockf(file, fcntl.LOCK_EX)
            except OSError as error:
                on_wait(f"{path} cannot be locked ({error.strerror}). Make sure that StarPU is not saving it.")
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # else another export replaced it meanwhile
                yield
                return
