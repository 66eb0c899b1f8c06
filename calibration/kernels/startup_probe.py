"""A script that times start-up steps in its own fresh process, and prints their seconds as JSON."""

import ctypes
import json
import sys
from time import perf_counter


def blas(paths: list[str]) -> dict[str, float]:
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
    json.dump(blas(arguments) if step == "blas" else cuda(step, [int(index) for index in arguments]), sys.stdout)
