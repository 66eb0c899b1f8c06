"""Adding and removing several run files as one step, which a kill cannot part.

The change is first written to a hidden folder of the store. Renaming that folder commits it, and whoever opens the
store next finishes what is committed.
"""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from perfmodels.common.files import children, write_atomically
from perfmodels.errors import PerfModelError
from perfmodels.store.names import parse_name

_STAGED, _COMMITTED = ".staged", ".committed"
_REMOVED = "removed.json"
_ABANDONED = 86400  # seconds after which a change that was never committed is deleted


@contextlib.contextmanager
def transaction(store: Path, removed: Iterable[Path]) -> Iterator[Path]:
    """Gives a folder that is laid out like the store. Its run files are added, unless the block raises."""
    _delete_abandoned(store / _STAGED)
    staged = store / _STAGED / os.urandom(8).hex()
    try:
        staged.mkdir(parents=True)
        yield staged
        write_atomically(staged / _REMOVED, json.dumps([path.relative_to(store).parts for path in removed]).encode())
        (store / _COMMITTED).mkdir(exist_ok=True)
        staged.rename(store / _COMMITTED / staged.name)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    finish_committed(store)


def finish_committed(store: Path) -> None:
    """Several processes may do so at once, so each step may have been done already."""
    for name in children(store / _COMMITTED):
        change = store / _COMMITTED / name
        try:
            for path in change.glob("*/*/*.json"):
                target = store / path.relative_to(change)
                target.parent.mkdir(parents=True, exist_ok=True)
                with contextlib.suppress(FileNotFoundError):
                    path.replace(target)
            for path in _removed_by(change, store):
                path.unlink(missing_ok=True)
        except (OSError, ValueError, TypeError) as error:
            raise PerfModelError(
                f"An import into {store} was cut short, and cannot be finished from {change}: {error}. "
                "Run any command on this store as a user who may write to it."
            ) from None
        shutil.rmtree(change, ignore_errors=True)


def _removed_by(change: Path, store: Path) -> list[Path]:
    """Only run files of this store, whatever the list says: a store may come from someone else."""
    try:
        paths = [store.joinpath(*parts) for parts in json.loads((change / _REMOVED).read_bytes())]
    except FileNotFoundError:
        return []
    return [path for path in paths if parse_name(path.name) and path.resolve().is_relative_to(store.resolve())]


def _delete_abandoned(folder: Path) -> None:
    for name in children(folder):
        with contextlib.suppress(OSError):
            if (folder / name).stat().st_mtime < time.time() - _ABANDONED:
                shutil.rmtree(folder / name)
