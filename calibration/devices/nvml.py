"""What NVML knows of an NVIDIA GPU. Each function raises `Absent` where it cannot tell."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from perfmodels.calibration.devices.energy import Counter
from perfmodels.calibration.devices.sensors import Absent, Sensor

# A card at its power limit gives up a little speed under any heavy kernel, and that is its real speed.
_THROTTLED_BELOW = 0.75  # of its highest clock frequency
_SLOWDOWNS = 0x4 | 0x8 | 0x20  # the reasons for a low clock: the power cap, the hardware, and heat
_ENERGY_WINDOW = 0.3  # seconds; the counter moves every 20 to 100 ms


class MissingFunction(Absent):
    """NVML runs, but it or its Python bindings are too old or too new to have what was asked for."""


def is_throttled(uuid: str) -> bool:
    """Whether heat or power holds its clock far down. A clock that is idle, or was set low, does not count."""
    with _using_nvml() as nvml:
        card = _card(nvml, uuid)
        if not nvml.nvmlDeviceGetCurrentClocksEventReasons(card) & _SLOWDOWNS:
            return False
        highest = nvml.nvmlDeviceGetMaxClockInfo(card, nvml.NVML_CLOCK_SM)
        return bool(nvml.nvmlDeviceGetClockInfo(card, nvml.NVML_CLOCK_SM) < _THROTTLED_BELOW * highest)


def uuid_at(pci_address: str) -> str:
    with _using_nvml() as nvml:
        return str(nvml.nvmlDeviceGetUUID(nvml.nvmlDeviceGetHandleByPciBusId(pci_address)))


def driver_version() -> str:
    with _using_nvml() as nvml:
        return str(nvml.nvmlSystemGetDriverVersion())


def sensors(uuid: str) -> list[Sensor]:
    """A GPU is named by UUID, since NVML numbers them in another order than CUDA and ignores CUDA_VISIBLE_DEVICES."""
    return [
        Sensor("clock", "MHz", functools.partial(_megahertz, uuid)),
        Sensor("power", "W", functools.partial(_watts, uuid)),
    ]


def energy_counter(uuid: str) -> Counter:
    """The whole card's. It has 64 bits of millijoules, and so never wraps around."""

    def millijoules() -> int:
        with _using_nvml() as nvml:
            return int(nvml.nvmlDeviceGetTotalEnergyConsumption(_card(nvml, uuid)))

    try:
        last = millijoules()
    except Absent as reason:
        raise Absent(f"{reason}. A GPU's energy needs nvidia-ml-py, and a card from Volta on") from None

    def joules_since_last() -> float:
        nonlocal last
        before, last = last, millijoules()
        return max(last - before, 0) / 1000  # it starts again when the driver is loaded anew

    return Counter(joules_since_last, _ENERGY_WINDOW)


def _megahertz(uuid: str) -> float:
    with _using_nvml() as nvml:
        return float(nvml.nvmlDeviceGetClockInfo(_card(nvml, uuid), nvml.NVML_CLOCK_SM))


def _watts(uuid: str) -> float:
    with _using_nvml() as nvml:
        milliwatts = nvml.nvmlDeviceGetPowerUsage(_card(nvml, uuid))
    return float(milliwatts) / 1000


@functools.cache
def _card(nvml: Any, uuid: str) -> Any:
    return nvml.nvmlDeviceGetHandleByUUID(uuid)


@contextlib.contextmanager
def _using_nvml() -> Iterator[Any]:
    """Give the library, and turn its errors into `Absent`."""
    nvml = _start_nvml()
    if isinstance(nvml, str):
        raise Absent(nvml)
    try:
        yield nvml
    except AttributeError as error:
        raise MissingFunction(f"this version of nvidia-ml-py has no {error.name}") from None
    except nvml.NVMLError_FunctionNotFound:
        raise MissingFunction("the NVIDIA driver lacks a function of NVML, which a newer one has") from None
    except nvml.NVMLError as error:
        raise Absent(f"NVML: {error}") from None


@functools.cache
def _start_nvml() -> Any:
    """The library, or why it does not start. That is given and not raised, so that it is tried only once."""
    try:
        import pynvml
    except ImportError:
        return "nvidia-ml-py is not installed"
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return f"NVML does not start: {error}"
    return pynvml
