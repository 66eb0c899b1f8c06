"""--commits: calibrating a kernel as it was at each commit of a range, to fill its history."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from perfmodels.calibration.paired import checkout
from perfmodels.calibration.paired.subjects import Repository
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.request import Request
from perfmodels.calibration.run.pipeline import OnProgress
from perfmodels.calibration.run.runner import Runner
from perfmodels.errors import DataError, PerfModelError
from perfmodels.model.history import History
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
        raise DataError("--commits takes one KERNEL, one file of them, or one --command.")
    repository = Repository(request.sources[0], build)
    options = request.options
    for commit in checkout.commits_in(repository.root, commits):
        options = dataclasses.replace(options, label=commit[:10])
        try:
            with repository.at(commit) as tree:
                runner = Runner(make_plan([tree], options), options, store, host, commit=commit)
                runner.run(progress)
        except PerfModelError as error:
            yield AtCommit(commit, [], [str(error)])
            continue
        yield AtCommit(commit, runner.histories(), list(map(str, runner.failures)))
