"""An OpenCL kernel that does nothing but multiply and add, to find a device's peak flops."""

from typing import Any

import numpy as np

from perfmodels.calibration.definition import kernel
from perfmodels.calibration.kernels.on_device import Array

_GROUP = 64  # work-items
_CHAINS = 8  # enough independent results to keep two pipelines of depth four full
_STEPS = 512
_VECTOR_BYTES = 64  # a CPU's widest registers

_SOURCE = """
__kernel void multiply_adds(__global VECTOR* values) {
    VECTOR start = values[get_global_id(0)], sum = 0;
    VECTOR chains[CHAINS];
    #pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) chains[chain] = start + (VECTOR)(chain);
    for (int step = 0; step < STEPS; step++) {
        #pragma unroll
        for (int chain = 0; chain < CHAINS; chain++) chains[chain] = chains[chain] * start + start;
    }
    #pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) sum += chains[chain];
    values[get_global_id(0)] = sum / (VECTOR)(2 * CHAINS);  // from a half, each chain tends to 1; so this stays a half
}
"""


def _setup(n: int, xp: Any, dtype: Any, itemsize: int) -> tuple[Any, Array]:
    lanes = _VECTOR_BYTES // itemsize
    vector = f"{'double' if dtype == np.float64 else 'float'}{lanes}"
    source = f"#define VECTOR {vector}\n#define CHAINS {_CHAINS}\n#define STEPS {_STEPS}\n{_SOURCE}"
    return xp.program(source).multiply_adds, xp.asarray(np.full((n, lanes), 0.5, dtype))


@kernel(
    setup=_setup,
    flops=lambda n, itemsize: 2 * _CHAINS * _STEPS * n * _VECTOR_BYTES // itemsize,
    devices="opencl",
    mutates=False,
)
def multiply_adds(compiled: Any, values: Array) -> None:
    """n work-items, a multiple of 64, each with eight chains of multiply-adds."""
    compiled(values.queue, values.shape[:1], (_GROUP,), values.data)
