import types as _types

import cupy as _cupy


def benchmark(func, args=(), kwargs=None, n_repeat=10000, *, name=None, n_warmup=10, max_duration=None):
    start, stop = _cupy.cuda.Event(), _cupy.cuda.Event()
    start.record()
    func(*args)
    stop.record()
    stop.synchronize()
    return _types.SimpleNamespace(gpu_times=[[_cupy.cuda.get_elapsed_time(start, stop) / 1000]])
