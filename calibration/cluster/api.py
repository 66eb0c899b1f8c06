"""Calibrating every node of a launch at once, and comparing the nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.cluster.ranks import Rank
from perfmodels.calibration.cluster.results import ClusterResult
from perfmodels.calibration.plan.job import KernelSource
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.sampling.pipeline import OnProgress
from perfmodels.calibration.sampling.runner import stored_history
from perfmodels.comparison.hosts.fleet import Fleet, survey
from perfmodels.errors import CalibrationError
from perfmodels.measurements.history import History
from perfmodels.store.folder import Store


class ClusterReport(NamedTuple):
    """What rank 0 knows at the end."""

    result: ClusterResult
    fleets: list[Fleet]
    """For each symbol that is on several nodes, how they compare."""
    histories: list[History]
    """Those of rank 0's own host."""


def calibrate_cluster(
    sources: Sequence[KernelSource], options: Options, store: Store, host: str, progress: OnProgress | None = None
) -> ClusterReport | None:
    """Measure each node once. Every rank of the launch must call it, and only rank 0 gets a report."""
    launched = launch.detect()
    if launched is None:
        raise CalibrationError("No launcher has started this process. Start it with mpirun or srun.")
    result = Rank(launched, sources, options, store, host, progress).run()
    if result is None:
        return None
    # Only what this command measured or completed: a dead node's old timings would put the blame on the others.
    revision = options.label if options.resume or options.append else result.revision
    fleets, own = [], []
    for symbol in result.symbols:
        histories = (stored_history(store, symbol, name, revision) for name in result.hosts_in("done"))
        fleet = survey(filter(None, histories))
        if fleet.groups:
            fleets.append(fleet)
        if history := stored_history(store, symbol, host, revision):
            own.append(history)
    return ClusterReport(result, fleets, own)
