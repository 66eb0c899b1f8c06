"""The plain data that describes a kernel and the points at which it is measured. It can cross to a worker process."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from perfmodels.common.units import MOST_SIZES, format_size
from perfmodels.errors import DataError
from perfmodels.measurements.arch import CPU

Function = Callable[..., Any]
Sizes = str | int | Iterable[int | float | str]
TimerKind = Literal["device", "host", "self"]
Params = tuple[tuple[str, float], ...]
"""The name and the value of each parameter, in a form that can be a dictionary's key."""
Choices = tuple[tuple[str, str], ...]
"""The same for parameters whose values are text."""

ALL_TOGETHER = "all-"
"""Before a kind in `Traits.devices`, it asks for one more series, on all the accelerators of that kind together."""


class Point(NamedTuple):
    """One size and set of parameters at which a kernel is measured."""

    size: int | None
    params: Params = ()

    @property
    def threads(self) -> int | None:
        """The parameter `threads`, which also sets the size of the thread pools."""
        return int(dict(self.params).get("threads", 0)) or None

    def is_within(self, other: "Point") -> bool:
        """Whether none of its values is larger than the other point's."""
        theirs = other.as_dict()
        return all(value <= theirs[name] for name, value in self.as_dict().items())

    def as_dict(self) -> dict[str, float]:
        if self.size is None:
            return dict(self.params)
        return {"size": self.size, **dict(self.params)}

    def __str__(self) -> str:
        values = [f"{name} {format_size(value)}" for name, value in self.as_dict().items()]
        return ", ".join(values) or "its only point"


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What planning needs to know of a kernel. Fields without a remark hold the option of `kernel` of that name."""

    symbol: str
    function_name: str
    description: str = ""
    """The first line of the function's docstring."""
    variant: Mapping[str, str] = field(default_factory=dict)
    """What tells it from other kernels of the same symbol: its implementation."""
    arguments: tuple[str, ...] = ()
    """The arguments that a size or a parameter can fill. Those without a default come first."""
    later_arguments: tuple[str, ...] = ()
    """Those of the function that follow its first input. A parameter can fill them without the setup taking it."""
    required: int = 0
    """How many of the `arguments` have no default."""
    devices: tuple[str, ...] = (CPU,)
    """The kinds of device on which it runs by default."""
    portable: bool = True
    """Whether --arch may also send it to a kind that is not among its `devices`."""
    on_request: tuple[str, ...] = ()
    """Further kinds to which --arch may send it, even if it is not `portable`."""
    has_result: bool = True
    """Whether a call computes something that --check can compare."""
    self_timed: bool = False
    """Whether it gives its own time, on a clock that a calibration cannot choose."""
    is_program: bool = False
    timed_by_events: bool = True
    """Whether an accelerator times it on its own clock."""
    fits_a_graph: bool = True
    """False for a built-in kernel that is known not to."""
    gets_size: bool = False
    """Whether it has no setup, so that the function itself is called with the size."""
    may_compile: bool = False
    """Whether its module has loaded a library that compiles."""
    threaded: bool = False
    dtypes: tuple[str, ...] = ()
    size_unit: str = "n"
    sizes: Sizes | None = None
    smallest: int = 1
    largest: int | None = None
    params: Mapping[str, Sizes] = field(default_factory=dict)


def has_loaded_a_compiler() -> bool:
    """Whether a library is loaded that may compile on a first call, and again at any new size."""
    return any(name in sys.modules for name in ("cupy", "pyopencl", "triton", "torch", "jax", "numba"))


def dtype_name(dtype: Any) -> str:
    """NumPy's name for a dtype in any form that it accepts, or for one of PyTorch's."""
    import numpy as np

    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype == "bfloat16":
        return dtype  # NumPy knows it only once another package is loaded
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        raise DataError(f"dtype is {dtype!r}, which NumPy does not know. Pass 'float32' or 'float64'.") from None


def plain_sizes(sizes: Any) -> Any:
    """Sizes in a form that can be read twice and pickled, which a generator cannot."""
    if isinstance(sizes, str | range | list) or not isinstance(sizes, Iterable):
        return sizes
    if isinstance(sizes, Iterator):
        # It may be endless. Keeping one more than is allowed makes planning refuse it.
        return tuple(itertools.islice(sizes, MOST_SIZES + 1))
    return tuple(sizes)
