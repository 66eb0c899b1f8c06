"""What perfmodel-calibrate shows under a launcher: of the network, or of every node at once."""

import sys

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.cluster.api import calibrate_cluster
from perfmodels.calibration.cluster.results import ClusterResult
from perfmodels.calibration.network.api import calibrate_network, message_sizes
from perfmodels.calibration.request import Request
from perfmodels.calibration.sampling.interruption import ending_like_ctrl_c
from perfmodels.cli.base import INTERRUPTED, bad_usage, show_result, tell
from perfmodels.cli.measuring import RESUMABLE, Outcome
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.text import listed
from perfmodels.store.folder import Store
from perfmodels.views.emit import is_for_programs
from perfmodels.views.results import ClusterSummary, NetworkModels

_MOST_MESSAGES = 20  # of each kind


def network(request: Request, store: Store, host: str, format: str, quiet: bool) -> Outcome:
    with bad_usage():
        message_sizes(request.options)
    with ending_like_ctrl_c(), ProgressBar(hidden=quiet) as bar:
        result = calibrate_network(request.transfers, request.options, store, host, on_fatal=tell, progress=bar.update)
    if result is None:
        return Outcome([], succeeded=True)
    several = len(request.transfers) > 1
    if result.histories or (several and is_for_programs(format)):
        show_result(NetworkModels(result.histories, several=several), format)
    else:
        tell("Resuming: every link has been measured.")
    if not quiet:
        for path in result.saved:
            tell(f"Saved {path}")
    return Outcome(result.histories, succeeded=True)


def every_node(request: Request, store: Store, host: str, format: str, quiet: bool) -> Outcome:
    launched = launch.detect()  # now, since the calibration removes the launcher's variables
    try:
        with ending_like_ctrl_c(), ProgressBar(hidden=quiet) as bar:
            report = calibrate_cluster(request.sources, request.options, store, host, bar.update)
    except KeyboardInterrupt:
        if launched and launched.rank == 0:
            tell(f"Interrupted. {RESUMABLE}")
        sys.exit(INTERRUPTED)
    if report is None:
        return Outcome([], succeeded=True)
    show_result(ClusterSummary(report.result, report.fleets), format)
    _tell_messages(report.result)
    return Outcome(report.histories, report.result.complete)


def _tell_messages(result: ClusterResult) -> None:
    for note in _with_hosts(result.hosts_by(lambda node: node.notes), len(result.nodes)):
        tell(note)
    errors = _with_hosts(result.hosts_by(lambda node: node.errors), len(result.nodes))
    if unfinished := result.hosts_in("lost", "interrupted"):
        errors.append(f"{listed(unfinished)} did not finish. {RESUMABLE}")
    for error in [*errors, *result.errors]:
        tell(f"Error: {error}")


def _with_hosts(hosts_by_message: dict[str, list[str]], nodes: int) -> list[str]:
    """The first messages, each led by its hosts unless all have it."""
    first = list(hosts_by_message.items())[:_MOST_MESSAGES]
    return [message if len(hosts) == nodes else f"On {listed(hosts, 5)}: {message}" for message, hosts in first]
