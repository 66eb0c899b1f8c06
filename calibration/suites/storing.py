"""A suite on one version, as runs in a store."""

import dataclasses

from perfmodels.calibration.devices.cpu import cpu_place
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.run.host_speed import HostSpeeds
from perfmodels.calibration.run.output import Output
from perfmodels.calibration.run.pipeline import OnProgress
from perfmodels.calibration.suites.cases import grouped
from perfmodels.calibration.suites.running import SuiteRun


def calibrate_suite(tree: InTree, options: Options, output: Output, progress: OnProgress | None) -> list[str]:
    """Save a run for each benchmark, from the fewest blocks that a comparison has. It gives what has failed."""
    run = SuiteRun([tree], None, options.timeout, progress)
    (bench,) = run.benches
    run.run(lambda: grouped(bench.collected.cases), is_decided=lambda _subject: True)
    place = cpu_place()
    speed_facts = HostSpeeds(place, output.writer.host).facts()
    for subject, group in run.groups.items():
        series = run.series_of(subject, 0)
        if series.entries:
            opened = output.runs.get(group.symbol) or output.open(group.symbol, {}, [place])
            extra = speed_facts if series.quantity.is_duration else {}
            opened.draft.put(dataclasses.replace(series, device=place.device, extra=extra))
    for opened in output.runs.values():
        opened.draft.save()
    errors = [f"{file} could not be collected:\n{error}" for file, error in bench.collected.errors.items()]
    return errors + [f"{id} failed:\n{one.message}" for id, one in bench.outcomes.items() if one.status == "failed"]
