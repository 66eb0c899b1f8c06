"""The array libraries that return before their work is done: CuPy, PyTorch (and with it Triton), JAX and PyOpenCL.

A kernel may use one under any architecture, even `cpu`. None of them is imported or started here.
"""

import os
import re
import sys
from collections.abc import Callable
from typing import Any

from perfmodels.calibration.definition.inputs import is_opencl_array, mutable_parts
from perfmodels.calibration.devices.opencl_queues import all_queues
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


def waits() -> list[Wait]:
    """For each library that is in use, a function that waits for all that it has queued."""
    found: list[Wait] = [queue.finish for queue in all_queues()]
    cupy = sys.modules.get("cupy")
    if cupy is not None and cupy.cuda.is_available() and cupy.get_default_memory_pool().total_bytes():
        found.append(lambda: cupy.cuda.Device().synchronize())
    if torch := torch_on_cuda():
        found.append(torch.cuda.synchronize)
    jax = sys.modules.get("jax")
    if jax is not None:
        found.append(lambda: jax.block_until_ready(jax.live_arrays()))  # a kernel may keep its result
    return found


def has_gpu_array(values: tuple[Any, ...]) -> bool:
    return any(hasattr(part, "__cuda_array_interface__") or is_opencl_array(part) for part in mutable_parts(values))


def may_compile() -> bool:
    """Whether a library is loaded that compiles on a first call, and perhaps again at any new size."""
    return any(name in sys.modules for name in ("cupy", "pyopencl", "triton", "torch._dynamo", "jax", "numba"))


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"))


def pooled_gpu_bytes() -> int:
    """The bytes that PyTorch and JAX have taken from the GPU and are not using."""
    pooled = 0
    if torch := torch_on_cuda():
        pooled += torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    jax = sys.modules.get("jax")
    if jax is not None:
        # Through its arrays, since asking for its devices would start them.
        for device in {device for array in jax.live_arrays() for device in array.devices()}:
            usage = device.memory_stats() or {}
            pooled += max(usage.get("pool_bytes", 0) - usage.get("bytes_in_use", 0), 0)
    return pooled


def release_gpu_memory() -> None:
    """Empty PyTorch's pool. JAX never gives memory back."""
    if torch := torch_on_cuda():
        torch.cuda.empty_cache()


def allowing_tf32() -> list[str]:
    """The loaded libraries whose settings let a float32 matrix product round its inputs to TensorFloat-32."""
    if os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":
        return []
    allowing = []
    if os.environ.get("CUPY_TF32", "0") not in ("", "0"):
        allowing.append("CuPy")
    torch = sys.modules.get("torch")
    if torch is not None and _torch_allows_tf32(torch.backends.cuda.matmul):
        allowing.append("PyTorch")
    jax = sys.modules.get("jax")
    if jax is not None and jax.config.jax_default_matmul_precision not in ("highest", "float32"):
        allowing.append("JAX")
    if "triton" in sys.modules and os.environ.get("TRITON_F32_DEFAULT") != "ieee":
        allowing.append("Triton")
    return allowing


def _torch_allows_tf32(matmul: Any) -> bool:
    # From version 2.9, reading the older setting raises once a program has used the newer one.
    if hasattr(matmul, "fp32_precision"):
        return bool(matmul.fp32_precision == "tf32")
    return bool(matmul.allow_tf32)
