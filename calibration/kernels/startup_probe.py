"""A script that times start-up steps in its own fresh process, and prints their seconds as JSON.

Its arguments are `blas [LIBRARY_PATH]`, or `STEP GPU_NUMBER...` with `context`, `init` or `shutdown` as the step.
"""

import ctypes
import json
import sys
from time import perf_counter


def blas(paths: list[str]) -> dict[str, float]:
    """Loading the BLAS library and its first product, without the import of NumPy between the two."""
    start = perf_counter()
    for path in paths:
        ctypes.CDLL(path)
    loading = perf_counter() - start
    import numpy as np

    matrix = np.ones((128, 128))  # large enough to pass the shortcut for small matrices, and so to need its buffers
    start = perf_counter()
    matrix.dot(matrix)
    return {"blas": loading + perf_counter() - start}


def cuda(last_step: str, devices: list[int]) -> dict[str, float]:
    """Each step on all the devices in turn. cuBLAS is loaded only if a step after the context is asked for."""
    import cupy

    runtime = cupy.cuda.runtime
    start = perf_counter()
    for device in devices:
        runtime.setDevice(device)
        runtime.free(0)  # does nothing, but needs a context
    times = {"context": perf_counter() - start}
    if last_step == "context":
        return times
    start = perf_counter()
    from cupy.cuda import cublas

    handles = []
    for device in devices:
        runtime.setDevice(device)
        handles.append(cublas.create())
    times["init"] = perf_counter() - start
    start = perf_counter()
    for device, handle in zip(devices, handles, strict=True):
        runtime.setDevice(device)
        cublas.destroy(handle)
    times["shutdown"] = perf_counter() - start
    return times


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    if step == "blas":
        json.dump(blas(arguments), sys.stdout)
    else:
        json.dump(cuda(step, [int(number) for number in arguments]), sys.stdout)
