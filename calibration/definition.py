"""What a kernel is: the `kernel` decorator, and how sizes and parameters reach a function's arguments."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypedDict, Unpack, cast, overload

from perfmodels.common.text import quoted
from perfmodels.common.units import MOST_SIZES, format_size, parse_size
from perfmodels.errors import CalibrationError, DataError

Function = Callable[..., Any]
Sizes = str | int | Iterable[int | float | str]
TimerKind = Literal["device", "host", "self"]

PROVIDED = ("xp", "dtype", "itemsize", "arch")  # arguments that are filled in by name
WANTS_ARRAYS = (
    "The function is called with the size, a whole number. If it takes arrays, build them in a setup: "
    "@kernel(setup=lambda n, xp: xp.random.random(n)), from perfmodels.calibration."
)


class Point(NamedTuple):
    """One size and set of parameters at which a kernel is measured."""

    size: int | None
    params: tuple[tuple[str, float], ...] = ()

    def as_dict(self) -> dict[str, float]:
        return dict(self.params) if self.size is None else {"size": self.size, **dict(self.params)}

    def __str__(self) -> str:
        return ", ".join(f"{name} {format_size(value)}" for name, value in self.as_dict().items()) or "its only point"


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What planning needs to know of a kernel. It is plain data, so that a worker process can report it."""

    symbol: str
    function_name: str
    description: str = ""
    variant: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    """The arguments that a size or a parameter can fill; the first `required` of them have no default."""
    required: int = 0
    devices: tuple[str, ...] = ("cpu",)
    """Where it runs by default; it can be asked to run elsewhere only if `portable`."""
    portable: bool = True
    has_result: bool = True
    self_timed: bool = False
    """It gives its own time, on a clock that we cannot choose."""
    gets_size: bool = False
    """It has no setup, so the function itself is called with the size."""
    threaded: bool = False
    dtypes: tuple[str, ...] = ()
    size_unit: str = "n"
    sizes: Sizes | None = None
    smallest: int = 1
    params: Mapping[str, Sizes] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A function with what is needed to time it. Calling it calls the function."""

    function: Function
    traits: Traits
    setup: Function | None = None
    flops: Function | None = None
    moved_bytes: Function | None = None
    memory: Function | None = None
    mutates: bool | None = None
    access: str | None = None
    timer: TimerKind = "device"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self.function, instance)

    @property
    def __wrapped__(self) -> Function:
        return self.function

    def prepare(self, point: Point, provided: Mapping[str, Any]) -> tuple[Function, tuple[Any, ...]]:
        """Run the setup, and give the function to time with its arguments."""
        if self.setup is None:
            args, keywords = bind(self.function, point, provided)
        else:
            made = call_at(self.setup, point, provided)
            args = made if isinstance(made, tuple) else (made,)
            known = {**provided, **dict(point.params)}
            keywords = {p.name: known[p.name] for p in parameters(self.function)[len(args) :] if p.name in known}
        return (functools.partial(self.function, **keywords) if keywords else self.function), args


def declared(value: object) -> Kernel | None:
    """The kernel that a value is, or that a decorator or a partial has wrapped; the wrapper is then what is timed."""
    inner = value
    for _ in range(20):  # a mock has every attribute
        if type(inner) is Kernel:
            return inner if inner is value else replace(inner, function=cast(Function, value))
        if not (inspect.isfunction(inner) or type(inner).__module__ == "functools"):
            break
        inner = inner.func if isinstance(inner, functools.partial) else getattr(inner, "__wrapped__", None)
    return None


def parameters(function: Function) -> list[inspect.Parameter]:
    """A function's named parameters. One that does not name any, as many compiled ones, is taken to want a size."""
    unnamed = [inspect.Parameter("size", inspect.Parameter.POSITIONAL_ONLY)]
    try:
        found = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return unnamed
    bound = function.keywords if isinstance(function, functools.partial) else {}
    named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in bound]
    return unnamed if not named and any(p.kind is p.VAR_POSITIONAL for p in found) else named


