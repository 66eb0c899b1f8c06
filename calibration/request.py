"""What a user asks of a calibration, checked as a whole, and which kind of calibration that is."""

import dataclasses
import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.definition import Sizes
from perfmodels.calibration.network import network_symbols
from perfmodels.calibration.plan import sources
from perfmodels.calibration.plan.commands import Commands
from perfmodels.calibration.plan.input_file import InputFile
from perfmodels.calibration.plan.job import KernelSource
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.program import CommandSource
from perfmodels.calibration.suites.cases import suite_at
from perfmodels.errors import DataError


class Mode(enum.Enum):
    """How a request is carried out."""

    ONE_MACHINE = enum.auto()  # by `run.runner.Runner`
    CLUSTER = enum.auto()  # by `cluster.api.calibrate_cluster`
    NETWORK = enum.auto()  # by `network.api.calibrate_network`
    RELAUNCH = enum.auto()  # by `cluster.launch.relaunch`, whose ranks each make the request again


@dataclass(frozen=True)
class Request:
    """It has either `sources` of kernels, or `transfers`, which are the symbols of the network's suites."""

    mode: Mode
    sources: list[KernelSource]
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
    in_tree: bool = False,
    input: str | None = None,
    cut: str = "lines",
    **settings: Any,
) -> Request:
    """Check all that can be checked without loading a kernel. Kernels run in workers.

    Args:
        names: Kernels or suites, as `perfmodel-calibrate` takes them. With none and no commands, the default kernels.
        ranks: How many processes are to take part, if a launcher has to be started for them.
        in_tree: Whether it will run in copies of the repository, where it may also be a pytest or asv suite.
        input: A file, on growing parts of which the kernels are timed. Without sizes, the aim is all of it.
        cut: Whether its size counts "lines" or "bytes".
        settings: With `params` and `clock`, the fields of `Options`.

    Raises:
        DataError: The arguments do not go together.
        NotFoundError: There is no such kernel.
    """
    params = params or {}
    transfers = network_symbols(names)
    if names and commands.lines and not transfers:
        raise DataError("Give either KERNELs or --command. Put the whole command in quotes.")
    found: list[KernelSource] = []
    if not transfers:
        found += commands.programs(tuple(params), clock == "cpu", in_tree) or _kernels(names, in_tree)
    lines = [f"{line}{commands.setup}" for line in commands.lines]
    if input is not None:
        if not (names or lines) or any("{input}" not in line for line in lines):
            raise DataError("--input needs a function of a path, or a --command with {input} where the path goes.")
        file = settings["input"] = InputFile.open(Path(input).expanduser(), cut)
        found = [dataclasses.replace(one, input=file) if isinstance(one, CommandSource) else one for one in found]
        if not (settings.get("sizes") or settings.get("aim") or settings.get("at_most")):
            settings["aim"] = file.size
    elif (settings.get("sizes") or settings.get("aim")) and any("{size}" not in line for line in lines):
        raise DataError("The command takes no size. Write {size} where it goes.")
    options = Options(params=params, clock=clock, workers=True, **settings)
    if options.symbol and not (names or commands.lines):
        raise DataError("--as needs a KERNEL to name.")
    return Request(_mode(bool(transfers), ranks), found, transfers, options, ranks or launch.ranks_started())


def _kernels(names: Sequence[str], may_be_suites: bool) -> list[KernelSource]:
    from perfmodels.calibration import kernels

    return [(may_be_suites and suite_at(name)) or sources.find(name) for name in names or kernels.DEFAULT]


def _mode(is_network: bool, ranks: int | None) -> Mode:
    started = launch.ranks_started()
    if ranks and started not in (1, ranks):
        raise DataError(f"The launcher has started {started} ranks already. Drop --ranks.")
    if ranks and ranks > started:
        return Mode.RELAUNCH
    if is_network:
        return Mode.NETWORK
    return Mode.CLUSTER if started > 1 else Mode.ONE_MACHINE
