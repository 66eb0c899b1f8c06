"""Calibrating the network, from starting MPI to the stored series."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.network import ONE_SIDED
from perfmodels.calibration.network.links import Link, links_of, missing_links
from perfmodels.calibration.network.schedule import follow
from perfmodels.calibration.network.task import LinkTask, NetworkOutput
from perfmodels.calibration.network.transfers import TransferBuffers
from perfmodels.calibration.network.world import World
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.values import read_sizes
from perfmodels.calibration.sampling.output import Output
from perfmodels.calibration.sampling.pipeline import OnProgress, carry_out
from perfmodels.calibration.sampling.resuming import Campaign, campaigns_in, host_digests
from perfmodels.errors import CalibrationError, DataError
from perfmodels.measurements.history import History
from perfmodels.store.folder import Store

DEFAULT_SIZES = [2**power for power in range(3, 22)]
_LARGEST_SIZE = 2**30  # MPI counts in 32 bits
_DEFAULT_TIMEOUT = 60.0  # seconds


class NetworkResult(NamedTuple):
    """The series that were measured, and the files that hold them."""

    histories: list[History]
    saved: list[Path]


def message_sizes(options: Options) -> list[int]:
    """The sizes to time, in bytes and in ascending order."""
    sizes = DEFAULT_SIZES if options.sizes is None else sorted(set(read_sizes(options.sizes, "sizes")))
    if sizes[-1] > _LARGEST_SIZE:
        raise DataError("A message is at most 1 GiB. Choose smaller --sizes.")
    return sizes


def calibrate_network(
    symbols: Sequence[str],
    options: Options,
    store: Store,
    host: str,
    *,
    on_fatal: Callable[[str], None],
    progress: OnProgress | None = None,
) -> NetworkResult | None:
    """Time transfers between the ranks of this launch. Every rank must call it, and only rank 0 gets a result.

    Args:
        symbols: As `network_symbols` gives them.
        on_fatal: Is told why all ranks are about to be ended. That is how an error in any one of them is handled.
    """
    sizes = message_sizes(options)
    world = _join_ranks(host, options.timeout or _DEFAULT_TIMEOUT)
    with world.guarded(on_fatal):
        if world.rank == 0:
            store.check_writable()
        # Rank 0's, in case the ranks were given different ones.
        symbols, sizes = world.share((symbols, sizes))
        transfers = TransferBuffers(world, max(sizes), one_sided=any(symbol in ONE_SIDED for symbol in symbols))
        result = None
        if world.rank == 0:
            result = _lead(symbols, sizes, transfers, options, store, host, progress)
        else:
            for link in world.share(None):
                follow(link, transfers)
        transfers.close()
        return result


def _join_ranks(host: str, timeout: float) -> World:
    started = launch.ranks_started()
    if started > 1 and not launch.speaks_to_mpi():
        raise CalibrationError(
            f"The launcher started {started} processes, but gave MPI no way to join them. "
            "Use srun --mpi=pmix, or the mpirun of the MPI that mpi4py loads."
        )
    world = World(host, timeout)
    if world.size > 1:
        return world
    raise CalibrationError(
        "There is only one rank, and a transfer to itself says nothing about a network. "
        "Start it with mpirun -n 2 or more, or add --ranks 2."
    )


def _lead(
    symbols: Sequence[str],
    sizes: Sequence[int],
    transfers: TransferBuffers,
    options: Options,
    store: Store,
    host: str,
    progress: OnProgress | None,
) -> NetworkResult:
    world = transfers.world
    links, campaign = _plan(symbols, sizes, world, options, store, host)
    world.share(links)
    output = Output(store, host, options, symbols, time.perf_counter, campaign)
    runs = NetworkOutput(output, world, options)
    try:
        carry_out([LinkTask(link, sizes, transfers, options, runs) for link in links], progress)
    finally:
        runs.save()
    histories = []
    for symbol in symbols:
        if symbol in output.runs:
            series = tuple(one for run in output.runs[symbol].draft.runs() for one in run.series)
            histories.append(History(symbol, host, series))
    return NetworkResult(histories, list(output.writer.saved))


def _plan(
    symbols: Sequence[str], sizes: Sequence[int], world: World, options: Options, store: Store, host: str
) -> tuple[list[Link], Campaign | None]:
    """The links to measure, and the earlier campaign that they complete, if any."""
    links = links_of(symbols, world)
    if not options.resume:
        return links, None
    resumed = campaigns_in(store, symbols, [host], options.label)
    missing = missing_links(links, sizes, store, host, options.label, resumed)
    if not resumed:
        return missing, None
    return missing, Campaign(resumed[0].revision, symbols, host_digests([host]))
