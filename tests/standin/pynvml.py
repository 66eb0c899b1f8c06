"""A stand-in for NVML, of a card that always draws 100 W. Its counter moves every 20 ms of the host's clock."""

import math
import time

NVML_CLOCK_SM = 1
_WATTS, _PERIOD = 100, 0.02


class NVMLError(Exception):
    pass


class NVMLError_FunctionNotFound(NVMLError):
    pass


def nvmlInit():
    pass


def nvmlSystemGetDriverVersion():
    return "580.65"


def nvmlDeviceGetHandleByUUID(uuid):
    return uuid


def nvmlDeviceGetCurrentClocksEventReasons(handle):
    return 0


def nvmlDeviceGetClockInfo(handle, type):
    return 2000


def nvmlDeviceGetMaxClockInfo(handle, type):
    return 2000


def nvmlDeviceGetPowerUsage(handle):
    return 1000 * _WATTS


def nvmlDeviceGetTotalEnergyConsumption(handle):
    return round(1000 * _WATTS * _PERIOD * math.floor(time.perf_counter() / _PERIOD))
