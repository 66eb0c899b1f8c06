"""The asynchronous clock behind the CuPy stand-in.

Launching costs the host LAUNCH and only queues work. Nothing runs, and no event completes, until the host waits.
"""

import contextlib
import ctypes
import os
from dataclasses import dataclass, field
from types import SimpleNamespace

LAUNCH = 20e-6
KERNEL = 2e-6  # of device time for every operation, and PER_BYTE for each byte of its result
PER_BYTE = 1e-11
EVENT = 0.5e-6
FIRST_CALL = float(os.environ.get("STANDIN_FIRST_CALL", 0.3))
REDUCTION_COMPILE = 5.4  # of the host's time, at the first reduction of more than one element
GRAPH_NODE = 0.5  # a kernel's share of KERNEL when it is launched from a graph
IDLE_AFTER = 0.2  # seconds without work after which the clocks fall...
RAMP = 0.03  # ...and seconds that they then take to rise
GLOBAL, RELAXED = 0, 2  # modes of capturing
LEGACY = SimpleNamespace(ptr=0, non_blocking=False)


@dataclass
class Gpu:
    queue: list = field(default_factory=list)
    free_at: float = 0.0
    other_streams_until: float = 0.0
    flushes: int = 0
    warm: bool = False
    number: int = 0
    ramp_ends: float = 0.0


class State:
    def __init__(self):
        self.now = 0.0
        self.gpus = [Gpu(number=number) for number in range(int(os.environ.get("STANDIN_GPUS", "1")))]
        if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
            self.gpus = [self.gpus[int(number)] for number in visible.split(",")]
        self.current = 0
        self.memory = int(os.environ.get("STANDIN_MEMORY", 2**30))
        self.used = 0
        """The bytes of CuPy's arrays."""
        self.pooled = 0
        """Those that its pool has taken from the device, which it keeps when an array is freed."""
        self.outside = 0
        """Those that other libraries have taken."""
        self.memory_hooks = []
        self.pinned = []
        self.streams = [LEGACY]
        """The last is current. Only `launch_on_another_stream` runs beside the others."""
        self.capturing = None
        """The stream that is being captured."""
        self.graph_nodes = {}
        self.recorded_on = None
        self.broken = False
        self.hold_timeouts = 0
        self.opened = False
        self.compiled_reductions = False
        self.slowdown = 1.0
        self.idle_slowdown = 1.0
        self.launches = 0
        self.allocations = 0
        self.captured = None
        """The durations of the kernels in its graph."""
        self.capturing_elsewhere = False
        self.capture_spoilt = False
        self.capture_mode = GLOBAL
        self.profiled = None
        """The launches since the profiler was started."""


state = State()


def clock():
    return state.now


def gpu():
    return state.gpus[state.current]


def refuse(status):
    from cupy.cuda.runtime import CUDARuntimeError

    raise CUDARuntimeError(status)


def check_device():
    if state.broken:
        refuse(700)


def cuGraphGetNodes(graph, nodes, count):
    assert nodes is None
    count[0] = state.graph_nodes[graph.value]


def unsafe_for_captures():
    """A query or a wait, which spoils a capture on any stream unless this thread is in the relaxed mode."""
    state.capture_spoilt |= state.capturing_elsewhere and state.capture_mode != RELAXED


def cuThreadExchangeStreamCaptureMode(mode):
    assert isinstance(mode.contents, ctypes.c_int)
    mode[0], state.capture_mode = state.capture_mode, mode[0]


def enqueue(work):
    """`work` maps the time at which it starts on the device to that at which it ends."""
    check_device()
    state.now += LAUNCH
    gpu().queue.append((state.now, work))


def launch(seconds):
    """A kernel. Each further device is slower, so that a mix-up shows, and the first on each is slow to start."""
    device = gpu()
    state.launches += 1
    stream = state.streams[-1]
    if stream is state.capturing:
        state.now += LAUNCH
        state.captured.append(seconds)
        return
    if state.capturing and stream.ptr == 0 and not state.capturing.non_blocking:
        state.capture_spoilt = True
        refuse(906)
    if stream.non_blocking:
        launch_on_another_stream(seconds)
        return
    if not device.warm:
        state.now += FIRST_CALL  # the host compiles or loads it
    if not device.warm or (not device.queue and state.now > device.free_at + IDLE_AFTER):
        device.ramp_ends = state.now + RAMP
    device.warm = True
    duration = seconds * (1 + max(state.current, device.number)) * state.slowdown
    enqueue(lambda start: start + duration * (state.idle_slowdown if start < device.ramp_ends else 1))


def launch_on_legacy_stream(seconds):
    """As C code does that ignores the error."""
    state.streams.append(LEGACY)
    with contextlib.suppress(RuntimeError):
        launch(seconds)
    state.streams.pop()


def launch_on_another_stream(seconds):
    state.now += LAUNCH
    gpu().other_streams_until = max(gpu().other_streams_until, state.now) + seconds


def wait_for_stream():
    check_device()
    if state.capturing:
        state.capture_spoilt = True
        refuse(900)
    device = gpu()
    for queued, work in device.queue:
        device.free_at = work(max(queued, device.free_at))
    device.queue.clear()
    state.now = max(state.now, device.free_at) + 1e-6


def wait_for_device():
    wait_for_stream()
    state.now = max(state.now, gpu().other_streams_until)
