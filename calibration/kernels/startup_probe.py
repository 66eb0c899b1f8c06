"""A script that times start-up steps in its own fresh process, and prints their seconds as JSON.

Its arguments are one of:

    blas [LIBRARY_PATH]
    context|init|shutdown CUDA_NUMBER...
    opencl context|build PLATFORM_INDEX DEVICE_INDEX
"""

import ctypes
import json
import os
import sys
import tempfile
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


def opencl(last_step: str, platform: int, device: int) -> dict[str, float]:
    import numpy as np
    import pyopencl as cl

    start = perf_counter()
    context = cl.Context([cl.get_platforms()[platform].get_devices()[device]])
    queue = cl.CommandQueue(context)
    times = {"context": perf_counter() - start}
    if last_step == "context":
        return times
    word = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, np.uint32().itemsize)
    never_built_before = f"__kernel void store(__global uint* word) {{ *word = {int.from_bytes(os.urandom(4))}u; }}"
    start = perf_counter()
    cl.Program(context, never_built_before).build().store(queue, (1,), None, word).wait()
    times["build"] = perf_counter() - start
    return times


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    if step == "blas":
        json.dump(blas(arguments), sys.stdout)
    elif step == "opencl":
        with tempfile.TemporaryDirectory() as folder:
            os.environ["POCL_CACHE_DIR"] = folder  # or each sample would leave a kernel in the user's cache
            json.dump(opencl(arguments[0], *map(int, arguments[1:])), sys.stdout)
    else:
        json.dump(cuda(step, [int(number) for number in arguments]), sys.stdout)
