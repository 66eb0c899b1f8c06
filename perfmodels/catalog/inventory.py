from collections.abc import Iterator

from perfmodels.catalog.catalog import Catalog
from perfmodels.catalog.profiles import latest_profile
from perfmodels.catalog.selection import Selection
from perfmodels.catalog.source import Held, Listing
from perfmodels.common.notes import Warn
from perfmodels.model.history import History
from perfmodels.store.folder import StorePath

__all__ = ["latest_profile", "list_models", "models_in", "on_every_host", "symbols_in"]


def models_in(store: StorePath, host: str | None, symbol: str | None = None, every_host: bool = False) -> list[Held]:
    return Catalog(store).contents(symbol, host) if every_host else Catalog(store).local_contents(host)


def symbols_in(store: StorePath, host: str | None) -> list[str]:
    return Catalog(store).symbols(host)


def on_every_host(symbol: str, selection: Selection, warn: Warn) -> Iterator[History]:
    return selection.on_every_host(symbol, warn)


def list_models(*, symbol: str | None = None, store: StorePath = None, host: str | None = None) -> list[Listing]:
    return Catalog(store).listings(symbol, host)
