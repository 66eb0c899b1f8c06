"""Finding kernels from what the user named: a built-in, `file.py`, `file.py:function` or `module:function`."""

import importlib
import importlib.util
import inspect
import operator
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from perfmodels.calibration.definition import Function, Kernel, Traits, declared, kernel
from perfmodels.calibration.definition.traits import has_loaded_a_compiler
from perfmodels.calibration.plan.job import KernelSource
from perfmodels.common.text import listed, near_names, quoted
from perfmodels.errors import NotFoundError


@dataclass(frozen=True)
class BuiltIn:
    """The built-in kernels of one symbol, or of one group of symbols."""

    name: str

    def load(self) -> list[Kernel]:
        from perfmodels.calibration import kernels

        return kernels.named(self.name)


@dataclass(frozen=True, eq=False)
class GivenKernel:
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
        module = import_file(self.module) if isinstance(self.module, Path) else _import_module(self.module)
        if self.name is None:
            return self._all_kernels(module)
        of_symbol = [found for found in _declared_in(module).values() if found.traits.symbol == self.name]
        return of_symbol or [self._function_named(self.name, module)]

    def _all_kernels(self, module: ModuleType) -> list[Kernel]:
        """Kernels that the module only imports are not its own, unless it has no others."""
        kernels = _declared_in(module)
        if not kernels:
            if plain := _functions_of_a_size(module):
                return [kernel(function) for function in plain]
            raise NotFoundError(
                f"{self.module} has no @kernel, and no function of only n or size. "
                f"Name a function, as FILE.py:NAME{_offer(module)}"
            )
        imported = _kernel_ids_outside(module)
        own = [found for identity, found in kernels.items() if identity not in imported]
        return own or list(kernels.values())

    def _function_named(self, name: str, module: ModuleType) -> Kernel:
        try:
            value = operator.attrgetter(name)(module)
        except AttributeError:
            raise NotFoundError(f"{self.module} has no function {quoted(name)}{_offer(module)}") from None
        if not callable(value):
            raise NotFoundError(f"{quoted(name)} in {self.module} is not a function{_offer(module)}")
        return declared(value) or kernel(value, symbol=name)


def _declared_in(module: ModuleType) -> dict[int, Kernel]:
    """A module's kernels by the `id` of their values, so that one with two names counts once."""
    candidates = {id(value): declared(value) for value in list(vars(module).values())}
    return {identity: found for identity, found in candidates.items() if found}


def _functions_of_a_size(module: ModuleType) -> list[Function]:
    """Its own public functions whose one argument is called `n` or `size`."""
    functions = [value for value in vars(module).values() if inspect.isfunction(value)]
    own = [one for one in functions if one.__module__ == module.__name__ and not one.__name__.startswith(("_", "<"))]
    return [one for one in dict.fromkeys(own) if list(inspect.signature(one).parameters) in (["n"], ["size"])]


def _kernel_ids_outside(module: ModuleType) -> set[int]:
    """The `id` of every kernel that some other loaded module has."""
    identities: set[int] = set()
    for other in list(sys.modules.values()):
        if other is not module:
            values = list(getattr(other, "__dict__", {}).values())
            identities.update(id(value) for value in values if type(value) is Kernel)
    return identities


def _offer(module: ModuleType) -> str:
    """The end of a message: a full stop, and the functions that could have been named."""
    names = []
    for name, value in vars(module).items():
        is_own_function = inspect.isfunction(value) and value.__module__ == module.__name__
        if is_own_function or isinstance(value, Kernel):
            names.append(name)
    return f". It has: {listed(names)}." if names else "."


def _import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name is None or not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and what is missing is something that it imports
        raise NotFoundError(f"There is no module {quoted(name)}. For a file, write its path with .py.") from None


def import_file(path: Path) -> ModuleType:
    # Under its own name, which pickle and dataclasses look up, unless that would displace another module.
    name = path.stem
    while name in sys.modules or name in sys.stdlib_module_names:
        if getattr(sys.modules.get(name), "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    packages = _packages_around(path)
    if packages and path.stem.isidentifier():
        # It is imported as a part of its package, since it may use relative imports.
        if (home := str(path.parents[len(packages)])) not in sys.path[:2]:
            sys.path.insert(1, home)
        return importlib.import_module(".".join([*packages, path.stem]).removesuffix(".__init__"))
    return _execute(path, name)


def _packages_around(path: Path) -> list[str]:
    """The names of the packages that a file lies in, the outermost first, as far as those names are free."""
    packages: list[str] = []
    for folder in path.parents:
        own_file = folder / "__init__.py"
        is_taken = folder.name in sys.modules and getattr(sys.modules[folder.name], "__file__", None) != str(own_file)
        if is_taken or not own_file.is_file() or not folder.name.isidentifier():
            break
        packages.insert(0, folder.name)
    return packages


def _execute(path: Path, name: str) -> ModuleType:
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


def find(text: str) -> KernelSource:
    """The source that a user's text names. Nothing of the user's is imported yet."""
    from perfmodels.calibration import kernels

    if kernels.named(text):
        return BuiltIn(text)
    where, name = text, ""
    if ":" in text and not text.endswith(".py"):
        where, _, name = text.rpartition(":")
    if where.endswith(".py"):
        path = Path(where).expanduser().absolute()
        if not path.is_file():
            raise NotFoundError(f"There is no file {quoted(where)} (looked for {path}).")
        return InModule(path, name or None, path.parent)
    if ":" in text and all(part.isidentifier() for part in where.split(".")):
        return InModule(where, name or None, Path.cwd())
    if Path(text).is_dir():
        raise NotFoundError(f"{quoted(text)} is a folder. Name a file of kernels, or give a suite with --commits A..B.")
    near = near_names(text, [*(known.traits.symbol for known in kernels.ALL), *kernels.GROUPS])
    advice = f"Did you mean: {listed(near)}?" if near else "'perfmodel-calibrate --list' shows the built-in ones."
    raise NotFoundError(
        f"There is no kernel {quoted(text)}. {advice} Name your own as file.py:function or module:function."
    )


def traits_of(source: KernelSource) -> list[Traits]:
    """What a worker reports of a source's kernels, which themselves need not pickle."""
    return [replace(found.traits, may_compile=has_loaded_a_compiler()) for found in source.load()]
