import types as _types

import simulation as _sim

from cupy.cuda import runtime


class _OutOfMemoryError(MemoryError):
    def __init__(self, size, total):
        super().__init__(f"Out of memory allocating {size:,} bytes (allocated so far: {total:,} bytes).")


memory = _types.SimpleNamespace(OutOfMemoryError=_OutOfMemoryError)
cublas = _types.SimpleNamespace(create=lambda: 1, destroy=lambda handle: None)


def is_available():
    return bool(_sim.state.gpus)


class Device:
    def __init__(self, device=None):
        self._index = _sim.state.current if device is None else device

    attributes = property(lambda self: {"L2CacheSize": 2**20})

    def __enter__(self):
        _sim.state.opened = True
        self._before, _sim.state.current = _sim.state.current, self._index
        return self

    def __exit__(self, *_):
        _sim.state.current = self._before

    def synchronize(self):
        with Device(self._index):
            _sim.wait_for_device()


class Event:
    def __init__(self, block=False, disable_timing=False, interprocess=False):
        self._device = _sim.state.current
        self._time = None

    ptr = property(lambda self: self)

    def record(self, stream=None):
        if self._device != _sim.state.current:
            raise runtime.CUDARuntimeError(400)
        self._time = None

        def reach(start):
            self._time = start + _sim.EVENT
            return self._time

        _sim.enqueue(reach)

    @property
    def done(self):
        _sim.unsafe_for_captures()
        return self._time is not None and self._time <= _sim.clock()

    def synchronize(self):
        _sim.unsafe_for_captures()
        with Device(self._device):
            _sim.wait_for_stream()


def get_elapsed_time(start_event, end_event):
    if start_event._time is None or end_event._time is None:
        raise runtime.CUDARuntimeError(600)
    return 1000 * (end_event._time - start_event._time)


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr = 0 if null else id(self)
        self.non_blocking = non_blocking

    def __enter__(self):
        _sim.state.streams.append(self)
        return self

    def __exit__(self, *_):
        _sim.state.streams.pop()

    def begin_capture(self, mode=None):
        if not self.ptr:
            raise RuntimeError("cannot capture on the default (legacy) stream")
        _sim.state.capturing, _sim.state.captured, _sim.state.capture_spoilt = self, [], False

    def end_capture(self):
        if _sim.state.capturing is not self:
            raise runtime.CUDARuntimeError(401)
        durations, _sim.state.captured, _sim.state.capturing = _sim.state.captured, None, None
        if _sim.state.capture_spoilt:
            raise runtime.CUDARuntimeError(901)
        return Graph(durations)

    def synchronize(self):
        _sim.wait_for_stream()


Stream.null = Stream(null=True)


class Graph:
    def __init__(self, _durations):
        self.graph = len(_sim.state.graph_nodes) + 1
        _sim.state.graph_nodes[self.graph] = len(_durations)
        self._seconds = sum(duration - (1 - _sim.GRAPH_NODE) * _sim.KERNEL for duration in _durations)

    def upload(self, stream=None):
        pass

    def launch(self, stream=None):
        _sim.launch(self._seconds)


def get_current_stream():
    return _sim.state.streams[-1]


class MemoryHook:
    def __enter__(self):
        _sim.state.memory_hooks.append(self)
        return self

    def __exit__(self, *_):
        _sim.state.memory_hooks.remove(self)


class PinnedMemory:
    def __init__(self, size):
        _sim.state.pinned.append(size)
        self._size = size


class PinnedMemoryPointer(bytearray):
    def __init__(self, mem, offset):
        super().__init__(mem._size - offset)


class MemoryPointer:
    def __init__(self, _array):
        self._array = _array

    ptr = property(lambda self: self._array.ctypes.data)

    def copy_from_device_async(self, src, size, stream=None):
        self._array[:size] = src._array[:size]
        _sim.launch(_sim.KERNEL + size * _sim.PER_BYTE)
