"""In a worker that has opened a stand-in GPU, the host's clock is the simulation's too."""

import sys
import time

if any(argument.endswith("worker_main") for argument in sys.orig_argv):
    import simulation

    real_clock = time.perf_counter
    time.perf_counter = lambda: simulation.clock() if simulation.state.opened else real_clock()
