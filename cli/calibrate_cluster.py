"""perfmodel-calibrate under a launcher: the network, or every node at once."""

import dataclasses
import sys
from collections import Counter
from collections.abc import Sequence

import click

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.cluster.ranks import ClusterResult, Rank
from perfmodels.calibration.plan.job import Source
from perfmodels.calibration.plan.planning import Options
from perfmodels.cli.base import INTERRUPTED, show, tell
from perfmodels.cli.measuring import ending_like_ctrl_c
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.text import counted, listed
from perfmodels.comparison.hosts.fleet import Fleet, survey
from perfmodels.errors import CalibrationError, warn_user
from perfmodels.model.history import History
from perfmodels.store.folder import Store
from perfmodels.store.revisions import series_at
from perfmodels.views import display, tables
from perfmodels.views.page import page_for
from perfmodels.views.text import fleet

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
    from perfmodels.views.text.network import render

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
    if world.rank == 0 and format in ("json", "csv") and (histories or len(symbols) > 1):
        show(display.render(histories, format, warn=warn_user, several=len(symbols) > 1))
    elif histories:
        show(render(histories, format))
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
    show(_summary(result, [one for one in fleets if one.groups], format))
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


def _summary(result: ClusterResult, fleets: Sequence[Fleet], format: str) -> str:
    nodes = [dataclasses.asdict(node) for node in result.nodes]
    if format == "json":
        apart = [{"symbol": one.symbol, **dataclasses.asdict(member)} for one in fleets for member in one.apart]
        return tables.as_json({**dataclasses.asdict(result), "apart": apart})
    if format == "csv":
        return tables.records(nodes, ["host", "state", "series"], format)
    page, states = page_for(format), Counter(node.state for node in result.nodes)
    where = f"{counted(len(nodes), 'node')} ({counted(result.ranks, 'rank')})"
    page.heading(
        f"Calibrated {listed(result.symbols)} on {where}: {listed(f'{n:,} {s}' for s, n in states.items())}", 1
    )
    shown = [node for node in result.nodes if len(nodes) <= _MOST_NODES or node.state != "done"][:_MOST_NODES]
    if shown:
        page.table(["host", "state", "series measured"], [[n.host, n.state, str(n.series)] for n in shown], left=(0, 1))
    for one in fleets:
        page.paragraph(f"{one.symbol}: {' '.join(fleet.conclusions(one))}", close=True)
    page.paragraph(
        "'perfmodel-compare SYMBOL --hosts' sets them side by side."
        if fleets
        else "perfmodel-display shows the models."
    )
    return page.text()
