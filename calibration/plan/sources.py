"""Finding kernels from what the user named: a built-in, `file.py`, `file.py:function` or `module:function`."""

import functools
import importlib
import importlib.util
import inspect
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from perfmodels.calibration.definition import Kernel, Traits, declared, kernel
from perfmodels.calibration.plan.job import Source
from perfmodels.common.text import listed, near_names, quoted
from perfmodels.errors import NotFoundError


@dataclass(frozen=True)
class BuiltIn:
    name: str

    def load(self) -> list[Kernel]:
        from perfmodels.calibration import kernels

        return kernels.named(self.name)


@dataclass(frozen=True, eq=False)
class Given:
    """A kernel that the caller holds. It cannot be sent to a worker."""

    kernel: Kernel

    def load(self) -> list[Kernel]:
        return [self.kernel]


@dataclass(frozen=True)
class InModule:
    """The kernels of a file or module: all of them, or those with one name or symbol."""

    module: Path | str
    name: str | None
    folder: Path
    """Where sibling modules are, and whose git commit is recorded."""

    def load(self) -> list[Kernel]:
        if str(self.folder) not in sys.path:
            sys.path.insert(0, str(self.folder))
        module = _import_file(self.module) if isinstance(self.module, Path) else _import_module(self.module)
        marked = {id(value): found for value in list(vars(module).values()) if (found := declared(value))}
        if self.name is None:
            # Kernels that the file only imports are not its own, unless it has no others.
            imported = {id(v) for m in list(sys.modules.values()) if m is not module for v in _kernels_in(m)}
            if found_here := [k for key, k in marked.items() if key not in imported] or list(marked.values()):
                return found_here
            raise NotFoundError(f"{self.module} has no @kernel. Name a function, as FILE.py:NAME{_offer(module)}")
        if of_symbol := [k for k in marked.values() if k.traits.symbol == self.name]:
            return of_symbol
        try:
            value = functools.reduce(getattr, self.name.split("."), module)
        except AttributeError:
            raise NotFoundError(f"{self.module} has no function {quoted(self.name)}{_offer(module)}") from None
        if not callable(value):
            raise NotFoundError(f"{quoted(self.name)} in {self.module} is not a function{_offer(module)}")
        return [declared(value) or kernel(value, symbol=self.name)]


def _kernels_in(module: object) -> list[Kernel]:
    return [value for value in list(getattr(module, "__dict__", {}).values()) if type(value) is Kernel]


def _offer(module: ModuleType) -> str:
    names = [
        name
        for name, value in vars(module).items()
        if isinstance(value, Kernel) or (inspect.isfunction(value) and value.__module__ == module.__name__)
    ]
    return f". It has: {listed(names)}." if names else "."


def _import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name is None or not f"{name}.".startswith(f"{error.name}."):
            raise
        raise NotFoundError(f"There is no module {quoted(name)}. For a file, write its path with .py.") from None


def _import_file(path: Path) -> ModuleType:
    # Under its own name, which pickle and dataclasses look up, unless that would displace another module.
    name = path.stem
    while name in sys.modules or name in sys.stdlib_module_names:
        if getattr(sys.modules.get(name), "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    root, package = path.parent, list[str]()
    while (root / "__init__.py").is_file() and root.name.isidentifier() and root.name not in sys.modules:
        root, package = root.parent, [root.name, *package]
    if package and path.stem.isidentifier():
        sys.path.insert(1, str(root))  # the file may use relative imports
        return importlib.import_module(".".join([*package, path.stem]))
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Compiled from the source, as cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def find(text: str) -> Source:
    from perfmodels.calibration import kernels

    if kernels.named(text):
        return BuiltIn(text)
    where, _, name = text.rpartition(":") if ":" in text and not text.endswith(".py") else (text, "", "")
    if where.endswith(".py"):
        path = Path(where).expanduser().absolute()
        if not path.is_file():
            raise NotFoundError(f"There is no file {quoted(where)} (looked for {path}).")
        return InModule(path, name or None, path.parent)
    if ":" in text and all(part.isidentifier() for part in where.split(".")):
        return InModule(where, name or None, Path.cwd())
    near = near_names(text, [*(known.traits.symbol for known in kernels.ALL), *kernels.GROUPS])
    advice = f"Did you mean: {listed(near)}?" if near else "'perfmodel-calibrate --list' shows the built-in ones."
    raise NotFoundError(
        f"There is no kernel {quoted(text)}. {advice} Name your own as file.py:function or module:function."
    )


def traits_of(source: Source) -> list[Traits]:
    return [found.traits for found in source.load()]
