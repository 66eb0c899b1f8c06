"""A StarPU model file as it stands: its own order, and microseconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.notes import Note
from perfmodels.measurements.arch import CPU, Arch

VERSION = 45
MICROSECOND = 1e-6  # seconds
STATISTICS = ("mean", "dev", "sum", "sum2")
ROW = np.dtype(
    [("footprint", "u4"), ("size", "u8"), ("flops", "f8"), *((name, "f8") for name in STATISTICS), ("n", "u8")]
)
Rows = NDArray[Any]

# By type number in version 45. Before it, 4 was SCC.
KINDS = ("cpu", "cuda", "opencl", "mic", "fpga", "mpi_ms", "tcpip_ms", "hip", "sycl")


class StarpuDevice(NamedTuple):
    """A worker, or with several cores a combined one."""

    kind: str
    id: int
    cores: int


class Regression(NamedTuple):
    """The fit of alpha·size^beta, with the running sums that it is made from. The names are StarPU's."""

    sumlnx: float = 0.0
    sumlnx2: float = 0.0
    sumlny: float = 0.0
    sumlnxlny: float = 0.0
    alpha: float = math.nan
    beta: float = math.nan
    n: int = 0
    minx: int = 0
    maxx: int = 0

    @property
    def wide_enough(self) -> bool:
        """StarPU's condition for trusting either fit."""
        return self.minx < 9 * self.maxx // 10


@dataclass
class Block:
    """One implementation on one combination of devices."""

    rows: Rows = field(default_factory=lambda: np.empty(0, ROW))
    regression: Regression = field(default_factory=Regression)
    abc: tuple[float, ...] = (math.nan,) * 3
    coefficients: tuple[float, ...] = ()
    """Of a multiple regression: the intercept, then one for each of `terms`."""
    terms: tuple[str, ...] = ()
    shown: int | None = None
    """How many of the rows StarPU reads, where a count hides some from it."""

    @property
    def has_power(self) -> bool:
        return not math.isnan(self.regression.alpha + self.regression.beta)

    @property
    def has_offset_power(self) -> bool:
        return not math.isnan(sum(self.abc))

    @property
    def empty(self) -> bool:
        return not (len(self.rows) or self.regression.n or self.coefficients or self.has_power or self.has_offset_power)


@dataclass
class Comb:
    """A combination of devices that run a task together. Nearly always it is one device."""

    devices: tuple[StarpuDevice, ...]
    blocks: list[Block] = field(default_factory=list)
    hidden: bool = False
    """It comes after as many as the file announces, so StarPU never reads it."""

    @property
    def name(self) -> str:
        return "_".join(f"{device.kind}{device.id}" for device in self.devices)


@dataclass
class ModelFile:
    version: int | None
    combs: list[Comb] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)


def file_fault(path: Path, fault: str) -> Note:
    """A warning about something wrong with a file, given as a clause."""
    return Note("damaged-file", f"{path}: {fault}.", path=str(path))


def arch_names(combs: Sequence[Comb]) -> list[str]:
    """StarPU ignores a CPU's number unless it keeps a model for each core, and then there are several."""
    per_core = any(device.kind == CPU and device.id != 0 for comb in combs for device in comb.devices)

    def arch_of(device: StarpuDevice) -> Arch:
        if device.kind == CPU:
            return Arch.cpu(device.cores, device.id if per_core else None)
        return Arch.accelerator(device.kind, device.id, device.cores)

    return [Arch.together(map(arch_of, comb.devices)).name for comb in combs]
