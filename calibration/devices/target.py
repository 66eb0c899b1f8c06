"""An architecture of this machine, with what is needed to open it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from perfmodels.measurements.arch import Arch

Facts = Mapping[str, Any]
"""What a series records of its device: a "name" and, where known, a "uuid", "memory_bytes" and so on."""


@dataclass(frozen=True)
class Target:
    """Where a job runs. It is plain data, so that it can cross to a worker process."""

    name: str
    """The architecture under which the series is stored."""
    device: Facts = field(default_factory=dict)
    threads: int = 1
    core: int | None = None
    """The core to which a CPU job is pinned."""
    index: int | None = None
    """An accelerator's number for this process. Under a launcher, `name` may give it another, that on the node."""

    @classmethod
    def of_accelerator(cls, kind: str, number: int, facts: Facts, *, index: int | None = None) -> Self:
        return cls(Arch.accelerator(kind, number).name, facts, index=number if index is None else index)

    @property
    def kind(self) -> str:
        """The kind of device, as the registry names it."""
        return Arch(self.name).parts[0].kind or self.name

    @property
    def is_cpu(self) -> bool:
        return self.index is None

    @property
    def is_group(self) -> bool:
        """Whether it stands for all the accelerators of one kind together."""
        return len(Arch(self.name).parts) > 1

    @property
    def local_name(self) -> str:
        """The architecture as this process numbers its devices."""
        if self.index is None or self.is_group:
            return self.name
        return Arch.accelerator(self.kind, self.index).name
