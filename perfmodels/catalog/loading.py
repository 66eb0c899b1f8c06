from pathlib import Path

from perfmodels.catalog.catalog import Catalog, load
from perfmodels.catalog.selection import Selection
from perfmodels.starpu.folders import Found
from perfmodels.store.folder import StorePath

__all__ = ["Selection", "find_starpu", "load", "starpu_roots"]


def starpu_roots(store: StorePath) -> list[Path]:
    return Catalog(store).starpu.roots


def find_starpu(symbol: str, store: StorePath, host: str | None, first: bool = False) -> Found | None:
    return Catalog(store).starpu_file(symbol, host, first)
