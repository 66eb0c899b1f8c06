"""perfmodel-compare"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perfmodels.cli import completion
from perfmodels.cli.base import INTERRUPTED, bad_usage, command, show_result, tell
from perfmodels.cli.measuring import (
    build_option,
    dtype_option,
    in_seconds,
    param_option,
    program_options,
    sizes_option,
    timeout_option,
)
from perfmodels.cli.options import (
    baseline_option,
    format_option,
    held_value,
    launch_option,
    parsed_by,
    picture_path,
    quiet_option,
    refuse,
    selects,
    text_option,
    transfers_option,
    typed,
)
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.files import check_not_input
from perfmodels.common.notes import Note, warn_user
from perfmodels.common.units import parse_threshold

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.comparison.hosts.fleet import Fleet
    from perfmodels.comparison.ranking.best import Best
    from perfmodels.comparison.ranking.rank import Ranking
    from perfmodels.comparison.regression.gate import Changes

_UNDECIDED = 4

# The options that only some kinds of comparison take; None is the side-by-side one.
_BELONGS: dict[tuple[str, ...], tuple[str | None, ...]] = {
    ("with_transfers", "pinned", "launch"): (None,),
    ("at",): (None, "best"),
    ("fail_above", "strict", "undecided_exit"): ("baseline", "measure"),
    ("against", "build", "sizes", "param", "dtype", "budget", "timeout", "select", "lists"): ("measure",),
    ("programs", "shell", "setup", "time_from", "unit"): ("measure",),
    ("variant", "revision", "energy", "salvage", "samples"): (None, "best", "baseline", "hosts"),
}


@command(
    "perfmodel-compare gemm --samples",
    "perfmodel-compare transpose --best block",
    "perfmodel-compare --measure bench.py:solve --against main --fail-above 5%",
    groups={
        "Which is fastest": "--at --best --with-transfers --pinned --launch --hosts",
        "Has it become slower": "--baseline --measure --fail-above --strict --undecided-exit",
        "With --measure": "--against -k --list --build --sizes --param --dtype --budget --timeout",
    },
)
@click.argument("symbols", metavar="[SYMBOL]...", nargs=-1, shell_complete=completion.symbols)
@transfers_option
@click.option("--pinned", is_flag=True, help="The same, from pinned memory.")
@launch_option
@click.option(
    "--at",
    metavar="NAME=VALUE",
    multiple=True,
    callback=parsed_by(held_value),
    help="Hold a parameter here; size=8M compares at that size.",
)
@text_option("--best", metavar="PARAM", help="Find the best value of this parameter for each size.")
@baseline_option
@click.option(
    "--fail-above",
    metavar="PERCENT",
    callback=parsed_by(parse_threshold),
    help="Exit 3 if something is slower by more than this, 0 if nothing is, and 4 if the data cannot tell.",
)
@click.option("--strict", is_flag=True, help="Also exit 4 if a kernel or a size is missing on one side.")
@click.option(
    "--undecided-exit", type=click.IntRange(0, 255), metavar="CODE", help="In place of 4; git bisect run takes 125."
)
@click.option("--hosts", is_flag=True, help="Name the machines, GPUs and cores that stand apart.")
@click.option("--measure", is_flag=True, help="Time the kernels OLD and NEW in turns, instead of reading the store.")
@text_option("--against", metavar="GIT_REV", help="With --measure and one kernel: the old side is this revision.")
@text_option("-k", "select", metavar="PATTERN", help="Only these of a suite, as for pytest's -k or asv's --bench.")
@click.option("--list", "lists", is_flag=True, help="Show a suite's benchmarks, and run none.")
@build_option
@program_options
@sizes_option
@param_option
@dtype_option
@click.option(
    "--budget",
    metavar="SECONDS",
    callback=in_seconds,
    help="For each kernel and arch [default: 12], or for a whole suite [default: 2 a benchmark, at least 60].",
)
@timeout_option
@click.option("-o", "--output", metavar="FILE", callback=parsed_by(picture_path), help="Also draw it: PNG, SVG or PDF.")
@quiet_option
@format_option
@selects
def compare(
    symbols: tuple[str, ...], output: Path | None, format: str, quiet: bool, selection: "Selection", **given: Any
) -> None:
    """Say where each SYMBOL runs fastest, whether it has become slower, or which machine is the odd one out.

    With no option it sets the architectures and implementations of the SYMBOLs side by side. --baseline and --hosts
    take every symbol if none is named. --measure takes kernels and programs, as perfmodel-calibrate does, or a
    pytest-benchmark, pytest-codspeed or asv suite.
    """
    mode = _mode()
    if given["lists"]:
        _list(symbols, given["select"], format)
        return
    if mode == "measure":
        from perfmodels.calibration.paired.settings import project_settings

        settings = project_settings(Path.cwd())
        given["fail_above"] = settings.fail_above if given["fail_above"] is None else given["fail_above"]
        given["build"] = given["build"] or (settings.build if given["against"] else None)
        given["thresholds"] = settings.thresholds
    if given["fail_above"] is None:
        refuse(["strict", "undecided_exit"], "needs --fail-above")
    names = list(dict.fromkeys(symbols))
    check_not_input(output, [*names, given["baseline"]])
    if mode == "hosts":
        _hosts(names, selection, format, output)
    elif mode == "best":
        from perfmodels.comparison.api import best_setting

        best = best_setting(names, selection, given["best"], dict(given["at"]))
        show_result(best, format)
        _draw(best, output)
    elif mode is None:
        _side_by_side(names, selection, given, format, output)
    else:
        from perfmodels.comparison.regression.baselines import against_baseline

        if mode == "measure":
            result = _measure(symbols, selection, given, quiet)
        else:
            result = against_baseline(names, given["baseline"], selection, given["fail_above"], given["strict"])
        _changes(result, format, output)
        if any(note.kind == "interrupted" for note in result.notes):
            sys.exit(INTERRUPTED)
        is_undecided = result.exit_code == _UNDECIDED and given["undecided_exit"] is not None
        sys.exit(given["undecided_exit"] if is_undecided else result.exit_code)


def _mode() -> str | None:
    """Which kind of comparison the flags ask for, once they are found to agree."""
    modes = typed("best", "baseline", "hosts", "measure")
    if len(modes) > 1:
        raise click.UsageError(f"{modes[0]} and {modes[1]} are different comparisons. Give only one.")
    mode = modes[0].removeprefix("--") if modes else None
    for names, modes_that_take_it in _BELONGS.items():
        if mode in modes_that_take_it:
            continue
        if None in modes_that_take_it:
            refuse(names, f"does not go with --{mode}")
        else:
            refuse(names, "needs " + " or ".join(f"--{other}" for other in modes_that_take_it))
    return mode


def _draw(result: "Ranking | Best | Changes | Fleet", output: Path | None) -> None:
    if output:
        from perfmodels.common.files import write_output
        from perfmodels.views.plots.compare_plot import picture

        write_output(output, picture(result, output.suffix[1:].lower()))
        tell(f"Wrote {output}")


def _side_by_side(
    names: list[str], selection: "Selection", given: dict[str, Any], format: str, output: Path | None
) -> None:
    from perfmodels.comparison.api import side_by_side

    if not names:
        raise click.UsageError("Name a SYMBOL, or give --baseline, --hosts or --measure.")
    result = side_by_side(
        names, selection, dict(given["at"]), given["with_transfers"], given["pinned"], given["launch"]
    )
    show_result(result, format)
    _draw(result, output)


def _hosts(names: list[str], selection: "Selection", format: str, output: Path | None) -> None:
    from perfmodels.comparison.hosts.api import compare_each, comparisons_of
    from perfmodels.views.results import Fleets

    comparisons = comparisons_of(names, selection)
    if output and len(comparisons) > 1:
        raise click.UsageError("A picture shows the hosts of one symbol. Name one.")
    fleets = compare_each(comparisons, selection, required=bool(names))
    show_result(Fleets(fleets, several=not names or len(comparisons) > 1), format)
    _draw(fleets[0], output)


def _list(suites: tuple[str, ...], select: str | None, format: str) -> None:
    from perfmodels.calibration.paired.api import benchmarks_in
    from perfmodels.views.results import Records

    if len(suites) != 1:
        raise click.UsageError("--list takes one suite.")
    found = benchmarks_in(suites[0], select)
    rows = [{"benchmark": case.id, "metric": case.metric} for case in found.cases]
    show_result(Records(rows, ["benchmark", "metric"]), format)
    for symbol, reason in found.left_out.items():
        tell(f"Left out: {symbol}. {reason}")


def _measure(kernels: tuple[str, ...], selection: "Selection", given: dict[str, Any], quiet: bool) -> "Changes":
    from perfmodels.calibration.paired.api import measure
    from perfmodels.calibration.sampling.interruption import ending_like_ctrl_c

    with bad_usage():
        sides = [*kernels, *given["commands"].programs(tuple(given["param"]), in_tree=bool(given["against"]))]
    if len(sides) != (1 if given["against"] else 2):
        raise click.UsageError(
            "--measure takes two kernels, as old.py:f new.py:f, "
            "or one kernel, suite or --command with --against GIT_REV."
        )
    for flag in typed("store", "host"):
        warn_user(Note("no-effect", f"--measure neither reads nor writes a store, so {flag} has no effect.", flag=flag))
    with bad_usage(), ending_like_ctrl_c(), ProgressBar(hidden=quiet) as bar:
        return measure(
            *sides,
            **{name: given[name] for name in ("against", "build", "fail_above", "strict", "sizes", "dtype", "timeout")},
            thresholds=given["thresholds"],
            select=given["select"],
            params=given["param"],
            arch=selection.archs,
            metric=selection.metric or "time",
            budget=given["budget"],
            progress=bar.update,
        )


def _changes(result: "Changes", format: str, output: Path | None) -> None:
    show_result(result, format)
    for error in result.errors:
        tell(f"Error: {error}")
    _draw(result, output if result.changes else None)
