"""Listing a folder, and writing a file so that readers see all of it or none."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from perfmodels.errors import DataError, PerfModelError

LARGEST_INPUT = 1 << 30


def children(path: Path) -> list[str]:
    """The names in a folder, without the hidden ones; none if there is no such folder."""
    try:
        return [name for name in os.listdir(path) if not name.startswith(".")]  # noqa: PTH208 (Path objects are slow)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise PerfModelError(f"{path} cannot be listed: {error.strerror}.") from None


def read_input(source: Path | BinaryIO) -> bytes:
    """A file, pipe or device that the user named. One beyond the limit is refused, even if it is endless."""
    name = source if isinstance(source, Path) else "Standard input"
    try:
        with source.open("rb") if isinstance(source, Path) else contextlib.nullcontext(source) as file:
            size = source.stat().st_size if isinstance(source, Path) else 0
            chunks, total = [], 0
            while max(size, total) <= LARGEST_INPUT and (chunk := file.read(max(size, 1 << 24))):
                chunks.append(chunk)
                total += len(chunk)
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}.") from None
    if max(size, total) > LARGEST_INPUT:
        raise DataError(
            f"{name} is larger than the limit of 1 GiB for a file. Check that it is the right one, or split it."
        )
    return b"".join(chunks)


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
