"""Finding the parts of a kernel's inputs that a call could change, however deeply they are nested."""

import array
import collections
import ctypes
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from types import BuiltinMethodType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from perfmodels.calibration.definition import pytorch

_IMMUTABLE = frozenset({int, float, complex, bool, str, bytes, type(None), range, np.float64, np.float32, np.int64})


def is_array(value: object) -> bool:
    """Whether it is an array of NumPy, CuPy, PyTorch, JAX or PyOpenCL."""
    kind = type(value)
    return (hasattr(kind, "shape") and hasattr(kind, "nbytes") and hasattr(kind, "dtype")) or is_opencl_array(value)


def is_opencl_array(value: object) -> bool:
    return hasattr(type(value), "with_queue")


def gpu_library_of(part: Any) -> str | None:
    """For one of the `mutable_parts` that is an array on a GPU, the module that made it."""
    if isinstance(part, OpaqueView):
        part = part.value
    if is_opencl_array(part):
        return "pyopencl"
    if not is_array(part):
        return None
    if is_torch_tensor(part):
        return "torch" if part.is_cuda else None
    if is_jax_array(part):
        return "jax" if is_jax_on_gpu(part) else None
    return "cupy" if _has_cuda_interface(part) else None


def is_jax_on_gpu(array: Any) -> bool:
    return any(device.platform == "gpu" for device in array.sharding.device_set)


def _has_cuda_interface(value: object) -> bool:
    # By its type, since reading it raises for a tensor that needs gradients.
    return hasattr(type(value), "__cuda_array_interface__")


def numpy_copy(array: Any) -> Any:
    """A copy, on the host, of any kind of array."""
    if is_torch_tensor(array):
        tensor = array.detach().cpu().to_dense()
        if str(tensor.dtype) == "torch.bfloat16":  # which PyTorch does not hand to NumPy
            return tensor.float().numpy().astype(numpy_dtype("bfloat16"))
        array = tensor
    elif is_opencl_array(array) and array.ndim and array.flags.c_contiguous:
        return array.view(np.uint8).get().view(array.dtype)  # as bytes, since Python's buffers do not know bfloat16
    elif hasattr(array, "get"):  # how an accelerator's array, such as CuPy's, is fetched
        return array.get()
    return np.asarray(array).copy()


def numpy_dtype(name: str) -> np.dtype[Any]:
    """The dtype of that name. NumPy knows bfloat16 only through the package that CuPy and JAX use for it."""
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes

    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def is_torch_tensor(value: object) -> bool:
    return hasattr(value, "detach")


def is_jax_array(value: object) -> bool:
    return hasattr(value, "block_until_ready")


class AttributesView:
    """An object's `__dict__`. Unlike a dictionary's keys, attributes that a call adds may be only a cache."""

    def __init__(self, attributes: dict[str, Any]) -> None:
        self.attributes = attributes

    def copy(self) -> dict[str, Any]:
        return dict(self.attributes)

    def update(self, saved: dict[str, Any]) -> None:
        self.attributes.clear()
        self.attributes.update(saved)


class SlotsView:
    """An object's slots, with as much of a dict's interface as a snapshot needs."""

    def __init__(self, owner: object, names: list[str]) -> None:
        self.owner = owner
        self.names = names

    def copy(self) -> dict[str, Any]:
        return {name: getattr(self.owner, name) for name in self.names if hasattr(self.owner, name)}

    def update(self, saved: dict[str, Any]) -> None:
        for name, value in saved.items():
            object.__setattr__(self.owner, name, value)


class OpaqueView:
    """An input that cannot be copied, as a queue or a sparse tensor. `read` gives a number that shows a change."""

    def __init__(self, value: Any, read: Callable[[Any], int | None]) -> None:
        self.value = value
        self._read = read

    def copy(self) -> int | None:
        return self._read(self.value)


class Unbuilt:
    """Stands for a lazy module of PyTorch, which has nothing to copy until the first call has built its weights."""


def _length_of(queue: Any) -> int | None:
    try:
        return int(queue.qsize())
    except NotImplementedError:  # multiprocessing's, on macOS
        return None


def mutable_parts(values: Iterable[Any]) -> Iterator[Any]:
    """Every array, mutable container and iterator that can be reached from `values`, the outermost first."""
    seen: set[int] = set()
    to_search = collections.deque([values])
    while to_search:
        group = to_search.popleft()
        if set(map(type, group)) <= _IMMUTABLE:
            continue  # this skips a list of a million numbers without a loop in Python
        for value in group:
            if type(value) not in _IMMUTABLE and id(value) not in seen:
                seen.add(id(value))
                parts = _parts_of(value)
                yield from parts.own
                to_search.append(parts.nested)


class _Parts(NamedTuple):
    own: Iterable[Any] = ()
    """What can change in a value itself."""
    nested: Iterable[Any] = ()
    """The values inside it, which are searched in turn."""


def _parts_of(value: Any) -> _Parts:
    if "torch" in sys.modules and (parts := _parts_in_pytorch(value)):
        return parts
    if is_array(value):
        holds_objects = isinstance(value, np.ndarray) and value.dtype == object
        return _Parts([value], value.ravel().tolist() if holds_objects else ())
    if hasattr(type(value), "qsize"):
        return _Parts([OpaqueView(value, _length_of)])
    if isinstance(value, ctypes.Array | memoryview):
        return _Parts([np.ctypeslib.as_array(value)])
    if isinstance(value, bytearray | set | array.array | Iterator):
        return _Parts([value])
    if isinstance(value, dict):
        return _Parts([value], value.values())
    if isinstance(value, list | collections.deque):
        return _Parts([value], value)
    if isinstance(value, tuple):
        return _Parts(nested=value)
    return _parts_of_object(value)


def _parts_in_pytorch(value: Any) -> _Parts | None:
    if pytorch.is_lazy(value):
        return _Parts([Unbuilt()])
    if pytorch.is_opaque_tensor(value):
        return _Parts([OpaqueView(value, pytorch.version_of)])
    trained = pytorch.trained_by(value)
    return None if trained is None else _Parts(nested=trained)


def _parts_of_object(value: Any) -> _Parts:
    if _has_cuda_interface(value) and "cupy" in sys.modules:  # as Numba's and PyCUDA's arrays
        return _Parts([sys.modules["cupy"].asarray(value)])
    if isinstance(value, MethodType | BuiltinMethodType):
        return _Parts(nested=[value.__self__])
    if isinstance(value, functools.partial):
        return _Parts(nested=[value.func, *value.args, *value.keywords.values()])
    # The insides of a lock, a pool, a logger or a compiled kernel are no input, and must not be wound back.
    kind: type = type(value)
    package = kind.__module__.partition(".")[0]
    is_machinery = package in sys.stdlib_module_names or package == "pyopencl"
    if isinstance(value, type | ModuleType) or (is_machinery and not isinstance(value, SimpleNamespace)):
        return _Parts()
    views: list[AttributesView | SlotsView] = []
    if isinstance(getattr(value, "__dict__", None), dict):
        views.append(AttributesView(vars(value)))
    if slot_names := _slot_names(kind):
        views.append(SlotsView(value, slot_names))
    return _Parts(views, [inner for view in views for inner in view.copy().values()])


@functools.lru_cache(maxsize=256)
def _slot_names(kind: type) -> list[str]:
    names = []
    for base in kind.__mro__:
        if "__slots__" in vars(base):
            names += [name for name, member in vars(base).items() if isinstance(member, MemberDescriptorType)]
    return names
