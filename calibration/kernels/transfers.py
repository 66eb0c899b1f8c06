"""Copies, with the size in bytes. Those to and from the host are timed on its clock, up to their completion."""

import functools
from typing import Any

import numpy as np

from perfmodels.calibration.definition import kernel
from perfmodels.calibration.devices import machine
from perfmodels.calibration.kernels.buffers import filled_bytes
from perfmodels.calibration.kernels.on_device import Array, Launch, is_opencl
from perfmodels.calibration.kernels.versions import with_versions
from perfmodels.common.units import format_bytes

_MOST_PINNED = 0.5  # of the host's free memory, since the system can neither swap it out nor take it back

# The decorator `kernel`, with the options that all copies share, and those that copies between host and GPU add.
_copy = functools.partial(
    kernel, size_unit="bytes", smallest=64, mutates=False, moved_bytes=lambda n: n, memory=lambda n: 2 * n, access="r w"
)
_over_the_bus = functools.partial(_copy, devices="cuda", timer="host", memory=lambda n: n)


def _check_host_memory(n: int, share: float) -> None:
    """The kernel's `memory` is the device's, so the host's has to be checked here."""
    free = machine.free_memory()
    if n > share * free:
        raise MemoryError(f"it needs {format_bytes(n)} on the host, and may take {format_bytes(int(share * free))}")


def _pageable(n: int) -> Array:
    _check_host_memory(n, machine.USABLE_MEMORY)
    return filled_bytes(np, n)


def _pinned(n: int, xp: Any) -> Array:
    """n bytes of host memory that cannot be paged out, which a GPU reads and writes directly."""
    _check_host_memory(n, _MOST_PINNED)
    if not is_opencl(xp):
        # Not from CuPy's pool, which rounds up to a power of two and keeps the block.
        return np.frombuffer(xp.cuda.PinnedMemoryPointer(xp.cuda.PinnedMemory(n), 0), np.uint8, n)
    import pyopencl as cl

    # OpenCL's drivers pin a buffer that they allocate on the host themselves.
    buffer = cl.Buffer(xp.context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, n)
    array, _ = cl.enqueue_map_buffer(xp.queue, buffer, cl.map_flags.READ | cl.map_flags.WRITE, 0, (n,), np.uint8)
    array.fill(0)
    return array


def _opencl_copy(xp: Any, source: Array, target: Array) -> Launch:
    import pyopencl as cl

    to, from_ = (array if isinstance(array, np.ndarray) else array.data for array in (target, source))

    def launch() -> None:
        cl.enqueue_copy(xp.queue, to, from_)

    return launch


_also_on_opencl = with_versions(opencl=_opencl_copy)


@_also_on_opencl
@_over_the_bus(symbol="h2d", implementation="pageable", setup=lambda n, xp: (_pageable(n), filled_bytes(xp, n)))
def h2d(host: Array, device: Array) -> None:
    """Copy n bytes from the host to the device, from pageable and from pinned memory."""
    device.set(host)  # cupy.asarray would also allocate, and stage through a buffer


@_also_on_opencl
@_over_the_bus(symbol="d2h", implementation="pageable", setup=lambda n, xp: (filled_bytes(xp, n), _pageable(n)))
def d2h(device: Array, host: Array) -> None:
    """Copy n bytes from the device to the host, into pageable and into pinned memory."""
    device.get(out=host)


_pinned_copy = functools.partial(_over_the_bus, implementation="pinned")
h2d_pinned = _also_on_opencl(_pinned_copy(h2d.function, setup=lambda n, xp: (_pinned(n, xp), filled_bytes(xp, n))))
d2h_pinned = _also_on_opencl(_pinned_copy(d2h.function, setup=lambda n, xp: (filled_bytes(xp, n), _pinned(n, xp))))


@_also_on_opencl
@_copy(devices="cuda", setup=lambda n, xp: (filled_bytes(xp, n), filled_bytes(xp, n)))
def d2d(source: Array, target: Array) -> None:
    """Copy n bytes within a device."""
    target.data.copy_from_device_async(source.data, source.nbytes)


@_copy(devices="cpu", setup=lambda n: (filled_bytes(np, n), filled_bytes(np, n)))
def memcpy(source: Array, target: Array) -> None:
    """Copy n bytes within the host's memory."""
    target[:] = source
