"""--commits: calibrating a kernel or a suite as it was at each commit of a range, to fill its history."""

import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from perfmodels.calibration.devices.cpu import cpu_target
from perfmodels.calibration.paired import checkout
from perfmodels.calibration.paired.settings import project_settings
from perfmodels.calibration.paired.subjects import Repository
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.request import Request
from perfmodels.calibration.sampling.host_speed import HostSpeeds
from perfmodels.calibration.sampling.output import Output
from perfmodels.calibration.sampling.pipeline import OnProgress
from perfmodels.calibration.sampling.runner import Runner
from perfmodels.calibration.suites.cases import Suite, grouped, with_options
from perfmodels.calibration.suites.running import SuiteRun
from perfmodels.errors import DataError, PerfModelError
from perfmodels.measurements.history import History
from perfmodels.store.folder import Store


class AtCommit(NamedTuple):
    commit: str
    histories: list[History]
    errors: list[str]


def calibrate_commits(
    request: Request, commits: str, build: str | None, store: Store, host: str, progress: OnProgress | None
) -> Iterator[AtCommit]:
    """Both ends and each commit between, the oldest first. Each is a revision with its short hash as the label."""
    if len(request.sources) != 1:
        raise DataError("--commits takes one KERNEL, one file of them, one suite, or one --command.")
    (source,) = request.sources
    subject = with_options(source, request.options, None) if isinstance(source, Suite) else source
    repository = Repository(subject, build or project_settings(Path.cwd()).build)
    line = checkout.commits_in(repository.root, commits)
    symbols: set[str] = set()

    def calibrated(commit: str) -> AtCommit:
        options = dataclasses.replace(request.options, label=commit[:10])
        facts = checkout.facts_of(repository.root, commit)
        try:
            with repository.at(commit) as tree:
                if isinstance(subject, Suite):
                    output = Output(store, host, options, [], time.perf_counter)
                    output.attribute_to(commit, facts)
                    errors = calibrate_suite(tree, options, output, progress)
                    return AtCommit(commit, output.histories(), errors)
                runner = Runner(make_plan([tree], options), options, store, host)
                runner.output.attribute_to(commit, facts)
                runner.run(progress)
        except PerfModelError as error:
            return AtCommit(commit, [], [str(error)])
        return AtCommit(commit, runner.histories(), list(map(str, runner.failures)))

    for done in map(calibrated, line):
        symbols |= {history.symbol for history in done.histories}
        yield done
    # Predictions come from the last revision, which has to be the newest code even when an older range is filled in.
    run_folders = [run_folder for symbol in symbols for run_folder in store.run_folders(symbol, host)]
    stored = {
        run.info.commit
        for run_folder in run_folders
        for run in run_folder.readable(run_folder.names())
        if run.info.commit
    }
    if later := [commit for commit in stored if checkout.descends_from(repository.root, commit, line[-1])]:
        yield calibrated(max(later, key=lambda commit: checkout.facts_of(repository.root, commit)["depth"]))


def calibrate_suite(tree: InTree, options: Options, output: Output, progress: OnProgress | None) -> list[str]:
    """Save a run for each benchmark, from the fewest blocks that a comparison has. It gives what has failed."""
    run = SuiteRun([tree], None, options.timeout, progress)
    (executor,) = run.executors
    run.run(lambda: grouped(executor.collected.cases), is_decided=lambda _subject: True)
    target = cpu_target()
    speed_facts = HostSpeeds(target, output.writer.host).facts()
    for subject, group in run.groups.items():
        series = run.series_of(subject, 0)
        if series.entries:
            opened = output.runs.get(group.symbol) or output.open(group.symbol, {}, [target])
            extra = speed_facts if series.quantity.is_duration else {}
            opened.draft.put(dataclasses.replace(series, device=target.device, extra=extra))
    for opened in output.runs.values():
        opened.draft.save()
    errors = [f"{file} could not be collected:\n{error}" for file, error in executor.collected.errors.items()]
    return errors + [f"{id} failed:\n{one.message}" for id, one in executor.outcomes.items() if one.status == "failed"]
