"""The options that name programs to time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.calibration.plan.program import CommandSource


@dataclass(frozen=True)
class Commands:
    """Programs to time in place of kernels: --command, --shell, --time-from, --unit and --setup."""

    lines: Sequence[str] = ()
    shell: bool = False
    time_from: str | None = None
    unit: str | None = None
    setup: str | None = None

    def programs(
        self, params: tuple[str, ...], cpu_clock: bool = False, in_tree: bool = False
    ) -> list["CommandSource"]:
        if not self.lines and (self.shell or self.time_from or self.unit or self.setup):
            raise DataError("--shell, --time-from, --unit and --setup go with --command.")
        if not self.lines:
            return []
        from perfmodels.calibration.plan.program import CommandSource  # a comparison of stored timings does without it

        settings = self.shell, self.time_from, self.unit, params, cpu_clock, self.setup, in_tree
        return [CommandSource(line, *settings) for line in self.lines]
