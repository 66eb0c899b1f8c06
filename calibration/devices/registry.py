"""The kinds of device. A new one is a file with a subclass of `Accelerator`, and a line in `_REGISTRY`."""

import contextlib
from collections.abc import Sequence

from perfmodels.calibration.devices import cpu, cuda, opencl
from perfmodels.calibration.devices.base import Accelerator, Device
from perfmodels.calibration.devices.target import Target
from perfmodels.errors import CalibrationError
from perfmodels.measurements.arch import Arch

_REGISTRY: list[type[Accelerator]] = [
    cuda.Cuda,
    opencl.OpenCL,
]

ACCELERATORS = {accelerator.kind: accelerator for accelerator in _REGISTRY}
KINDS: dict[str, type[Device]] = {cpu.Cpu.kind: cpu.Cpu, **ACCELERATORS}


def kind_of(target: Target) -> type[Device]:
    return KINDS[target.kind]


def find_accelerators(archs: Sequence[str] = ()) -> list[Target]:
    """The accelerators that this process sees, of every kind or only of the kinds that `archs` name."""
    named = {part.kind for name in archs for part in Arch.parse(name).parts}
    found = []
    for kind, accelerator in ACCELERATORS.items():
        if not archs or kind in named:
            with contextlib.suppress(CalibrationError):
                found += accelerator.targets()
    return found
