"""In other processes the simulation is CUDA's driver too, and in a worker that has opened it, the host's clock."""

import ctypes
import os
import sys
import time

import simulation

real_clock, real_sleep, real_library = time.perf_counter, time.sleep, ctypes.CDLL


def sleep(seconds):
    if simulation.state.opened:
        simulation.state.now += seconds
    else:
        real_sleep(seconds)


class Library(real_library):
    def __new__(cls, name, *args, **options):
        return simulation if name == "libcuda.so.1" else super().__new__(cls)


ctypes.CDLL = Library
is_worker = any(argument.endswith("worker_main") for argument in sys.orig_argv)
if is_worker and not os.environ.get("STANDIN_REAL_CLOCK"):  # which a kernel that works on the CPU needs
    time.perf_counter = lambda: simulation.clock() if simulation.state.opened else real_clock()
    time.sleep = sleep
