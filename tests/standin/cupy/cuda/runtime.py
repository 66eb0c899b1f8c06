import os as _os

import simulation as _sim

_NAMES = {
    900: "cudaErrorStreamCaptureUnsupported",
    901: "cudaErrorStreamCaptureInvalidated",
    906: "cudaErrorStreamCaptureImplicit",
}


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(_NAMES.get(status, f"CUDA error {status}"))
        self.status = status


def getDeviceCount():
    if not _sim.state.gpus:
        raise CUDARuntimeError(100)
    return len(_sim.state.gpus)


def getDeviceProperties(device):
    uuid = bytes([device + 1 + int(_os.environ.get("STANDIN_FIRST_GPU", 0))] * 16)
    uuid = bytes.fromhex(_os.environ.get("STANDIN_UUID", uuid.hex()))
    return {
        "name": b"Stand-in GPU",
        "uuid": (uuid + b"runs on").partition(b"\0")[0],  # as a C string
        "totalGlobalMem": _sim.state.memory,
        "l2CacheSize": 2**20,
        "major": 9,
        "minor": 0,
    }


def deviceGetPCIBusId(device):
    return f"0000:{device:02X}:00.0"


def profilerStart():
    _sim.state.profiled = _sim.state.launches


def profilerStop():
    _sim.state.profiled = _sim.state.launches - _sim.state.profiled


def driverGetVersion():
    return 13000


def getDevice():
    return _sim.state.current


def setDevice(device):
    if device >= len(_sim.state.gpus):
        raise CUDARuntimeError(101)
    _sim.state.current = device


def free(ptr):
    pass


def memGetInfo():
    return _sim.state.memory - _sim.state.pooled - _sim.state.outside, _sim.state.memory


def streamIsCapturing(stream):
    return _sim.state.capturing is not None and _sim.state.capturing.ptr == stream


def eventRecord(event, stream):
    _sim.state.recorded_on = stream
    event.record()


def memsetAsync(ptr, value, size, stream):
    _sim.gpu().flushes += 1
    _sim.launch(100e-6)
