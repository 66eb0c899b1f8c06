"""--input: timing a kernel on growing parts of the user's own file."""

import dataclasses
import functools
import itertools
import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from perfmodels.calibration.definition import Kernel, Traits
from perfmodels.common.text import quoted
from perfmodels.errors import DataError

_BLOCK = 1 << 20  # bytes
# How files begin of which no beginning can be read.
_PACKED = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"PK\x03\x04": "ZIP",
    b"PAR1": "Parquet",
}


@dataclass(frozen=True)
class InputFile:
    """A part is always a copy of the file's beginning, so it has the header, and no kernel can harm the file."""

    path: Path
    cut: str
    """What a size counts: "lines" or "bytes"."""
    size: int
    """That of the whole file."""
    folder: Path
    """Where the parts are kept."""

    @classmethod
    def open(cls, path: Path, cut: str) -> Self:
        """The parts are deleted with the object that this gives, and not with its copies in workers."""
        name = quoted(str(path))
        try:
            with path.open("rb") as file:
                start = file.read(_BLOCK)
                size = path.stat().st_size if cut == "bytes" else _count_lines(start, file)
        except OSError as error:
            raise DataError(f"The input {name} cannot be read: {error.strerror}.") from None
        if not start:
            raise DataError(f"The input {name} is empty.")
        for mark, packing in _PACKED.items():
            if start.startswith(mark):
                raise DataError(f"The input {name} is a {packing} file, so it cannot be cut. Unpack it to plain text.")
        if size < 2:
            raise DataError(f"The input {name} is one line. To cut it anywhere, add --cut bytes.")
        opened = cls(path.absolute(), cut, size, Path(tempfile.mkdtemp(prefix="perfmodels-")))
        weakref.finalize(opened, shutil.rmtree, opened.folder, ignore_errors=True)
        return opened

    def part(self, size: int) -> str:
        """The path of a file with the first `size` lines or bytes, under the whole one's name."""
        if size > self.size:
            raise DataError(f"the input has only {self.size:,} {self.cut}")
        part = self.folder / str(size) / self.path.name
        # A part is dated like the epoch, so that one which a program has changed or removed is written again.
        if not part.exists() or part.stat().st_mtime:
            part.parent.mkdir(exist_ok=True)
            with self.path.open("rb") as source, part.open("wb") as target:
                self._copy(source, target, size)
            os.utime(part, (0, 0))
        return str(part)

    def _copy(self, source: IO[bytes], target: IO[bytes], size: int) -> None:
        if self.cut == "bytes":
            for start in range(0, size, _BLOCK):
                target.write(source.read(min(_BLOCK, size - start)))
            return
        quotes = 0
        lines = itertools.islice(source, size)
        while block := b"".join(itertools.islice(lines, 10_000)):
            target.write(block)
            quotes += block.count(b'"')
        # A quoted cell may span lines.
        while self.path.suffix.lower() == ".csv" and quotes % 2 and (line := source.readline()):
            target.write(line)
            quotes += line.count(b'"')

    def traits_with(self, traits: Traits) -> Traits:
        smallest = 2 if self.cut == "lines" else 1  # a header alone may be refused
        return dataclasses.replace(
            traits, smallest=max(traits.smallest, smallest), largest=self.size, size_unit=self.cut, gets_size=False
        )

    def given_to(self, kernel: Kernel) -> Kernel:
        """The kernel, with a part's path in place of the size. That goes to its setup if it has one."""
        if kernel.traits.is_program:
            return kernel
        setup = kernel.setup or str
        return dataclasses.replace(kernel, setup=lambda size: setup(self.part(size)))


def _count_lines(start: bytes, rest: IO[bytes]) -> int:
    breaks, last = 0, b"\n"
    for block in itertools.chain([start], iter(functools.partial(rest.read, _BLOCK), b"")):
        breaks += block.count(b"\n")
        last = block[-1:] or last
    return breaks + (last != b"\n")
