"""perfmodel-calibrate under a launcher: the network, or every node at once."""

import sys
from collections.abc import Sequence

import click

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.cluster.ranks import Rank
from perfmodels.calibration.plan.job import Source
from perfmodels.calibration.plan.planning import Options
from perfmodels.cli.base import INTERRUPTED, show_result, tell
from perfmodels.cli.measuring import ending_like_ctrl_c
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.text import listed
from perfmodels.comparison.hosts.fleet import survey
from perfmodels.errors import CalibrationError
from perfmodels.model.history import History
from perfmodels.store.folder import Store
from perfmodels.store.revisions import series_at
from perfmodels.views.emit import is_for_programs
from perfmodels.views.results import ClusterSummary, NetworkModels

_NETWORK_TIMEOUT = 60.0
_MOST_NODES = 20
_JOINING = "Use srun --mpi=pmix, or the mpirun of the MPI that mpi4py loads."


def network(
    symbols: Sequence[str],
    sizes: Sequence[int] | None,
    options: Options,
    store: Store,
    host: str,
    format: str,
    quiet: bool,
) -> list[History]:
    """The histories on rank 0, once it has shown them."""
    from perfmodels.calibration.network import suite
    from perfmodels.calibration.network.world import World

    sizes = sorted(set(sizes or suite.SIZES))
    if sizes[-1] > suite.LARGEST:
        raise click.UsageError("A message is at most 1 GiB. Choose smaller --sizes.")
    where = launch.detect()
    apart = f"The launcher started {where and where.size} processes, but gave MPI no way to join them. {_JOINING}"
    if where and where.size > 1 and not launch.speaks_to_mpi():
        raise CalibrationError(apart)
    world = World(host, options.timeout or _NETWORK_TIMEOUT)
    if world.size < 2:
        if where and where.size > 1:
            raise CalibrationError(apart)
        raise CalibrationError(
            "There is only one rank, and a transfer to itself says nothing about a network. "
            "Start it with mpirun -n 2 or more, or add --ranks 2."
        )
    with ending_like_ctrl_c(), world.guarded(tell), ProgressBar() as bar:
        measuring = suite.Suite(world, symbols, sizes, options, store, host, None if quiet else bar.update)
        histories = measuring.run()
    several = len(symbols) > 1
    if histories or (world.rank == 0 and several and is_for_programs(format)):
        show_result(NetworkModels(histories, several=several), format)
    elif world.rank == 0:
        tell("Resuming: every link has been measured.")
    for path in () if quiet else [path for paths in measuring.saved.values() for path in paths]:
        tell(f"Saved {path}")
    return histories


def every_node(
    where: launch.Launch, sources: Sequence[Source], options: Options, store: Store, host: str, format: str, quiet: bool
) -> tuple[list[History], bool]:
    """On rank 0, its own histories and whether all went well, once it has shown the summary."""
    try:
        with ending_like_ctrl_c(), ProgressBar() as bar:
            result = Rank(where, sources, options, store, host, None if quiet else bar.update).run()
    except KeyboardInterrupt:
        if where.rank == 0:
            tell("Interrupted. What was measured is saved, and --resume measures the rest.")
        sys.exit(INTERRUPTED)
    if result is None:
        return [], True
    hosts = [node.host for node in result.nodes]
    # Only what this command measured or completed: a dead node's old timings would put the blame on the others.
    fresh = options.label if options.resume or options.append else result.revision
    done = [node.host for node in result.nodes if node.state == "done"]
    fleets = [
        survey(filter(None, (_history(store, symbol, name, fresh) for name in done))) for symbol in result.symbols
    ]
    show_result(ClusterSummary(result, [one for one in fleets if one.groups]), format)
    for kind, say in (("notes", tell), ("errors", lambda text: tell(f"Error: {text}"))):
        owners: dict[str, list[str]] = {}
        for node in result.nodes:
            for message in getattr(node, kind):
                owners.setdefault(message, []).append(node.host)
        for message, names in list(owners.items())[:_MOST_NODES]:
            say(message if len(names) == len(hosts) else f"On {listed(names, 5)}: {message}")
    if unfinished := [node.host for node in result.nodes if node.state in ("lost", "interrupted")]:
        tell(f"Error: {listed(unfinished)} did not finish. What was measured is saved, and --resume measures the rest.")
    for error in result.errors:
        tell(f"Error: {error}")
    return [history for symbol in result.symbols if (history := _history(store, symbol, host, fresh))], result.complete


def _history(store: Store, symbol: str, host: str, revision: str | None) -> History | None:
    series = series_at(store.shelf(symbol, host), revision, strict=False)
    return History(symbol, host, series) if series else None
