"""What a user asks of a calibration, checked as a whole, and which kind of calibration that is."""

import enum
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.definition import Sizes
from perfmodels.calibration.network import network_symbols
from perfmodels.calibration.plan import sources
from perfmodels.calibration.plan.job import Source
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.program import Program
from perfmodels.errors import DataError


class Mode(enum.Enum):
    """How a request is carried out."""

    ONE_MACHINE = enum.auto()  # by `run.runner.Runner`
    CLUSTER = enum.auto()  # by `cluster.api.calibrate_cluster`
    NETWORK = enum.auto()  # by `network.api.calibrate_network`
    RELAUNCH = enum.auto()  # by `cluster.launch.relaunch`, whose ranks each make the request again


@dataclass(frozen=True)
class Commands:
    """Programs to time in place of kernels. The fields are the options --command, --shell, --time-from and --unit."""

    lines: Sequence[str] = ()
    shell: bool = False
    time_from: str | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Request:
    """It has either `sources` of kernels, or `transfers`, which are the symbols of the network's suites."""

    mode: Mode
    sources: list[Source]
    transfers: list[str]
    options: Options
    ranks: int


def make_request(
    names: Sequence[str],
    commands: Commands,
    *,
    ranks: int | None = None,
    params: Mapping[str, Sizes] | None = None,
    clock: str = "wall",
    **settings: Any,
) -> Request:
    """Check all that can be checked without loading a kernel. Kernels run in workers where the system has them.

    Args:
        names: Kernels or suites, as `perfmodel-calibrate` takes them. With none and no commands, the default kernels.
        ranks: How many processes are to take part, if a launcher has to be started for them.
        settings: With `params` and `clock`, the fields of `Options`.

    Raises:
        DataError: The arguments do not go together.
        NotFoundError: There is no such kernel.
    """
    params = params or {}
    transfers = network_symbols(names)
    if transfers:
        found = []
    elif commands.lines:
        found = _programs(names, commands, tuple(params), cpu_clock=clock == "cpu")
    else:
        found = _kernels(names, commands)
    options = Options(params=params, clock=clock, workers=os.name == "posix", **settings)
    if (options.sizes or options.aim) and any("{size}" not in line for line in commands.lines):
        raise DataError("The command takes no size. Write {size} where it goes.")
    if options.symbol and not (names or commands.lines):
        raise DataError("--as needs a KERNEL to name.")
    return Request(_mode(bool(transfers), ranks), found, transfers, options, ranks or launch.ranks_started())


def _kernels(names: Sequence[str], commands: Commands) -> list[Source]:
    from perfmodels.calibration import kernels

    if commands.shell or commands.time_from or commands.unit:
        raise DataError("--shell, --time-from and --unit go with --command.")
    return [sources.find(name) for name in names or kernels.DEFAULT]


def _programs(names: Sequence[str], commands: Commands, params: tuple[str, ...], cpu_clock: bool) -> list[Source]:
    if names:
        raise DataError("Give either KERNELs or --command. Put the whole command in quotes.")
    return [
        Program(line, commands.shell, commands.time_from, commands.unit, params, cpu_clock) for line in commands.lines
    ]


def _mode(is_network: bool, ranks: int | None) -> Mode:
    started = launch.ranks_started()
    if ranks and started not in (1, ranks):
        raise DataError(f"The launcher has started {started} ranks already. Drop --ranks.")
    if ranks and ranks > started:
        return Mode.RELAUNCH
    if is_network:
        return Mode.NETWORK
    return Mode.CLUSTER if started > 1 else Mode.ONE_MACHINE
