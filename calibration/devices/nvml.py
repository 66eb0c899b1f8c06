"""The clock frequency and power of an NVIDIA GPU, through NVML."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from perfmodels.calibration.devices.sensors import Absent, Sensor


def sensors(uuid: str) -> list[Sensor]:
    """A GPU is named by UUID, since NVML numbers them in another order than CUDA and ignores CUDA_VISIBLE_DEVICES."""
    return [
        Sensor("clock", "MHz", functools.partial(_megahertz, uuid)),
        Sensor("power", "W", functools.partial(_watts, uuid)),
    ]


def _megahertz(uuid: str) -> float:
    with _using_nvml() as nvml:
        return float(nvml.nvmlDeviceGetClockInfo(nvml.nvmlDeviceGetHandleByUUID(uuid), nvml.NVML_CLOCK_SM))


def _watts(uuid: str) -> float:
    with _using_nvml() as nvml:
        milliwatts = nvml.nvmlDeviceGetPowerUsage(nvml.nvmlDeviceGetHandleByUUID(uuid))
    return float(milliwatts) / 1000


@contextlib.contextmanager
def _using_nvml() -> Iterator[Any]:
    """Give the library, and turn its errors into `Absent`."""
    nvml = _start_nvml()
    try:
        yield nvml
    except nvml.NVMLError as error:
        raise Absent(f"NVML: {error}") from None


@functools.cache
def _start_nvml() -> Any:
    try:
        import pynvml
    except ImportError:
        raise Absent("nvidia-ml-py is not installed") from None
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        raise Absent(f"NVML does not start: {error}") from None
    return pynvml
