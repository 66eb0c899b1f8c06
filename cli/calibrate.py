"""perfmodel-calibrate"""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from perfmodels.cli import completion
from perfmodels.cli.base import INTERRUPTED, bad_usage, command, show_result, tell
from perfmodels.cli.measuring import (
    dtype_option,
    ending_like_ctrl_c,
    in_seconds,
    param_option,
    sizes_option,
    timeout_option,
)
from perfmodels.cli.options import (
    format_option,
    host_option,
    parsed_by,
    quiet_option,
    refuse,
    store_option,
    text_option,
)
from perfmodels.cli.plot import write
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.text import listed
from perfmodels.common.units import parse_percent, parse_size
from perfmodels.errors import DataError, warn_user

if TYPE_CHECKING:
    from perfmodels.calibration.plan.job import Source
    from perfmodels.calibration.plan.planning import Options
    from perfmodels.calibration.run.runner import Runner
    from perfmodels.model.history import History
    from perfmodels.store.folder import Store

_NOT_FOR_THE_NETWORK = (
    *("param", "archs", "dtype", "cache", "clock", "aim", "check"),
    *("programs", "shell", "time_from", "unit", "symbol"),
)


@command(
    "perfmodel-calibrate gemm",
    "perfmodel-calibrate axpy fft --sizes 1k..1M --dtype float32 --plot",
    "perfmodel-calibrate bench.py:solve --label before",
    "perfmodel-calibrate bench.py:solve --aim 2.5M",
    "perfmodel-calibrate gemm_mnk --param m=64..2048 --param n=64,512 --param k=64,512",
    "mpirun -n 4 perfmodel-calibrate rma",
    "srun -N 16 perfmodel-calibrate gemm fft --resume",
    "perfmodel-calibrate --command './solver -n {size}' --as solver",
)
@click.argument("kernels", metavar="[KERNEL]...", nargs=-1, shell_complete=completion.kernels)
@sizes_option
@click.option(
    "--aim", metavar="SIZE", callback=parsed_by(parse_size), help="Spend the budget on predicting this one size."
)
@param_option
@text_option(
    "-a", "--arch", "archs", metavar="A", multiple=True, help="cpu, cpu:8, cpu@3, cuda0, cuda. [default: all that suit]"
)
@dtype_option
@click.option(
    "--budget", metavar="SECONDS", default="4", callback=in_seconds, help="For each kernel and arch. [default: 4]"
)
@click.option(
    "--precision", metavar="PERCENT", callback=parsed_by(parse_percent), help="Stop at this error. [default: 2%]"
)
@click.option("--cache", type=click.Choice(["warm", "cold"]), default="warm", help="Cold flushes before each call.")
@click.option(
    "--clock", type=click.Choice(["wall", "cpu"]), default="wall", help="CPU time leaves out waiting. [default: wall]"
)
@timeout_option
@click.option("--check", is_flag=True, help="First check that a symbol's implementations give the same result.")
@text_option(
    "--command", "programs", metavar="COMMAND", multiple=True, help="Time a program; {size} is the size. Repeatable."
)
@click.option("--shell", is_flag=True, help="Run --command through the shell.")
@text_option("--time-from", metavar="REGEX", help="Read the time from the program's output: 'took (\\S+) ms'.")
@text_option("--unit", metavar="UNIT", help="The unit of that time, if the output has none: s, ms, us, ns.")
@text_option("--as", "symbol", metavar="SYMBOL", help="Store under this name.")
@text_option("--label", metavar="L", help="Name this revision, for --revision L.")
@click.option("--append", is_flag=True, help="Add to the current revision instead of starting a new one.")
@click.option("--resume", is_flag=True, help="Measure only what the last calibration left missing.")
@click.option("--ranks", type=click.IntRange(1, 1_000_000), metavar="P", help="Start mpirun -n P, as rma and mpi need.")
@click.option("--plot", is_flag=True, help="Also write SYMBOL.png.")
@click.option("--list", "listing", is_flag=True, help="List the built-in kernels instead.")
@quiet_option
@format_option
@host_option
@store_option
def calibrate(
    kernels: tuple[str, ...],
    sizes: list[int] | None,
    param: dict[str, list[float]],
    dtype: tuple[str, ...],
    programs: tuple[str, ...],
    shell: bool,
    time_from: str | None,
    unit: str | None,
    ranks: int | None,
    plot: bool,
    listing: bool,
    quiet: bool,
    format: str,
    host: str | None,
    store: str | None,
    **settings: Any,
) -> None:
    """Time each KERNEL across sizes, store the timings, and show the models.

    A KERNEL is a built-in (see --list), file.py:function, module:function, or file.py for all of its @kernels. With
    none, axpy, gemm and fft run. Under mpirun or srun, every node is calibrated once; rma and mpi time the network.
    """
    if listing:
        _list(format)
        return
    from perfmodels.calibration.cluster import launch
    from perfmodels.calibration.plan.planning import Options
    from perfmodels.store.folder import Store, this_host

    where, transfers = launch.detect(), _network_symbols(kernels)
    with bad_usage():
        how = {"shell": shell, "time_from": time_from, "unit": unit}
        sources = [] if transfers else _sources(kernels, programs, how, tuple(param), settings["clock"])
        options = Options(sizes=sizes, params=param, dtypes=dtype, workers=os.name == "posix", **settings)
        if (sizes or options.aim) and any("{size}" not in program for program in programs):
            raise DataError("The command takes no size. Write {size} where it goes.")
        if options.symbol and not (kernels or programs):
            raise DataError("--as needs a KERNEL to name.")
        if ranks and where and where.size not in (1, ranks):
            raise DataError(f"The launcher has started {where.size} ranks already. Drop --ranks.")
    folder, host = Store(store, warn_user), host or this_host()
    if ranks and ranks > 1 and not (where and where.size > 1):
        with ending_like_ctrl_c():
            sys.exit(launch.relaunch(ranks, click.get_current_context().meta["arguments"]))
    if transfers:
        from perfmodels.cli.calibrate_cluster import network

        histories, complete = network(transfers, sizes, options, folder, host, format, quiet), True
    elif where and where.size > 1:
        from perfmodels.cli.calibrate_cluster import every_node

        histories, complete = every_node(where, sources, options, folder, host, format, quiet)
    else:
        histories, complete = _here(sources, options, folder, host, format, quiet)
    for history in histories if plot else ():
        tell(f"Wrote {write([history], None)}")
    sys.exit(0 if complete else 1)


