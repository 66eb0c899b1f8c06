"""What perfmodel-calibrate shows of a calibration on this machine alone."""

import sys

from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.request import Request
from perfmodels.calibration.run.interruption import ending_like_ctrl_c
from perfmodels.calibration.run.runner import Runner, doubts_about
from perfmodels.cli.base import INTERRUPTED, bad_usage, show_result, tell
from perfmodels.cli.measuring import RESUMABLE, Outcome
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.notes import warn_user
from perfmodels.store.folder import Store
from perfmodels.views.results import Models


def one_machine(request: Request, store: Store, host: str, format: str, quiet: bool) -> Outcome:
    with bad_usage():
        plan = make_plan(request.sources, request.options)
    runner = Runner(plan, request.options, store, host)
    for note in runner.plan.notes:
        tell(note)
    interrupted = False
    try:
        with ending_like_ctrl_c(), ProgressBar(hidden=quiet) as bar:
            runner.run(bar.update)
    except KeyboardInterrupt:
        interrupted = True

    histories = runner.histories()
    if request.options.resume and format != "text":  # a script gets the same whether or not anything was missing
        histories = runner.stored_histories() or histories
    if interrupted:
        for history in histories:
            for note in doubts_about(history):
                warn_user(note)
    elif histories:
        show_result(Models(histories, several=len(runner.symbols) > 1), format)
    _tell_files_and_failures(runner, quiet)
    if interrupted:
        tell(f"Interrupted. {RESUMABLE if runner.saved else 'Nothing had been measured.'}")
        sys.exit(INTERRUPTED)
    return Outcome(histories, runner.succeeded)


def _tell_files_and_failures(runner: Runner, quiet: bool) -> None:
    if not quiet:
        for path in runner.saved:
            tell(f"Saved {path}")
    for failure in runner.left_out:
        warn_user(failure.note("size-left-out").about("A size that was tried is left out", ". "))
    for failure in runner.failures:
        tell(f"Error: {failure}")
