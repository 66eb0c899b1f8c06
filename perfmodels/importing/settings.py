"""The options of an import."""

import contextlib
import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.importing.reader import Hints
from perfmodels.store.revisions import check_label

STDIN = "-"  # in place of a path

_FLAGS = {"format": "--from", "symbol": "--as"}
_ARCH = re.compile(r"[a-z][a-z0-9_:@+-]{0,60}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`import_files` documents them."""

    format: str | None = None
    pattern: str | None = None
    encoding: str | None = None
    hints: Hints = field(default_factory=Hints)
    sizes: Sequence[float] = ()
    size_from: str | None = None
    size_unit: str | None = None
    size_log2: bool = False
    symbol: str | None = None
    arch: str | None = None
    match: Sequence[str] = ()
    repeats: bool = False
    label: str | None = None
    options: Sequence[str] = ()
    """All that the user gave, as the words of a command."""

    def __post_init__(self) -> None:
        check_label(self.label)
        if self.sizes and self.size_from:
            raise DataError("--size and --size-from each give the size. Give only one.")
        if self.hints.work and not self.hints.rate:
            raise DataError("--work turns a rate into a time. Give the rate's --unit too, such as GB/s.")
        if self.arch is not None and not _ARCH.fullmatch(self.arch):
            raise DataError(f"{quoted(self.arch)} is not an architecture. Write one name, as cpu, cpu:8 or cuda0.")
        if self.pattern is not None:
            from perfmodels.importing.pattern import compiled

            compiled(self.pattern)
            if self.format:
                raise DataError("--from and --pattern each say how to read a file. Give only one.")
        try:
            b"\0\0\0\0".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            raise DataError(
                f"{quoted(self.encoding or '')} is no encoding. Name one such as utf-8 or cp1250."
            ) from None
        if self.size_from is not None:
            try:
                groups = re.compile(self.size_from).groups
            except (re.error, RecursionError, OverflowError) as error:
                raise DataError(f"--size-from {quoted(self.size_from)} is no regular expression: {error}.") from None
            if not groups:
                raise DataError(f"--size-from {quoted(self.size_from)} needs brackets around the size, as 'n(\\d+)'.")

    def selects(self, name: str) -> bool:
        """Kernels' names are full of brackets, so a pattern also counts as plain text, and as a wildcard."""
        for pattern in self.match:
            with contextlib.suppress(re.error):
                if re.search(pattern, name):
                    return True
            if pattern in name or fnmatch.fnmatchcase(name, pattern):
                return True
        return not self.match


def as_options(arguments: Mapping[str, object]) -> list[str]:
    """The words of perfmodel-import for these arguments of `import_files`."""
    words: list[str] = []
    for name, value in arguments.items():
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        if value is True:
            words.append(flag)
        elif isinstance(value, list | tuple):
            words += [word for one in value for word in (flag, str(one))]
        elif value:
            words += [flag, str(value)]
    return words
