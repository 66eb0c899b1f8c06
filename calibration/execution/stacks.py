"""Turning sampled code objects into functions with names, which can leave the process."""

import dis
import functools
import inspect
import os
import site
import sys
import sysconfig
from pathlib import Path
from types import CodeType

import perfmodels
from perfmodels.calibration.execution.sampler import Sampled, Stack
from perfmodels.measurements.parts import COLLECTOR, OWN, STANDARD, Function, Spent, Split

_COMPREHENSIONS = {"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>"}
_ANY_ARGUMENTS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_HARNESS = tuple(f"{folder}{os.sep}" for folder in perfmodels.__path__)


def split_of(sampled: Sampled) -> Split:
    spent: dict[tuple[Function, ...], Spent] = {}
    for stack, seconds in sampled.seconds.items():
        path = _path(stack)
        spent[path] = spent.get(path, Spent()).plus(Spent(seconds, sampled.variances[stack]))
    seen = {code for stack in sampled.seconds for code in stack}
    return Split(spent, sampled.tick, frozenset(filter(None, map(function_of, sampled.repeated & seen))))


def _path(stack: Stack) -> tuple[Function, ...]:
    """Without our own frames, comprehensions and decorators. A function that recurs stands where it was last called."""
    codes = [code for depth, code in enumerate(stack, 1) if depth == len(stack) or not _passes_on(code)]
    path = [function for code in codes if (function := COLLECTOR if code is None else function_of(code))]
    if path and path[0] in path[1:]:  # the kernel's own function stays first
        path = path[len(path) - 1 - path[::-1].index(path[0]) :]
    return tuple(reversed(dict.fromkeys(reversed(path))))


def _passes_on(code: CodeType | None) -> bool:
    """Whether it takes any arguments at all, as a decorator's wrapper does."""
    return code is not None and code.co_argcount <= 1 and code.co_flags & _ANY_ARGUMENTS == _ANY_ARGUMENTS


@functools.cache
def function_of(code: CodeType) -> Function | None:
    if code.co_name in _COMPREHENSIONS or code.co_filename.startswith(_HARNESS):
        return None
    loops = any(
        one.opname.startswith(("FOR_ITER", "JUMP_BACKWARD", "POP_JUMP_BACKWARD")) for one in _instructions(code)
    )
    name = code.co_qualname.replace(".<locals>", "")
    return Function(name, code.co_filename, code.co_firstlineno, _package_of(code.co_filename), loops)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    """With those of its comprehensions."""
    inner = [one for one in code.co_consts if isinstance(one, CodeType) and one.co_name in _COMPREHENSIONS]
    return [instruction for one in (code, *inner) for instruction in dis.get_instructions(one)]


@functools.cache
def _package_of(file: str) -> str:
    path = Path(file)
    for folder in (*site.getsitepackages(), site.getusersitepackages(), *filter(_has_installed, sys.path)):
        if path.is_relative_to(folder):
            return Path(path.relative_to(folder).parts[0]).stem
    # A library may generate code, such as a dataclass's methods. A notebook's cell or a prompt is the user's.
    is_generated = file.startswith("<") and not file.startswith(("<stdin", "<python-input", "<ipython"))
    return STANDARD if is_generated or path.is_relative_to(sysconfig.get_path("stdlib")) else OWN


@functools.cache
def _has_installed(folder: str) -> bool:
    """As one that `pip install --target` has filled."""
    return Path(folder).is_absolute() and any(Path(folder).glob("*.dist-info"))
