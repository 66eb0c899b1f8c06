"""The `kernel` decorator, and the checks of its options."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any, TypedDict, Unpack, get_args, overload

from perfmodels.calibration.definition.arguments import fillable, has_default, name_of, parameters_of
from perfmodels.calibration.definition.kernel_type import Kernel
from perfmodels.calibration.definition.traits import (
    ALL_TOGETHER,
    Function,
    Sizes,
    TimerKind,
    Traits,
    dtype_name,
    plain_sizes,
)
from perfmodels.common.units import parse_size
from perfmodels.errors import DataError
from perfmodels.measurements.arch import CPU

_USUAL_DTYPES = ("float64", "float32", "float16", "bfloat16")


class KernelOptions(TypedDict, total=False):
    """The keyword arguments of `kernel`, which describes them."""

    setup: Function | None
    symbol: str | None
    implementation: str | None
    devices: str | Sequence[str] | None
    threaded: bool
    sizes: Sizes | None
    smallest: int | str
    largest: int | str | None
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
    """Declare a function as a kernel, as `@kernel`, `@kernel(...)` or `kernel(function, ...)`.

    The arguments of `setup`, `flops`, `moved_bytes` and `memory` are filled by name where they are called `xp` (the
    device's arrays), `dtype`, `itemsize` (bytes) or `arch`, or like a parameter. Of the others, the first without a
    default gets the size. A function without a setup gets its own arguments in the same way, and is timed whole.

    Args:
        function: The function to time.
        setup: Builds the inputs, untimed. A tuple that it returns is spread over the function's arguments. If it
            takes `xp`, the kernel also runs on every CUDA device.
        symbol: The name to store the timings under. The default is the function's.
        implementation: Which of the symbol's implementations this is.
        devices: The only kinds of device that it runs on: "cpu", "cuda", "opencl", or several.
        threaded: Whether it uses a BLAS or OpenMP thread pool, and so also runs on all cores by default.
        sizes: Its default sizes, as a list or as text like "1k..1M". Without them the calibration chooses.
        smallest: The size at which that choice starts.
        largest: The size at which it ends, if there is no input beyond that.
        size_unit: What the size counts. The default is "n".
        params: Further axes with their default values, as `{"m": "64..1024"}`.
        dtypes: The dtypes that it takes, the default first.
        flops: Gives the floating-point operations of one call, for GFLOP/s.
        moved_bytes: Gives the bytes that one call reads and writes, for GB/s.
        memory: Gives the bytes that a size needs, so that one too large is refused before its setup.
        mutates: None detects changed inputs and puts them back. True runs the setup before every call. False repeats
            calls on the same inputs.
        access: "r", "w" or "rw" for each array argument, as "r r w", for the bytes that would be copied in and out.
        timer: On a GPU, "device" uses events and "host" the host's clock. With "self" the function returns its own
            time in seconds.

    Returns:
        A `Kernel`, which can still be called like the function. Without `function`, a decorator that makes one.

    Raises:
        DataError: An option is unknown or invalid, or calling the function only creates a generator or coroutine.

    Example:
        >>> @kernel(setup=lambda n: list(range(n, 0, -1)), sizes="1k..8k")
        ... def sort(items):
        ...     items.sort()
        >>> sort.traits.symbol, sort.traits.devices
        ('sort', ('cpu',))
    """
    if function is None:
        return functools.partial(_define, options=options)
    return _define(function, options)


def _define(function: Function, options: Mapping[str, Any]) -> Kernel:
    _check_function(function)
    _check_options(name_of(function), options)
    kept_by_kernel = {key: value for key, value in options.items() if key in Kernel.__annotations__}
    return Kernel(function=function, traits=_traits(function, options), **kept_by_kernel)


def _traits(function: Function, options: Mapping[str, Any]) -> Traits:
    name = name_of(function)
    setup = options.get("setup")
    parameters = parameters_of(setup or function)
    free = fillable(parameters)
    self_timed = options.get("timer") == "self"
    devices = _named_devices(name, options.get("devices"))
    implementation = options.get("implementation")
    return Traits(
        symbol=options.get("symbol") or name,
        function_name=name,
        description=(inspect.getdoc(function) or "").partition("\n")[0],
        variant={"implementation": implementation} if implementation else {},
        arguments=tuple(parameter.name for parameter in free),
        later_arguments=tuple(one.name for one in fillable(parameters_of(function)[1:])) if setup else (),
        required=sum(not has_default(parameter) for parameter in free),
        devices=devices or _default_devices(parameters),
        portable=not devices,
        has_result=not self_timed,
        self_timed=self_timed,
        timed_by_events=options.get("timer", "device") == "device",
        gets_size=setup is None and bool(free) and not self_timed,
        threaded=options.get("threaded", False),
        dtypes=_dtypes(options.get("dtypes"), [*parameters, *parameters_of(function)]),
        size_unit=options.get("size_unit", "n"),
        sizes=plain_sizes(options.get("sizes")),
        smallest=parse_size(str(options.get("smallest", 1))),
        largest=None if options.get("largest") is None else parse_size(str(options["largest"])),
        params={key: plain_sizes(values) for key, values in (options.get("params") or {}).items()},
    )


def _named_devices(name: str, given: str | Sequence[str] | None) -> tuple[str, ...]:
    """The option `devices`, checked against the kinds that exist."""
    devices = (given,) if isinstance(given, str) else tuple(given or ())
    if set(devices) <= {CPU}:
        return devices
    # The registry loads NumPy, which a plain function's file can do without.
    from perfmodels.calibration.devices.registry import ACCELERATORS

    known = {CPU, *ACCELERATORS, *(ALL_TOGETHER + kind for kind in ACCELERATORS)}
    if not set(devices) <= known:
        *others, last = map(repr, [CPU, *ACCELERATORS])
        raise DataError(f"The kernel {name} has devices={given!r}. Choose from {', '.join(others)} and {last}.")
    return devices


def _default_devices(parameters: list[Parameter]) -> tuple[str, ...]:
    """A kernel that takes `xp` runs wherever there is a module like NumPy to give it."""
    if not any(parameter.name == "xp" for parameter in parameters):
        return (CPU,)
    from perfmodels.calibration.devices.registry import ACCELERATORS

    return (CPU, *(kind for kind, accelerator in ACCELERATORS.items() if accelerator.has_numpy_interface))


def _dtypes(given: Any, parameters: list[Parameter]) -> tuple[str, ...]:
    """The names of the dtypes that a kernel takes, the default first."""
    if given is None:
        given = _implied_dtypes(parameters)
    elif not isinstance(given, list | tuple):
        given = [given]
    return tuple(dict.fromkeys(map(dtype_name, given)))


def _implied_dtypes(parameters: list[Parameter]) -> list[Any]:
    """A kernel with an argument `dtype` takes the usual dtypes, after that argument's own default."""
    named = [parameter for parameter in parameters if parameter.name == "dtype"]
    if not named:
        return []
    defaults = [parameter.default for parameter in named if has_default(parameter) and parameter.default is not None]
    return [*defaults, *_USUAL_DTYPES]


def _check_function(function: Function) -> None:
    if not callable(function):
        raise DataError(f"A kernel must be a function, not {repr(function)[:40]}. Options go by keyword: symbol=...")
    name = name_of(function)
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


def _check_options(name: str, options: Mapping[str, Any]) -> None:
    unknown = options.keys() - KernelOptions.__annotations__.keys()
    if unknown:
        raise DataError(f"The kernel {name} has the unknown option {min(unknown)!r}. See docs/kernels.md for them all.")
    for option in ("symbol", "implementation"):
        if options.get(option) is not None:
            _check_text(name, option, options[option])
    _check_text(name, "size_unit", options.get("size_unit", "n"))
    for option in ("setup", "flops", "moved_bytes", "memory"):
        value = options.get(option)
        if value is not None and not callable(value):
            raise DataError(f"The kernel {name} has {option}={repr(value)[:40]}. Pass a function, as lambda n: ...")
    if options.get("timer", "device") not in get_args(TimerKind):
        raise DataError(f"The kernel {name} has timer={options['timer']!r}. Choose 'device', 'host' or 'self'.")
    if not set((options.get("access") or "").split()) <= {"r", "w", "rw"}:
        raise DataError(f"The kernel {name} has access={options['access']!r}. Give r, w or rw for each array.")


def _check_text(name: str, option: str, value: object) -> None:
    if not (isinstance(value, str) and value):
        raise DataError(f"The kernel {name} has {option}={value!r}. Pass text.")
