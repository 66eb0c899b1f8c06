"""Making a worker import a project from one source tree, however the project is installed.

An editable install would hand the old side today's code, and a plain install would hand both sides the same copy.
Either way the two would be found equally fast.
"""

import contextlib
import ctypes
import gc
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from perfmodels.calibration.definition import Kernel
from perfmodels.calibration.plan.program import CommandSource
from perfmodels.calibration.plan.sources import InModule
from perfmodels.calibration.suites.cases import Suite

PACKAGE_FOLDERS = ("", "src", "lib", "python")
_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "src")
_NESTED = ("*/pyproject.toml", "*/*/pyproject.toml")
_NOT_ITS_OWN = re.compile(r"(^|/)(\.|test|example|doc|vendor|third|extern|bench|template)")
_INSTALLED = {"site-packages", "dist-packages"}


def within(path: str | Path, root: Path) -> Path | None:
    """A project's file, relative to its root. An environment that lies in the tree is not the project."""
    real = Path(path).resolve()
    if not real.is_relative_to(root):
        return None
    environments = {Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)}
    if any(real.is_relative_to(folder) and folder.is_relative_to(root) for folder in environments):
        return None
    relative = real.relative_to(root)
    return relative if _INSTALLED.isdisjoint(relative.parts) else None


def own_version(copy: Path, name: str | Path) -> Path:
    """Where a copy's own file is kept while today's is in its place."""
    return copy.parents[1] / "own" / name


@dataclass(frozen=True)
class InTree:
    """Kernels whose project is at `root`: the user's `checkout` itself, or a copy of another revision of it."""

    inner: InModule | Suite | CommandSource
    root: Path
    checkout: Path
    lent: tuple[str, ...] = ()
    """Today's files that the copy was given: a suite's, or a kernel's that its revision lacks."""

    @property
    def module(self) -> Path | str:
        return self.inner.command if isinstance(self.inner, CommandSource) else self.inner.module

    def load(self) -> list[Kernel]:
        if self not in sys.meta_path:
            sys.dont_write_bytecode = True  # the checkout is left as it is
            sys.path[:] = map(self.moved, sys.path)
            # For the programs that a kernel starts.
            for name in {"PYTHONPATH", "PATH", "LD_LIBRARY_PATH"} & os.environ.keys():
                os.environ[name] = os.pathsep.join(map(self.moved, os.environ[name].split(os.pathsep)))
            os.chdir(self.moved(str(Path.cwd())))
            sys.meta_path.insert(0, self)
        return self.inner.load()

    def take_back(self, files: Iterable[str]) -> list[str]:
        """Put this revision's own versions in place of the lent files with these paths, and give those that it has."""
        names = [str(relative) for file in files if (relative := within(file, self.root))]
        restored = [name for name in names if name in self.lent and own_version(self.root, name).is_file()]
        for name in restored:
            own_version(self.root, name).replace(self.root / name)
        return restored

    def moved(self, entry: str) -> str:
        """A path into the checkout, turned into the same one in this tree. Any other stays as it is."""
        relative = within(entry, self.checkout) if entry else None
        return str(self.root / relative) if relative is not None and (self.root / relative).exists() else entry

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """As a finder on `sys.meta_path`: the module of this tree, where it has one of that name."""
        if name.partition(".")[0] in sys.stdlib_module_names:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        origin = spec.origin if spec and spec.has_location else None
        if origin and within(origin, self.root):
            return spec
        folders = []
        if origin and (relative := within(origin, self.checkout)):
            is_package = relative.stem == "__init__" and len(relative.parents) > 1
            folders = [self.root / (relative.parent.parent if is_package else relative.parent)]
        *parents, _ = name.split(".")
        # The parts of a regular package follow it; those of a namespace package are each found anew.
        if not parents or getattr(sys.modules.get(".".join(parents)), "__file__", None) is None:
            folders += [home.joinpath(*parents) for home in self.homes]
        own = PathFinder.find_spec(name, list(map(str, folders)))
        # A bare folder, such as docs, is a package only if nothing else has its name.
        return own if own and (own.has_location or spec is None) else spec

    @cached_property
    def homes(self) -> list[Path]:
        """Where packages may lie: at the root, in projects between it and the kernel's file, and in its others."""
        folder = Path(self.moved(str(self.inner.folder))).resolve()
        between = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(self.root)]
        projects = [p for p in between if p == self.root or any((p / mark).exists() for mark in _PROJECT_MARKS)]
        others = [path.parent for pattern in _NESTED for path in sorted(self.root.glob(pattern))]
        projects += [one for one in others if not _NOT_ITS_OWN.search(one.relative_to(self.root).as_posix())]
        return [project / name for project in projects for name in PACKAGE_FOLDERS]


def installed_modules(root: Path) -> list[str]:
    """In a worker: the Python files that it loaded from outside a tree, each from its top package down."""
    found = []
    for name, module in list(sys.modules.items()):
        path = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        ours = name.partition(".")[0] in (*sys.stdlib_module_names, "perfmodels", "__main__")
        if isinstance(path, str) and path.endswith(".py") and not ours and not within(path, root):
            found.append(name.replace(".", "/") + ("/__init__.py" if path.endswith("__init__.py") else ".py"))
    return found


def loaded_from(root: Path) -> dict[str, str]:
    """In a worker: a digest of each of the project's modules and shared libraries that it has loaded."""
    paths = {vars(module).get("__file__") for module in list(sys.modules.values()) if isinstance(module, ModuleType)}
    paths.update(_shared_libraries())
    ours = [Path(__file__).resolve().parents[1], *(Path(p).resolve() for p in sys.modules["perfmodels"].__path__)]
    found = {}
    for path in filter(None, paths):
        if (relative := within(path, root)) and not any((root / relative).is_relative_to(folder) for folder in ours):
            with contextlib.suppress(OSError):
                found[str(relative)] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return found


def _shared_libraries() -> list[str]:
    """The files that are mapped as code. Where the system does not tell, they are those that ctypes has loaded."""
    try:
        lines = Path("/proc/self/maps").read_text().splitlines()
    except OSError:
        return [str(found._name) for found in gc.get_objects() if issubclass(type(found), ctypes.CDLL) and found._name]
    libraries = []
    for line in lines:
        _address, permissions, *_, path = line.split(maxsplit=5)
        if "x" in permissions and path.startswith("/"):
            libraries.append(path)
    return libraries


def is_compiled(name: str) -> bool:
    return name.endswith((*EXTENSION_SUFFIXES, ".dylib", ".dll")) or ".so." in name
