"""The asynchronous clock behind the CuPy stand-in.

Launching costs the host LAUNCH and only queues work. Nothing runs, and no event completes, until the host waits.
"""

import os
from dataclasses import dataclass, field

LAUNCH = 20e-6
KERNEL = 2e-6  # of device time for every operation, and PER_BYTE for each byte of its result
PER_BYTE = 1e-11
EVENT = 0.5e-6
FIRST_CALL = 0.3


@dataclass
class Gpu:
    queue: list = field(default_factory=list)
    free_at: float = 0.0
    other_streams_until: float = 0.0
    flushes: int = 0
    warm: bool = False


class State:
    def __init__(self):
        self.now = 0.0
        self.gpus = [Gpu() for _ in range(int(os.environ.get("STANDIN_GPUS", "1")))]
        self.current = 0
        self.memory = int(os.environ.get("STANDIN_MEMORY", 2**30))
        self.used = 0
        self.broken = False
        self.hold_timeouts = 0


state = State()


def clock():
    return state.now


def gpu():
    return state.gpus[state.current]


def enqueue(work):
    """`work` maps the time at which it starts on the device to that at which it ends."""
    if state.broken:
        from cupy.cuda.runtime import CUDARuntimeError

        raise CUDARuntimeError(700)
    state.now += LAUNCH
    gpu().queue.append((state.now, work))


def launch(seconds):
    """A kernel. Each further device is slower, so that a mix-up shows, and the first on each is slow to start."""
    duration = seconds * (1 + state.current) + (0 if gpu().warm else FIRST_CALL)
    gpu().warm = True
    enqueue(lambda start: start + duration)


def launch_on_another_stream(seconds):
    state.now += LAUNCH
    gpu().other_streams_until = max(gpu().other_streams_until, state.now) + seconds


def wait_for_stream():
    device = gpu()
    for queued, work in device.queue:
        device.free_at = work(max(queued, device.free_at))
    device.queue.clear()
    state.now = max(state.now, device.free_at) + 1e-6


def wait_for_device():
    wait_for_stream()
    state.now = max(state.now, gpu().other_streams_until)
