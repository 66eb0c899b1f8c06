"""Copies, with the size in bytes. Those to and from the host are timed on its clock, up to their completion."""

import functools

import numpy as np

from perfmodels.calibration.definition import kernel
from perfmodels.calibration.kernels.buffers import Array, filled_bytes

# The decorator `kernel`, with the options that all copies share, and those that copies between host and GPU add.
_copy = functools.partial(
    kernel, size_unit="bytes", smallest=64, mutates=False, moved_bytes=lambda n: n, memory=lambda n: 2 * n, access="r w"
)
_over_the_bus = functools.partial(_copy, devices="cuda", timer="host")


def _pinned(n: int) -> Array:
    """n bytes of host memory that cannot be paged out, which a GPU reads and writes directly."""
    import cupyx

    return cupyx.zeros_pinned(n, dtype=np.uint8)


@_over_the_bus(symbol="h2d", implementation="pageable", setup=lambda n, xp: (filled_bytes(np, n), filled_bytes(xp, n)))
def h2d(host: Array, device: Array) -> None:
    """Copy n bytes from the host to the device, from pageable and from pinned memory."""
    device.set(host)  # cupy.asarray would also allocate, and stage through a buffer


@_over_the_bus(symbol="d2h", implementation="pageable", setup=lambda n, xp: (filled_bytes(xp, n), filled_bytes(np, n)))
def d2h(device: Array, host: Array) -> None:
    """Copy n bytes from the device to the host, into pageable and into pinned memory."""
    device.get(out=host)


h2d_pinned = _over_the_bus(h2d.function, implementation="pinned", setup=lambda n, xp: (_pinned(n), filled_bytes(xp, n)))
d2h_pinned = _over_the_bus(d2h.function, implementation="pinned", setup=lambda n, xp: (filled_bytes(xp, n), _pinned(n)))


@_copy(devices="cuda", setup=lambda n, xp: (filled_bytes(xp, n), filled_bytes(xp, n)))
def d2d(source: Array, target: Array) -> None:
    """Copy n bytes within a device."""
    target.data.copy_from_device_async(source.data, source.nbytes)


@_copy(devices="cpu", setup=lambda n: (filled_bytes(np, n), filled_bytes(np, n)))
def memcpy(source: Array, target: Array) -> None:
    """Copy n bytes within the host's memory."""
    target[:] = source
