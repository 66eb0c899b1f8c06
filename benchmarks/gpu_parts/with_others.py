"""A kernel each in Triton, JAX and Numba."""

import functools
import os

import numpy as np

from gpu_parts import REHEARSAL, failure_of, in_a_loop, kinds, measure, ratio, sized
from perfmodels import History
from perfmodels.calibration import kernel
from report import Report


def has_no_memory(report: Report, history: History) -> None:
    says_why = "memory-not-measured" in kinds(history["cuda0"])
    report.check("    it has no figure for memory, and a line says why", says_why and not history.other_metrics)


def triton(report: Report) -> None:
    import torch

    from gpu_parts import triton_kernels
    from gpu_parts.with_torch import DEVICE, beside_peers, memory_of

    def vectors(n: int) -> tuple:
        return tuple(torch.rand(n, device=DEVICE) for _ in range(2))

    size = sized(2**29, 1024)
    history = measure(kernel(triton_kernels.add, setup=vectors), [size])
    ratio(report, "Triton's sum: its memory / its three arrays", memory_of(history), 3 * 4 * size, 0.05)
    report.check("    it does not use TF32", history["cuda0"].extra["tf32"] == [])
    beside_peers(report, "its time", history["cuda0"].times[0], functools.partial(triton_kernels.add, *vectors(size)))
    product = measure(kernel(triton_kernels.square, setup=vectors), [1024], budget=0.05)["cuda0"]
    report.check("a product in Triton uses TF32", product.extra["tf32"] == ["Triton"])


def jax(report: Report) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # as in a worker
    import jax

    function = jax.jit(lambda x: jax.numpy.sin(x) * x)
    work = kernel(function, setup=lambda n: jax.numpy.ones(n, "float32"), symbol="jax")
    history = measure(work, sized(None, [8, 16]))
    series = history["cuda0"]
    x = jax.numpy.ones(int(series.sizes[-1]), "float32")
    report.figure("JAX: sizes", len(series.sizes), least=8)
    looped = in_a_loop(lambda: function(x).block_until_ready(), lambda: None)
    ratio(report, f"    at {len(x):,} / a loop", series.times[-1], looped, 0.05)
    has_no_memory(report, history)


def numba(report: Report) -> None:
    from numba import cuda

    from gpu_parts.numba_kernels import double

    size = sized(2**28, 4)
    work = kernel(double, setup=lambda n: cuda.to_device(np.ones(n)))
    history = measure(work, [2, size])
    x = cuda.to_device(np.ones(size))
    ratio(report, "Numba / a loop", history["cuda0"].times[-1], in_a_loop(lambda: double(x), cuda.synchronize), 0.05)
    has_no_memory(report, history)
    report.check(
        "    --graph refuses it", "cannot be captured" in failure_of(work, [2**20 if not REHEARSAL else 4], graph=True)
    )
