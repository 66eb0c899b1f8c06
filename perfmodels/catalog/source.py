"""What every place that holds histories can be asked."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.measurements.history import History


class HistoryRequest(NamedTuple):
    """Which history to load, and how. `perfmodels.load` describes each field."""

    symbol: str
    host: str | None = None
    revision: str | None = None
    energy: bool = False
    salvage: bool = False
    metric: str | None = None


class Held(NamedTuple):
    """A symbol that a source holds, and the host on which it was measured."""

    symbol: str
    host: str


@dataclass(frozen=True)
class Listing:
    """A symbol on a host, with the architectures that have samples."""

    symbol: str
    host: str
    architectures: list[str]


class HistorySource(Protocol):
    """A place that holds histories."""

    def load(self, request: HistoryRequest) -> History | None:
        """None if the symbol is not here. It raises if the symbol is here, but not as it was asked for."""


class Folder(HistorySource, Protocol):
    """A source that can also say what it holds. For a symbol or a host, None means all."""

    def contents(self, symbol: str | None, host: str | None) -> list[Held]:
        """Found without reading any samples."""

    def symbols(self, host: str | None) -> set[str]:
        """Found as cheaply as it can be, for the shell's completion."""

    def listings(self, symbol: str | None, host: str | None) -> Iterator[Listing]:
        """What cannot be read is left out, with a warning."""


def not_loaded(symbol: str) -> str:
    """How every error of loading begins."""
    return f"The performance model for {quoted(symbol)} could not be loaded"


@contextlib.contextmanager
def naming(symbol: str) -> Iterator[None]:
    """Have a file's error say which model was being loaded."""
    try:
        yield
    except DataError as error:
        raise type(error)(f"{not_loaded(symbol)}: {error}") from None