def bind(function: Function, point: Point, provided: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Fill arguments by name from the parameters and `provided`. Of the rest, the first that needs a value, or else
    the first of all, takes the size."""
    known, takes = {**provided, **dict(point.params)}, parameters(function)
    spare = [name for name in _fillable(takes) if name not in known]
    if spare and point.size is not None:
        known[spare[0]] = point.size
    args: list[Any] = []
    keywords = {}
    for position, parameter in enumerate(takes):
        if parameter.name in known:
            value = known[parameter.name]
        elif parameter.default is not parameter.empty:
            continue
        elif parameter.name in _XP_SPELLINGS:
            value = known["xp"]
        else:
            raise CalibrationError(
                f"Nothing fills the argument {quoted(parameter.name)} of {_name(function)}. Give it a default, or "
                f"values with --param {parameter.name}=..., or build the inputs in @kernel(setup=...)."
            )
        if parameter.kind is parameter.KEYWORD_ONLY or position != len(args):
            keywords[parameter.name] = value
        else:
            args.append(value)
    return tuple(args), keywords


def _fillable(takes: list[inspect.Parameter]) -> dict[str, bool]:
    """The arguments that a size or a parameter can fill, and whether each needs a value; those that do come first."""
    free = [p for i, p in enumerate(takes) if p.name not in PROVIDED and not (i and p.name in _XP_SPELLINGS)]
    return {p.name: p.default is p.empty for p in sorted(free, key=lambda p: p.default is not p.empty)}


def call_at(function: Function, point: Point, provided: Mapping[str, Any]) -> Any:
    args, keywords = bind(function, point, provided)
    return function(*args, **keywords)


def _name(function: Function) -> str:
    return getattr(function, "__name__", None) or getattr(getattr(function, "func", None), "__name__", "kernel")


_XP_SPELLINGS = ("np", "cp", "lib", "module", "_", "_xp")


class KernelOptions(TypedDict, total=False):
    setup: Function | None
    symbol: str | None
    implementation: str | None
    devices: str | Sequence[str] | None
    threaded: bool
    sizes: Sizes | None
    smallest: int
    size_unit: str
    params: Mapping[str, Sizes] | None
    dtypes: Sequence[str] | None
    flops: Function | None
    moved_bytes: Function | None
    memory: Function | None
    mutates: bool | None
    access: str | None
    timer: TimerKind


@overload
def kernel(function: Function, /, **options: Unpack[KernelOptions]) -> Kernel: ...
@overload
def kernel(**options: Unpack[KernelOptions]) -> Callable[[Function], Kernel]: ...
def kernel(function: Function | None = None, /, **options: Unpack[KernelOptions]) -> Any:
    """Declare a function as a kernel. docs/kernels.md describes every option.

    `setup(n, xp)` builds the inputs and is not timed; a tuple that it returns is spread over the arguments. Without
    it, the function gets the size and is timed whole.
    """
    return functools.partial(_define, options=options) if function is None else _define(function, options)


def _define(function: Function, options: Mapping[str, Any]) -> Kernel:
    _check_options(function, options)
    name, setup, devices = _name(function), options.get("setup"), options.get("devices")
    takes = parameters(setup or function)
    fillable, timed_by_us = _fillable(takes), options.get("timer") != "self"
    where = (devices,) if isinstance(devices, str) else tuple(devices or ())
    if not set(where) <= {"cpu", "cuda", "all-cuda"}:
        raise DataError(f"The kernel {name} has devices={devices!r}. Choose from 'cpu' and 'cuda'.")
    traits = Traits(
        symbol=options.get("symbol") or name,
        function_name=name,
        description=(inspect.getdoc(function) or "").partition("\n")[0],
        variant={"implementation": options["implementation"]} if options.get("implementation") else {},
        arguments=tuple(fillable),
        required=sum(fillable.values()),
        devices=where or (("cpu", "cuda") if any(p.name == "xp" for p in takes) else ("cpu",)),
        portable=not where,
        has_result=timed_by_us,
        self_timed=not timed_by_us,
        gets_size=setup is None and bool(fillable) and timed_by_us,
        threaded=options.get("threaded", False),
        dtypes=_dtypes(options.get("dtypes"), [*takes, *parameters(function)]),
        size_unit=options.get("size_unit", "n"),
        sizes=plain_sizes(options.get("sizes")),
        smallest=parse_size(str(options.get("smallest", 1))),
        params={key: plain_sizes(values) for key, values in (options.get("params") or {}).items()},
    )
    behaviour = {key: value for key, value in options.items() if key in Kernel.__annotations__}
    return Kernel(function=function, traits=traits, **behaviour)


def _dtypes(given: Any, takes: list[inspect.Parameter]) -> tuple[str, ...]:
    """Their names, the default first. An argument's own default is the kernel's."""
    if given is None:
        named = [p for p in takes if p.name == "dtype"]
        given = [
            *(p.default for p in named if p.default is not p.empty and p.default is not None),
            *["float64", "float32"] * bool(named),
        ]
    return tuple(dict.fromkeys(map(dtype_name, given if isinstance(given, list | tuple) else [given])))


def dtype_name(dtype: Any) -> str:
    import numpy as np

    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        raise DataError(f"dtype is {dtype!r}, which NumPy does not know. Pass 'float32' or 'float64'.") from None


def plain_sizes(sizes: Any) -> Any:
    """As data that can be read twice. One too many is kept of an endless supply, so that it is refused."""
    if isinstance(sizes, str | range | list) or not isinstance(sizes, Iterable):
        return sizes
    return tuple(itertools.islice(sizes, MOST_SIZES + 1)) if isinstance(sizes, Iterator) else tuple(sizes)


def _check_options(function: Function, options: Mapping[str, Any]) -> None:
    name = _name(function)
    if not callable(function):
        raise DataError(f"A kernel must be a function, not {repr(function)[:40]}. Options go by keyword: symbol=...")
    if inspect.isasyncgenfunction(function):
        raise DataError(
            f"Calling {name} only creates an asynchronous generator and does none of its work. Time a function that "
            f"runs it to its end: asyncio.run of a coroutine that has 'async for _ in {name}(n)'."
        )
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise DataError(
            f"Calling {name} only creates a generator or coroutine and does none of its work. "
            f"Time a function that runs it, such as lambda n: list({name}(n)) or lambda n: asyncio.run({name}(n))."
        )
    if unknown := options.keys() - KernelOptions.__annotations__.keys():
        raise DataError(f"The kernel {name} has the unknown option {min(unknown)!r}. See docs/kernels.md for them all.")
    for option in options.keys() & {"symbol", "implementation", "size_unit"}:
        if not (isinstance(text := options[option], str) and text) and (text is not None or option == "size_unit"):
            raise DataError(f"The kernel {name} has {option}={text!r}. Pass text.")
    for option in ("setup", "flops", "moved_bytes", "memory"):
        value = options.get(option)
        if value is not None and not callable(value):
            raise DataError(f"The kernel {name} has {option}={repr(value)[:40]}. Pass a function, as lambda n: ...")
    if options.get("timer", "device") not in ("device", "host", "self"):
        raise DataError(f"The kernel {name} has timer={options['timer']!r}. Choose 'device', 'host' or 'self'.")
    if not set((options.get("access") or "").split()) <= {"r", "w", "rw"}:
        raise DataError(f"The kernel {name} has access={options['access']!r}. Give r, w or rw for each array.")
