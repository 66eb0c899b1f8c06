"""The array libraries that return before their work is done: CuPy, PyTorch and JAX.

A kernel may use one under any architecture, even `cpu`. None of them is imported or started here.
"""

import sys
from collections.abc import Callable
from typing import Any

from perfmodels.calibration.definition.inputs import mutable_parts
from perfmodels.common.notes import Note

Wait = Callable[[], object]

USES_A_GPU = Note(
    "uses-gpu",
    "The kernel uses a GPU, so this is the host's wait for it and no CPU time.",
    "Declare @kernel(devices='cuda') or pass --arch cuda0 to get the device's time.",
    python_advice="Declare @kernel(devices='cuda') or pass arch='cuda0' to get the device's time.",
)


def waits() -> list[Wait]:
    """For each library that is in use, a function that waits for all that it has queued."""
    found: list[Wait] = []
    cupy = sys.modules.get("cupy")
    if cupy is not None and cupy.cuda.is_available() and cupy.get_default_memory_pool().total_bytes():
        found.append(lambda: cupy.cuda.Device().synchronize())
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        found.append(torch.cuda.synchronize)
    jax = sys.modules.get("jax")
    if jax is not None:
        found.append(lambda: jax.block_until_ready(jax.live_arrays()))  # a kernel may keep its result
    return found


def has_gpu_array(values: tuple[Any, ...]) -> bool:
    return any(hasattr(part, "__cuda_array_interface__") for part in mutable_parts(values))
