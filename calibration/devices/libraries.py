"""The array libraries that return before their work is done: CuPy, PyTorch (and with it Triton), JAX and PyOpenCL.

A kernel may use one under any architecture, even `cpu`. None of them is imported or started here.
"""

import contextlib
import re
import sys
from collections.abc import Callable
from typing import Any

from perfmodels.calibration.definition.inputs import gpu_library_of, is_jax_on_gpu, mutable_parts
from perfmodels.calibration.devices.opencl_objects import all_queues
from perfmodels.common.notes import Note

Wait = Callable[[], object]

USES_A_GPU = Note(
    "uses-gpu",
    "The kernel uses a GPU, so this is the host's wait for it and no CPU time.",
    "Declare @kernel(devices='cuda') or pass --arch cuda0 (or opencl) to get the device's time.",
    python_advice="Declare @kernel(devices='cuda') or pass arch='cuda0' (or opencl) to get the device's time.",
)

# Only CuPy's allocator raises Python's MemoryError. These are the words of the others, in a class's name or a message.
_OUT_OF_MEMORY = re.compile(
    "OutOfMemoryError|RESOURCE_EXHAUSTED|cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY|_ALLOC_FAILED"
    "|can't allocate memory|MEM_OBJECT_ALLOCATION_FAILURE|OUT_OF_HOST_MEMORY|INVALID_BUFFER_SIZE"
)


def torch_on_cuda() -> Any:
    """PyTorch, if it is loaded and has started CUDA, and otherwise None."""
    torch = sys.modules.get("torch")
    return torch if torch is not None and torch.cuda.is_initialized() else None


def _cupy_in_use() -> Any:
    cupy = sys.modules.get("cupy")
    is_used = cupy is not None and cupy.cuda.is_available() and cupy.get_default_memory_pool().total_bytes()
    return cupy if is_used else None


def jax_arrays_on_gpu() -> list[Any]:
    jax = sys.modules.get("jax")
    return list(filter(is_jax_on_gpu, jax.live_arrays())) if jax else []


def gpu_waits() -> list[Wait]:
    """For each library that is using a GPU, a function that waits for all that it has queued."""
    found: list[Wait] = [queue.finish for queue in all_queues()]
    if cupy := _cupy_in_use():
        found.append(lambda: cupy.cuda.Device().synchronize())
    if torch := torch_on_cuda():
        found.append(torch.cuda.synchronize)
    return found


def waits() -> list[Wait]:
    """The same with JAX, which returns early on the CPU too."""
    found = gpu_waits()
    jax = sys.modules.get("jax")
    if jax is not None:
        found.append(lambda: jax.block_until_ready(jax.live_arrays()))  # a kernel may keep its result
    return found


def has_gpu_array(values: tuple[Any, ...]) -> bool:
    return any(map(gpu_library_of, mutable_parts(values)))


def gpu_allocations() -> int:
    """A count that rises whenever PyTorch makes a tensor on the GPU, CuPy's pool grows or OpenCL gets a queue."""
    torch, cupy = torch_on_cuda(), _cupy_in_use()
    of_torch = torch.cuda.memory_stats().get("allocation.all.allocated", 0) if torch else 0
    of_cupy = cupy.get_default_memory_pool().total_bytes() if cupy else 0
    return int(of_torch + of_cupy + len(all_queues()))


def gpu_memory() -> tuple[int, int] | None:
    """The free and the total bytes of the CUDA device that is in use, as its driver sees them."""
    if cupy := _cupy_in_use():
        return tuple(cupy.cuda.runtime.memGetInfo())
    torch = torch_on_cuda()
    return tuple(torch.cuda.mem_get_info()) if torch and torch.cuda.is_available() else None


def compiling_for_every_size() -> contextlib.AbstractContextManager[Any] | None:
    """Lifts the limit of `torch.compile`, which after eight shapes or models runs the rest without compiling."""
    config = sys.modules.get("torch._dynamo.config")
    return config and config.patch(cache_size_limit=sys.maxsize, accumulated_cache_size_limit=sys.maxsize)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"))


def pooled_gpu_bytes() -> int:
    """The bytes that the libraries have taken from the GPU and are not using."""
    cupy = _cupy_in_use()
    pooled = int(cupy.get_default_memory_pool().free_bytes()) if cupy else 0
    if torch := torch_on_cuda():
        pooled += torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    # Through its arrays, since asking for JAX's devices would start them.
    for device in {device for array in jax_arrays_on_gpu() for device in array.sharding.device_set}:
        usage = device.memory_stats() or {}
        pooled += max(usage.get("pool_bytes", 0) - usage.get("bytes_in_use", 0), 0)
    return pooled


def release_gpu_memory() -> None:
    """Empty PyTorch's pool. JAX never gives memory back."""
    if torch := torch_on_cuda():
        torch.cuda.empty_cache()
