"""Listing a folder, reading a file within a limit, and writing one so that readers see all of it or none."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from perfmodels.errors import ArgumentError, DataError, PerfModelError

LARGEST_INPUT = 512 << 20  # bytes

_CHUNK = 16 << 20  # bytes to read at a time from a pipe
# How a run file of ours begins, or a model file of StarPU's.
_MODEL = re.compile(rb'\s*\{\s*"format": "perfmodels-run"|#+\s+# Performance Model Version')


def children(path: Path) -> list[str]:
    """The names in a folder, without the hidden ones; none if there is no such folder."""
    try:
        return [name for name in os.listdir(path) if not name.startswith(".")]  # noqa: PTH208 (Path objects are slow)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise PerfModelError(f"{path} cannot be listed: {error.strerror}.") from None


def read_input(name: Path | str, opened: BinaryIO | None = None) -> bytes:
    """The bytes of a file, pipe or device. One beyond the limit is refused, even if it is endless."""
    chunks, total = [], 0
    try:
        with contextlib.nullcontext(opened) if opened else Path(name).open("rb") as file:
            size = name.stat().st_size if isinstance(name, Path) else 0
            chunk_size = size + 1 if size else _CHUNK  # a file of known size comes in one piece
            while max(size, total) <= LARGEST_INPUT and (chunk := file.read(chunk_size)):
                chunks.append(chunk)
                total += len(chunk)
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}.") from None
    if max(size, total) > LARGEST_INPUT:
        raise DataError(f"{name} is larger than the limit of 512 MiB. Check that it is the right file, or split it.")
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


def _holds_a_model(path: Path) -> bool:
    if path.parent.name == "bus" and path.parent.with_name("codelets").is_dir():
        return True  # StarPU's, which have no first line to know them by
    with contextlib.suppress(OSError), path.open("rb") as file:
        return bool(_MODEL.match(file.read(256)))
    return False


def check_not_input(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that is one of these files. An input may also be a name that is no file at all."""
    for name in filter(None, inputs):
        try:
            is_same = output is not None and output.is_file() and output.samefile(name)
        except (OSError, ValueError):
            continue
        if is_same:
            raise ArgumentError(f"{output} is also an input. Choose another -o.")


def write_output(path: Path, content: bytes) -> None:
    """Write a file that the user named with -o. It never replaces stored timings."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and _holds_a_model(path):
            raise PerfModelError(f"{path} holds stored timings, which no output may replace. Choose another -o.")
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a pipe or a device, which a rename would replace
        else:
            write_atomically(path.resolve(), content)
    except OSError as error:
        raise PerfModelError(f"{path} cannot be written: {error.strerror}. Choose another place with -o.") from None
