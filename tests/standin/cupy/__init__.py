"""A stand-in for the parts of CuPy that perfmodels uses. It computes with NumPy and keeps time in `simulation`.

tests/test_real_cupy.py checks every public name and signature here against the real package.
"""

import ctypes as _ctypes
import types as _types

import numpy as _np
import simulation as _sim

from cupy import cuda

__version__ = "0+standin"


def _host(value):
    if isinstance(value, _np.ndarray) and value.ndim:
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value._array if isinstance(value, ndarray) else value


def _computed(result):
    _sim.launch(_sim.KERNEL + _sim.PER_BYTE * result.nbytes)
    return ndarray(_np.asarray(result))


def _binary(name):
    return lambda self, other: _computed(getattr(self._array, name)(_host(other)))


def _in_place(name):
    def operate(self, other):
        _computed(getattr(self._array, name)(_host(other))[...])
        return self

    return operate


class ndarray:
    __array_ufunc__ = None

    def __init__(self, _array):
        self._owned = 0
        self._state = state = _sim.state
        self._array = _array
        if _array.flags.owndata:
            if state.used + state.outside + _array.nbytes > state.memory:
                raise cuda.memory.OutOfMemoryError(_array.nbytes, state.used)
            self._owned = _array.nbytes
            state.allocations += 1
            state.used += self._owned
            state.pooled = max(state.pooled, state.used)
            for hook in state.memory_hooks:
                hook.malloc_postprocess(size=self._owned)

    def __del__(self):
        if self._owned:
            self._state.used -= self._owned

    shape = property(lambda self: self._array.shape)
    dtype = property(lambda self: self._array.dtype)
    nbytes = property(lambda self: self._array.nbytes)
    flags = property(lambda self: self._array.flags)
    T = property(lambda self: ndarray(self._array.T))
    data = property(lambda self: cuda.MemoryPointer(self._array))
    __cuda_array_interface__ = property(lambda self: {})

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __bool__(self):
        _sim.wait_for_stream()
        return bool(self._array)

    def __getitem__(self, key):
        return ndarray(self._array[key])

    def __setitem__(self, key, value):
        self._array[key] = _host(value)
        _computed(self._array[key])

    def dot(self, b, out=None):
        if _sim.state.captured is not None:
            raise NotImplementedError("calling cuBLAS API during stream capture is currently unsupported")
        return _computed(self._array.dot(_host(b), out=_host(out))[...])

    def sort(self, axis=-1):
        self._array.sort(axis)
        _computed(self._array[...])

    def fill(self, value):
        self[...] = value

    def astype(self, dtype):
        return _computed(self._array.astype(dtype))

    def all(self, axis=None):
        if self._array.size > 1 and not _sim.state.compiled_reductions:
            _sim.state.compiled_reductions = True
            _sim.state.now += _sim.REDUCTION_COMPILE
        return _computed(self._array.all(axis))

    def copy(self, order="C"):
        return _computed(self._array.copy(order))

    def set(self, arr, stream=None):
        if (arr.dtype, arr.shape) != (self.dtype, self.shape):
            raise ValueError("Shape or dtype mismatch.")
        self._array[...] = arr
        _sim.launch(10e-6 + arr.nbytes / 20e9)

    def get(self, stream=None, order="C", out=None, blocking=True):
        _sim.launch(10e-6 + self.nbytes / 20e9)
        _sim.wait_for_stream()
        if out is None:
            return self._array.copy()
        out[...] = self._array
        return out


for _name in ("add", "radd", "mul", "rmul", "truediv", "eq", "ne", "and", "or"):
    setattr(ndarray, f"__{_name}__", _binary(f"__{_name}__"))
for _name in ("iadd", "imul"):
    setattr(ndarray, f"__{_name}__", _in_place(f"__{_name}__"))


def empty(shape, dtype=float):
    return ndarray(_np.empty(shape, dtype))


def zeros(shape, dtype=float):
    return _computed(_np.zeros(shape, dtype))


def ones(shape, dtype=float):
    return _computed(_np.ones(shape, dtype))


def eye(N, M=None, k=0, dtype=float):
    return _computed(_np.eye(N, M, k, dtype))


def asarray(a, dtype=None):
    return a if isinstance(a, ndarray) else _computed(_np.array(a, dtype))


class _Generator:
    def __init__(self, _seed):
        self._generator = _np.random.default_rng(_seed)

    def random(self, size=None, dtype=_np.float64):
        return _computed(self._generator.random(size, dtype))


class _Pool:
    def used_bytes(self):
        return _sim.state.used

    def free_bytes(self):
        return _sim.state.pooled - _sim.state.used

    def total_bytes(self):
        return _sim.state.pooled

    def free_all_blocks(self):
        _sim.state.pooled = _sim.state.used


class _PlanCache:
    _size = 16

    def get_size(self):
        return _PlanCache._size

    def set_size(self, size):
        _PlanCache._size = size

    def clear(self):
        pass


random = _types.SimpleNamespace(
    default_rng=lambda seed=None: _Generator(seed),
    random=lambda size=None: _computed(_np.random.random(size)),
    Generator=_Generator,
)
linalg = _types.SimpleNamespace(cholesky=lambda a: _computed(_np.linalg.cholesky(_host(a))))
fft = _types.SimpleNamespace(
    fft=lambda a: _computed(_np.fft.fft(_host(a))),
    config=_types.SimpleNamespace(get_plan_cache=lambda: _PlanCache()),
)


def get_default_memory_pool():
    return _Pool()


def get_default_pinned_memory_pool():
    return _Pool()


def _stencil(grid, out):
    out[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4


# What the built-in kernels' source does. The source itself is run on OpenCL.
_COMPUTED = {
    "fill_random": lambda x: _np.copyto(x, _np.random.default_rng(0).random(x.shape), casting="unsafe"),
    "axpy": lambda x, y: _np.add(y, x / 2, out=y),
    "dot_parts": lambda x, y, parts: parts.fill(x.dot(y) / len(parts)),
    "add_parts": lambda parts, total: total.fill(parts.sum()),
    "stencil": _stencil,
}


class ElementwiseKernel:
    """Only the one that looks for a changed input."""

    def __init__(self, in_params, out_params, operation, name="kernel"):
        assert name == "note_difference"

    def __call__(self, a, b, differs):
        differs[...] = int(a._array.tobytes() != b._array.tobytes())


class RawKernel:
    def __init__(self, code, name, options=()):
        assert f'extern "C" __global__ void {name}(' in code or f"KERNEL {name}(" in code
        self._name = name

    def __call__(self, grid, block, args):
        assert all(isinstance(part, tuple) for part in (grid, block, args))
        if self._name == "spin":
            _sim.launch(int(args[0]) / 1e9)
        elif self._name == "hold_stream":
            self._hold(*args)
        else:
            arrays = [arg._array for arg in args if isinstance(arg, ndarray)]
            assert all(isinstance(arg, ndarray | _np.generic) for arg in args), "a Python number has no C type"
            if self._name in _COMPUTED:
                _COMPUTED[self._name](*arrays)
            _sim.launch(_sim.KERNEL + _sim.PER_BYTE * max((array.nbytes for array in arrays), default=0))

    def _hold(self, address, patience_ns):
        assert isinstance(address, _np.uint64), "an array would go by value"
        flags = (_ctypes.c_int32 * 2).from_address(int(address))

        def spin(start):
            deadline = start + int(patience_ns) / 1e9
            if flags[0] and _sim.state.now <= deadline:
                return max(start, _sim.state.now)
            flags[1] = 1
            _sim.state.hold_timeouts += 1
            return deadline

        _sim.enqueue(spin)
