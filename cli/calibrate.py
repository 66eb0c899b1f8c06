"""perfmodel-calibrate"""

import sys
from typing import TYPE_CHECKING, Any

import click

from perfmodels.cli import completion
from perfmodels.cli.base import bad_usage, command, show_result, tell
from perfmodels.cli.measuring import (
    Outcome,
    build_option,
    dtype_option,
    in_seconds,
    param_option,
    program_options,
    sizes_option,
    timeout_option,
)
from perfmodels.cli.options import (
    format_option,
    host_option,
    known_metric,
    parsed_by,
    quiet_option,
    refuse,
    store_option,
    text_option,
    verbose_option,
)
from perfmodels.cli.plot import write
from perfmodels.common.notes import warn_user
from perfmodels.common.units import parse_percent, parse_size

if TYPE_CHECKING:
    from perfmodels.calibration.plan.commands import Commands
    from perfmodels.calibration.request import Request

_NOT_FOR_THE_NETWORK = (
    *("param", "design", "metric", "archs", "dtype", "cache", "clock", "aim", "check", "graph", "once", "single_calls"),
    *("programs", "shell", "time_from", "unit", "setup", "symbol", "at_most", "commits", "input"),
)
_NOT_FOR_GROWTH = ("aim", "design", "precision", "once", "resume", "ranks", "commits")
_NOT_FOR_COMMITS = ("label", "append", "resume", "ranks", "once", "plot", "input")
_ONLY_FOR_TIMING = (
    "aim",
    "design",
    "metric",
    "budget",
    "precision",
    "graph",
    "single_calls",
    "label",
    "append",
    "resume",
    "ranks",
    "plot",
)


@command(
    "perfmodel-calibrate gemm",
    "perfmodel-calibrate bench.py:solve --aim 2.5M",
    "perfmodel-calibrate --command './solver -n {size}' --sizes 100..3200",
    groups={
        "What to measure": "--sizes --aim --input --cut --param --design --arch --dtype --metric --list",
        "How to measure": "--budget --precision --cache --clock --timeout --single-calls --graph --once",
        "Checks": "--check --at-most",
        "Where it is stored": "--as --label --append --resume --host --store",
        "Commits and clusters": "--commits --build --ranks",
    },
)
@click.argument("kernels", metavar="[KERNEL]...", nargs=-1, shell_complete=completion.kernels)
@sizes_option
@click.option(
    "--aim", metavar="SIZE", callback=parsed_by(parse_size), help="Spend the budget on predicting this one size."
)
@text_option("--input", metavar="FILE", help="Time growing parts of this file. The kernel gets a path, as {input}.")
@click.option("--cut", type=click.Choice(["lines", "bytes"]), default="lines", help="Its size. [default: lines]")
@param_option
@click.option(
    "--design",
    type=click.Choice(["grid", "auto"]),
    default="grid",
    help="Every combination of sizes and parameters, or those that the budget allows. [default: grid]",
)
@text_option(
    "-a",
    "--arch",
    "archs",
    metavar="A",
    multiple=True,
    help="cpu, cpu:8, cpu@3, cuda0, cuda, opencl0. [default: all that suit]",
)
@dtype_option
@click.option(
    "--budget",
    metavar="SECONDS",
    callback=in_seconds,
    help="For each kernel and arch, as 30 or 5min. [default: 5]",
)
@click.option(
    "--precision", metavar="PERCENT", callback=parsed_by(parse_percent), help="Stop at this error. [default: 2%]"
)
@click.option("--cache", type=click.Choice(["warm", "cold"]), default="warm", help="Cold flushes before each call.")
@click.option(
    "--clock", type=click.Choice(["wall", "cpu"]), default="wall", help="CPU time leaves out waiting. [default: wall]"
)
@click.option(
    "--metric",
    metavar="time|memory|energy",
    multiple=True,
    callback=parsed_by(known_metric),
    help="What to measure. Repeatable. [default: time, and memory as the budget allows]",
)
@timeout_option
@click.option("--check", is_flag=True, help="First check that a symbol's implementations give the same result.")
@click.option("--single-calls", is_flag=True, help="Time each call alone, for perfmodel-predict --quantile.")
@click.option("--graph", is_flag=True, help="On CUDA, launch the calls as one graph. For kernels of a few us.")
@click.option("--once", is_flag=True, help="For a profiler: call once at each size, and time and store nothing.")
@program_options
@text_option("--at-most", metavar="GROWTH", help="Exit 3 if it grows faster than, say, 'n log n', and 4 if unsure.")
@text_option("--commits", metavar="A..B", help="Calibrate it, or a suite, as it was at each of these git commits.")
@build_option
@text_option("--as", "symbol", metavar="SYMBOL", help="Store under this name.")
@text_option("--label", metavar="L", help="Name this revision, for --revision L.")
@click.option("--append", is_flag=True, help="Add to the current revision instead of starting a new one.")
@click.option("--resume", is_flag=True, help="Measure only what the last calibration left missing.")
@click.option("--ranks", type=click.IntRange(1, 1_000_000), metavar="P", help="Start mpirun -n P, as rma and mpi need.")
@click.option("--plot", is_flag=True, help="Also write SYMBOL.png.")
@click.option("--list", "listing", is_flag=True, help="List the built-in kernels instead.")
@verbose_option
@quiet_option
@format_option
@host_option
@store_option
def calibrate(
    kernels: tuple[str, ...],
    param: dict[str, list[float] | list[str]],
    dtype: tuple[str, ...],
    commands: "Commands",
    metric: tuple[str, ...],
    at_most: str | None,
    commits: str | None,
    build: str | None,
    ranks: int | None,
    once: bool,
    plot: bool,
    listing: bool,
    verbose: bool,
    quiet: bool,
    format: str,
    host: str | None,
    store: str | None,
    **settings: Any,
) -> None:
    """Time each KERNEL across sizes, store the timings, and say how they grow.

    A KERNEL is a built-in (see --list), file.py:function, module:function, or file.py for all of its @kernels. With
    none, axpy, gemm and fft run. Under mpirun or srun, every node is calibrated once; rma and mpi time the network.
    """
    if listing:
        _list(format)
        return
    from perfmodels.calibration.network import network_symbols
    from perfmodels.calibration.request import make_request

    with bad_usage():
        if network_symbols(kernels):
            refuse(_NOT_FOR_THE_NETWORK, "does not apply to the network")
        settings |= {"params": param, "dtypes": dtype, "metric": metric, "in_tree": commits is not None}
        if settings["input"] is None:
            refuse(["cut"], "goes with --input")
        if at_most:
            refuse(_NOT_FOR_GROWTH, "does not go with --at-most")
            if "energy" in metric:
                raise click.UsageError("--at-most bounds the time or the memory, and not the energy.")
            settings |= {"at_most": dict.fromkeys(metric or ["time"], at_most), "metric": ["time"]}
        given = {name: value for name, value in settings.items() if value is not None}  # the library has the defaults
        request = make_request(kernels, commands, ranks=ranks, **given)
    if commits:
        from perfmodels.cli.calibrate_here import each_commit

        refuse(_NOT_FOR_COMMITS, "does not go with --commits")
        sys.exit(each_commit(request, commits, build, store, host, format, quiet))
    refuse(["build"], "goes with --commits")
    if once:
        _once(request, format)
        return
    outcome = _carry_out(request, store, host, format, quiet, verbose)
    if plot:
        for history in outcome.histories:
            tell(f"Wrote {write([history], None)}")
    sys.exit(outcome.exit_code)


