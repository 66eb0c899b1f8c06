"""An OpenCL kernel of your own, beside its CPU version: perfmodel-calibrate examples/opencl_kernel.py --check"""

import functools

import numpy as np

from perfmodels.calibration import kernel

SOURCE = """
__kernel void square(__global const float* x, __global float* y, long n) {
    long i = get_global_id(0);
    if (i < n) y[i] = x[i] * x[i];
}
"""
GROUP = 256  # work-items. Left to itself, a driver picks groups of one for a prime size.


def vectors(n, xp):
    return xp.asarray(np.random.default_rng(0).random(n, dtype=np.float32)), xp.ones(n, dtype=np.float32)


square = functools.partial(
    kernel, symbol="square", setup=vectors, flops=lambda n: n, moved_bytes=lambda n: 8 * n, mutates=False, smallest=64
)


@square(devices="cpu")
def on_cpu(x, y):
    np.multiply(x, x, out=y)


@square(devices="opencl")
def on_opencl(x, y, xp):
    items = (x.size + GROUP - 1) // GROUP * GROUP
    xp.program(SOURCE).square(xp.queue, (items,), (GROUP,), x.data, y.data, np.int64(x.size))
