"""A CUDA kernel of your own, beside its CPU version: perfmodel-calibrate examples/raw_kernel.py --check"""

import functools

import numpy as np

from perfmodels.calibration import kernel

SOURCE = r"""
extern "C" __global__ void square(const float* x, float* y, long long n) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i];
}
"""


@functools.cache
def compiled():
    import cupy  # here, so that the CPU version runs where there is no CuPy

    return cupy.RawKernel(SOURCE, "square")


def vectors(n, xp):
    return xp.random.default_rng(0).random(n, dtype=np.float32), xp.ones(n, dtype=np.float32)


square = functools.partial(kernel, symbol="square", setup=vectors, moved_bytes=lambda n: 8 * n, mutates=False)


@square(devices="cpu")
def on_cpu(x, y):
    np.multiply(x, x, out=y)


@square(devices="cuda")
def on_gpu(x, y):
    n = x.shape[0]
    compiled()(((n + 255) // 256,), (256,), (x, y, np.int64(n)))