def _carry_out(
    request: "Request", folder: str | None, host: str | None, format: str, quiet: bool, verbose: bool
) -> Outcome:
    from perfmodels.calibration.request import Mode
    from perfmodels.store.folder import Store, this_host

    where = [word for flag, value in (("--store", folder), ("--host", host)) if value for word in (flag, value)]
    store, host = Store(folder, warn_user), host or this_host()
    if request.mode is Mode.RELAUNCH:
        from perfmodels.calibration.cluster.launch import relaunch

        sys.exit(relaunch(request.ranks, click.get_current_context().meta["arguments"]))
    if request.mode is Mode.ONE_MACHINE:
        from perfmodels.cli.calibrate_here import one_machine

        return one_machine(request, store, host, format, quiet, verbose, where)
    from perfmodels.cli.calibrate_cluster import every_node, network

    if request.mode is Mode.NETWORK:
        return network(request, store, host, format, quiet)
    return every_node(request, store, host, format, quiet)


def _once(request: "Request", format: str) -> None:
    from perfmodels.calibration.once import run_once
    from perfmodels.calibration.plan.planning import make_plan
    from perfmodels.views.results import Records

    refuse(_ONLY_FOR_TIMING, "does not go with --once, which times and stores nothing")
    with bad_usage():
        plan = make_plan(request.sources, request.options)
        for note in plan.notes:
            tell(note)
        rows = run_once(plan.jobs)
    show_result(Records(rows, ["ran", "at"]), format)


def _list(format: str) -> None:
    from perfmodels.calibration import kernels
    from perfmodels.views.results import Records

    show_result(Records(kernels.catalogue(), ["kernel", "devices", "threaded", "description"]), format)