def _network_symbols(names: tuple[str, ...]) -> list[str]:
    from perfmodels.calibration.network import SUITES

    if not SUITES.keys() & set(names):
        return []
    if others := [name for name in names if name not in SUITES]:
        raise click.UsageError(f"The network is timed by itself. Calibrate {listed(others)} in another command.")
    refuse(_NOT_FOR_THE_NETWORK, "does not apply to the network")
    return list(dict.fromkeys(symbol for name in names for symbol in SUITES[name]))


def _here(
    sources: list["Source"], options: "Options", store: "Store", host: str, format: str, quiet: bool
) -> tuple[list["History"], bool]:
    """The histories, once they are shown, and whether all went well."""
    from perfmodels.calibration.plan.planning import make_plan, named_as_stored
    from perfmodels.calibration.run.resuming import resumed
    from perfmodels.calibration.run.runner import Runner
    from perfmodels.model.history import History
    from perfmodels.store.revisions import series_at

    with bad_usage():
        plan = make_plan(sources, options)
    asked = list(dict.fromkeys([*(job.traits.symbol for job in plan.jobs), *plan.skipped]))
    plan = named_as_stored(plan, store, host)
    if options.resume:
        plan = resumed(plan, store, host, options.label)
    for note in plan.notes:
        tell(note)
    bar = ProgressBar()
    runner = Runner(plan, options, store, host, None if quiet else bar.update)
    interrupted = _run(runner, bar)
    histories = runner.histories()
    if options.resume and format != "text":  # a script gets the same whether or not anything was missing
        stored = {s: series_at(store.shelf(s, host), options.label, strict=False) for s in asked}
        histories = [History(symbol, host, series) for symbol, series in stored.items() if series] or histories
    several = len(asked) > 1
    _report(runner, histories, several, format, quiet, show_models=not interrupted)
    if interrupted:
        saved = "What was measured is saved, and --resume measures the rest."
        tell(f"Interrupted. {saved if runner.saved else 'Nothing had been measured.'}")
        sys.exit(INTERRUPTED)
    return histories, not (runner.failures or runner.rescued)


def _sources(
    names: tuple[str, ...],
    programs: tuple[str, ...],
    how: dict[str, Any],
    params: tuple[str, ...],
    clock: str,
) -> list["Source"]:
    from perfmodels.calibration import kernels
    from perfmodels.calibration.plan import sources
    from perfmodels.calibration.plan.program import Program

    if not programs:
        if any(how.values()):
            raise DataError("--shell, --time-from and --unit go with --command.")
        return [sources.find(name) for name in names or kernels.DEFAULT]
    if names:
        raise DataError("Give either KERNELs or --command. Put the whole command in quotes.")
    return [Program(program, **how, params=params, cpu_clock=clock == "cpu") for program in programs]


def _run(runner: "Runner", bar: ProgressBar) -> bool:
    """Whether it was interrupted."""
    try:
        with ending_like_ctrl_c(), bar:
            runner.run()
    except KeyboardInterrupt:
        return True
    return False


def _report(
    runner: "Runner", histories: list["History"], several: bool, format: str, quiet: bool, show_models: bool
) -> None:
    from perfmodels.calibration.run.runner import FAILED_AT
    from perfmodels.views.results import Models

    if show_models and histories:
        show_result(Models(histories, several=several), format)
    else:
        for history in histories:
            for series in history.series:
                for warning in (*series.warnings, *series.notes):
                    if not warning.startswith(FAILED_AT):
                        warn_user(f"{history.symbol} on {history.name_of(series)}: {warning}")
    for path in () if quiet else runner.saved:
        tell(f"Saved {path}")
    for failure in runner.left_out:
        warn_user(f"A size that was tried is left out. {failure}")
    for failure in runner.failures:
        tell(f"Error: {failure}")


def _list(format: str) -> None:
    from perfmodels.calibration import kernels
    from perfmodels.views.results import Records

    show_result(Records(kernels.catalogue(), ["kernel", "devices", "threaded", "description"]), format)
