"""Listing a folder, and writing a file so that readers see all of it or none."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from perfmodels.errors import PerfModelError


def children(path: Path) -> list[str]:
    """The names in a folder, without the hidden ones; none if there is no such folder."""
    try:
        return [name for name in os.listdir(path) if not name.startswith(".")]  # noqa: PTH208 (Path objects are slow)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise PerfModelError(f"{path} cannot be listed: {error.strerror}.") from None


@contextlib.contextmanager
def written_aside(folder: Path, content: bytes) -> Iterator[Path]:
    """A synced file under a hidden name, which is gone afterwards."""
    temporary = folder / f".{os.urandom(8).hex()}.tmp"
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with written_aside(path.parent, content) as temporary:
        temporary.replace(path)


def write_output(path: Path, content: bytes) -> None:
    """For a file that the user named with -o."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device, which a rename would replace
        else:
            write_atomically(path.resolve(), content)
    except OSError as error:
        raise PerfModelError(f"{path} cannot be written: {error.strerror}. Choose another place with -o.") from None
