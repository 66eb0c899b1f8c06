"""What perfmodel-calibrate shows of a calibration on this machine alone."""

import sys

from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.request import Request
from perfmodels.calibration.sampling.interruption import ending_like_ctrl_c
from perfmodels.calibration.sampling.runner import Runner, caveats_about
from perfmodels.cli.base import INTERRUPTED, bad_usage, show, show_result, tell
from perfmodels.cli.measuring import RESUMABLE, Outcome
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.notes import warn_user
from perfmodels.store.folder import Store, this_host
from perfmodels.views.results import Models


def one_machine(
    request: Request, store: Store, host: str, format: str, quiet: bool, verbose: bool, where: list[str]
) -> Outcome:
    """`where` has the options with which a later command finds these timings."""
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
            for note in caveats_about(history):
                warn_user(note)
    elif histories:
        models = Models(histories, several=len(runner.symbols) > 1, brief=not verbose, verbose=verbose, where=where)
        show_result(models, format)
    _tell_files_and_failures(runner, quiet)
    if interrupted:
        tell(f"Interrupted. {RESUMABLE if runner.saved else 'Nothing had been measured.'}")
        sys.exit(INTERRUPTED)
    for check in runner.growth_checks:
        (show if format == "text" else tell)(f"\n{check.conclusion if check.verdict == 'pass' else check}")
    return Outcome(histories, runner.succeeded, tuple(check.verdict for check in runner.growth_checks))


def each_commit(
    request: Request, commits: str, build: str | None, folder: str | None, host: str | None, format: str, quiet: bool
) -> int:
    """Fill the history, and show its trend. It gives the exit code, which is 1 if no commit could be measured."""
    from perfmodels.calibration.commits import calibrate_commits
    from perfmodels.catalog.selection import Selection
    from perfmodels.comparison.regression.trend import trends

    host = host or this_host()
    symbols: dict[str, None] = {}
    with bad_usage(), ending_like_ctrl_c(), ProgressBar(hidden=quiet) as bar:
        for done in calibrate_commits(request, commits, build, Store(folder, warn_user), host, bar.update):
            symbols |= dict.fromkeys(history.symbol for history in done.histories)
            for error in done.errors:
                tell(f"Warning: At {done.commit[:10]}: {error}")
    if not symbols:
        tell("Error: None of these commits could be measured.")
        return 1
    show_result(trends(list(symbols), Selection(folder, host)), format)
    return 0


def _tell_files_and_failures(runner: Runner, quiet: bool) -> None:
    if not quiet:
        for path in runner.saved:
            tell(f"Saved {path}")
    for failure in runner.left_out:
        warn_user(failure.note("size-left-out").about("A size that was tried is left out", ". "))
    for failure in runner.failures:
        tell(f"Error: {failure}")
