"""Where StarPU keeps its files, and which of them a symbol means."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from perfmodels.common.files import children

BUS_SYMBOLS = ("h2d", "d2h", "d2d")
BUS_SUFFIXES = (".bandwidth", ".latency")
INSTALLED = [Path(prefix, "share/starpu/perfmodels/sampling") for prefix in ("/usr/local", "/usr")]
_VERSION_FOLDERS = ("45", "44", "43", "42", "")


class Found(NamedTuple):
    path: Path
    symbol: str
    host: str

    @property
    def is_bus(self) -> bool:
        return self.path.suffix in BUS_SUFFIXES


def starpu_host() -> str:
    return os.environ.get("STARPU_HOSTNAME") or platform.node().partition(".")[0]


def home_roots() -> list[Path]:
    """The sampling folder that StarPU takes by default. Its versions differ on which of two variables comes first."""
    environment = os.environ
    bases = [environment.get(name) for name in ("XDG_CACHE_HOME", "STARPU_HOME")]
    if not any(bases):
        bases = [next(filter(None, map(environment.get, ("HOME", "TMPDIR", "TEMP", "TMP"))), "/tmp")]
    return [Path(base, ".starpu/sampling") for base in bases if base]


def own_roots() -> list[Path]:
    """The sampling folders that some version of StarPU would search, in its order. They need not exist."""
    named = [Path(name)] if (name := os.environ.get("STARPU_PERF_MODEL_DIR")) else []
    return list(dict.fromkeys([*named, *home_roots(), *extra_roots()]))


def extra_roots() -> list[Path]:
    return [Path(name) for name in re.split("[:,]", os.environ.get("STARPU_PERF_MODEL_PATH", "")) if name]


def root_to_write(folder: Path) -> Path:
    """The sampling folder that is meant, also where it does not exist yet."""
    if folder.name == ".starpu":
        return folder / "sampling"
    inside = [part.parent for part in (folder, folder.parent) if part.name == "codelets"]
    return inside[0] if inside else root_of(folder) or folder


def root_of(folder: Path) -> Path | None:
    """The sampling folder that `folder` is, holds, or is a part of; None if it has nothing of StarPU's."""
    folder = folder.absolute()
    nearby = [folder, folder / "sampling", folder / ".starpu" / "sampling"]
    nearby += [part.parent for part in (folder, folder.parent) if part.name in ("codelets", "bus")]
    return next((root for root in nearby if {"codelets", "bus"} & set(children(root))), None)


def named_by(path: Path) -> Found:
    """A file is SYMBOL.HOST, and a symbol that has a host added has no dot."""
    symbol, _, host = path.name.partition(".")
    return Found(path, symbol or path.name, host or "unknown")


def model_files(roots: Sequence[Path]) -> list[Found]:
    """Of the files with one name, the first in the order of the roots, and the newest version."""
    found: dict[str, Found] = {}
    for root in roots:
        for version in _VERSION_FOLDERS:
            folder = root / "codelets" / version
            for name in sorted(children(folder)):
                if name not in found and (version or (folder / name).is_file()):
                    found[name] = named_by(folder / name)
    return list(found.values())


def as_listed(files: Sequence[Found], roots: Sequence[Path]) -> list[Found]:
    """`lib.hist` is one symbol unless `hist` is seen to be a host, as by the bus files that StarPU leaves for each."""
    hosts = {name.rpartition(".")[0] for root in roots for name in children(root / "bus")}
    if not hosts:
        return list(files)
    known_symbols = {file.symbol for file in files if file.host in hosts}
    hosts |= {starpu_host(), *(file.host for file in files if file.symbol in known_symbols)}
    return [file if file.host in hosts else Found(file.path, file.path.name, "unknown") for file in files]


def candidates(roots: Sequence[Path], symbol: str) -> list[Found]:
    """Each host's file for a symbol. One with a dot is a whole file name, as it is for StarPU."""
    files = model_files(roots)
    if "." in symbol:
        return [file._replace(symbol=symbol) for file in files if file.path.name == symbol]
    found = [file for file in files if file.symbol == symbol]
    if found or symbol not in BUS_SYMBOLS:
        return found
    buses = [
        root / "bus" / name for root in roots[::-1] for name in children(root / "bus") if name.endswith(".bandwidth")
    ]
    return list({path.stem: Found(path, symbol, path.stem) for path in buses}.values())
