"""`Kernel`, which the `kernel` decorator makes."""

import functools
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from perfmodels.calibration.definition.arguments import Arguments, bind, call_at, parameters_of
from perfmodels.calibration.definition.traits import Function, Point, TimerKind, Traits
from perfmodels.errors import CalibrationError

_MOST_WRAPPERS = 20  # a mock has every attribute, so a chain of `__wrapped__` need not end


class Call(NamedTuple):
    """What is timed: `function(*args)`."""

    function: Function
    args: tuple[Any, ...]


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A function together with what is needed to time it. Make one with `kernel`, and pass it to `calibrate`.

    Calling it calls the function, so a decorated function or method stays usable in the rest of a program.

    Attributes:
        function: The function that is timed.
        traits: Its symbol, devices, sizes and the other options that planning needs.
        setup: Builds the inputs, untimed. This and the attributes below are the options of `kernel`.
        flops: Gives the floating-point operations of one call.
        moved_bytes: Gives the bytes that one call reads and writes.
        memory: Gives the bytes that a point needs.
        peak_memory: For a program: runs it once, and gives its seconds and the most bytes that it held.
        mutates: Whether a call changes its inputs; None to detect it.
        access: "r", "w" or "rw" for each array argument.
        timer: "device", "host" or "self".
        versions: What a built-in kernel runs in its place on some kinds of device.

    Example:
        >>> from perfmodels.calibration import kernel
        >>> total = kernel(sum, setup=lambda n: list(range(n)))
        >>> total([1, 2, 3]), total.traits.symbol
        (6, 'sum')
    """

    function: Function
    traits: Traits
    setup: Function | None = None
    flops: Function | None = None
    moved_bytes: Function | None = None
    memory: Function | None = None
    peak_memory: Function | None = None
    mutates: bool | None = None
    access: str | None = None
    timer: TimerKind = "device"
    versions: Mapping[str, "Kernel"] = field(default_factory=dict, compare=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """In a class, it binds to an instance as the method that it decorates would."""
        return self if instance is None else functools.partial(self.function, instance)

    @property
    def __wrapped__(self) -> Function:
        return self.function

    def prepare(self, point: Point, provided: Mapping[str, Any]) -> Call:
        """Run the setup, and give the call to time. `provided` has the values of `xp`, `dtype` and their like."""
        if self.setup is None:
            args, keywords = bind(self.function, point, provided)
        else:
            args, keywords = self._set_up(self.setup, point, provided)
        if keywords:
            return Call(functools.partial(self.function, **keywords), args)
        return Call(self.function, args)

    def _set_up(self, setup: Function, point: Point, provided: Mapping[str, Any]) -> Arguments:
        """The setup's results fill the first arguments, and the others are filled by name."""
        made = call_at(setup, point, provided)
        inputs = made if isinstance(made, tuple) else (made,)
        known = {**provided, **dict(point.params)}
        names = [parameter.name for parameter in parameters_of(self.function)]
        filled, others = names[: len(inputs)], names[len(inputs) :]
        for name in filled:
            if name in known and name in self.traits.later_arguments and name not in self.traits.arguments:
                raise CalibrationError(f"its setup fills the argument {name}, so the parameter would have no effect")
        return Arguments(inputs, {name: known[name] for name in others if name in known})


def declared(value: object) -> Kernel | None:
    """The kernel that a value is, or that a decorator or a partial has wrapped. The wrapper is then what is timed."""
    if type(value) is Kernel:
        return value
    inner = value
    for _ in range(_MOST_WRAPPERS):
        if type(inner) is Kernel:
            return replace(inner, function=cast(Function, value))
        may_wrap = inspect.isfunction(inner) or type(inner).__module__ == "functools"
        if not may_wrap:
            break
        inner = inner.func if isinstance(inner, functools.partial) else getattr(inner, "__wrapped__", None)
    return None
