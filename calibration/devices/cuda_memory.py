"""The bytes that are in use on a CUDA device, as the allocators of CuPy and PyTorch count them."""

import contextlib
from collections.abc import Iterator
from typing import Any

from perfmodels.calibration.devices import libraries
from perfmodels.calibration.devices.gauges import UnknownMemory

# Beside the allocators, the driver takes a few pages of 2 MiB for the code that it loads.
_FOR_CODE = 16 << 20  # bytes
_TOLERATED = 0.02  # of the figure

_ELSEWHERE = "it allocates outside CuPy and PyTorch, as JAX and Numba do, and only those two tell their peak"


class CudaGauge:
    """The sum of the two libraries' peaks, which is exact unless one call has temporaries in both."""

    def __init__(self, cupy: Any) -> None:
        self._runtime = cupy.cuda.runtime
        self._pool = cupy.get_default_memory_pool()
        self._jax_arrays_before = set(map(id, libraries.jax_arrays_on_gpu()))
        self._cupy_peak = 0
        self._outside_at_restart = 0

    def after_allocation(self) -> None:
        self._cupy_peak = max(self._cupy_peak, self._pool.used_bytes())

    def restart(self) -> int:
        self._cupy_peak = self._pool.used_bytes()
        self._outside_at_restart = self._outside()
        torch = libraries.torch_on_cuda()
        if torch:
            torch.cuda.reset_peak_memory_stats()
        return self._peak_of_both()

    def peak(self) -> int:
        peak = self._peak_of_both()
        # A library that frees its blocks late shows itself by a fall as well as by a rise.
        moved_outside = abs(self._outside() - self._outside_at_restart)
        has_new_jax_arrays = not self._jax_arrays_before.issuperset(map(id, libraries.jax_arrays_on_gpu()))
        if has_new_jax_arrays or moved_outside > _FOR_CODE + _TOLERATED * peak:
            raise UnknownMemory(_ELSEWHERE)
        return peak

    def _peak_of_both(self) -> int:
        torch = libraries.torch_on_cuda()
        return int(self._cupy_peak + (torch.cuda.max_memory_allocated() if torch else 0))

    def _outside(self) -> int:
        """What the device holds beside the two libraries' pools."""
        free, total = self._runtime.memGetInfo()
        torch = libraries.torch_on_cuda()
        return int(total - free - self._pool.total_bytes() - (torch.cuda.memory_reserved() if torch else 0))


@contextlib.contextmanager
def cuda_gauge(cupy: Any) -> Iterator[CudaGauge]:
    """CuPy keeps no peak, so its pool is read after each allocation for as long as the gauge is open."""
    gauge = CudaGauge(cupy)

    class Hook(cupy.cuda.MemoryHook):  # type: ignore[misc]
        name = "perfmodels"

        def malloc_postprocess(self, **_allocation: Any) -> None:
            gauge.after_allocation()

    with Hook():
        yield gauge
