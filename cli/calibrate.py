"""perfmodel-calibrate"""

import os
import sys
from typing import TYPE_CHECKING, Any

import click

from perfmodels.cli.base import INTERRUPTED, command, show, tell, warn
from perfmodels.cli.measuring import (
    dtype_option,
    ending_like_ctrl_c,
    in_seconds,
    param_option,
    sizes_option,
    timeout_option,
)
from perfmodels.cli.options import format_option, host_option, parsed_by, store_option, text_option
from perfmodels.cli.progress import ProgressBar
from perfmodels.errors import DataError
from perfmodels.units import parse_percent

if TYPE_CHECKING:
    from perfmodels.calibration.job import Source
    from perfmodels.calibration.runner import Runner


@command(
    "perfmodel-calibrate gemm",
    "perfmodel-calibrate axpy fft --sizes 1k..1M --dtype float32 --plot",
    "perfmodel-calibrate bench.py:solve --label before",
    "perfmodel-calibrate gemm_mnk --param m=64..2048 --param n=64,512 --param k=64,512",
    "perfmodel-calibrate --command './solver -n {size}' --as solver",
)
@click.argument("kernels", metavar="[KERNEL]...", nargs=-1)
@sizes_option
@param_option
@text_option(
    "--arch", "archs", metavar="A", multiple=True, help="cpu, cpu:8, cpu@3, cuda0, cuda. [default: all that suit]"
)
@dtype_option
@click.option(
    "--budget", metavar="SECONDS", default="4", callback=in_seconds, help="For each kernel and arch. [default: 4]"
)
@click.option(
    "--precision", metavar="PERCENT", callback=parsed_by(parse_percent), help="Stop at this error. [default: 2%]"
)
@click.option("--cache", type=click.Choice(["warm", "cold"]), default="warm", help="Cold flushes before each call.")
@timeout_option
@click.option("--check", is_flag=True, help="First check that a symbol's implementations give the same result.")
@text_option("--command", "program", metavar="COMMAND", help="Time a program; {size} stands for the size.")
@click.option("--shell", is_flag=True, help="Run --command through the shell.")
@text_option("--time-from", metavar="REGEX", help="Read the time from the program's output: 'took (\\S+) ms'.")
@text_option("--unit", metavar="UNIT", help="The unit of that time, if the output has none: s, ms, us, ns.")
@text_option("--as", "symbol", metavar="SYMBOL", help="Store under this name.")
@text_option("--label", metavar="L", help="Name this revision, for --revision L.")
@click.option("--append", is_flag=True, help="Add to the current revision instead of starting a new one.")
@click.option("--plot", is_flag=True, help="Also write SYMBOL.png.")
@click.option("--list", "listing", is_flag=True, help="List the built-in kernels instead.")
@click.option("-q", "--quiet", is_flag=True, help="No progress and no text models; warnings and errors still show.")
@format_option
@host_option
@store_option
def calibrate(
    kernels: tuple[str, ...],
    sizes: list[int] | None,
    param: dict[str, list[float]],
    dtype: list[str],
    program: str | None,
    shell: bool,
    time_from: str | None,
    unit: str | None,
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
    none, axpy, gemm and fft run.
    """
    if listing:
        _list(format)
        return
    from perfmodels.calibration.planning import Options, make_plan
    from perfmodels.calibration.runner import Runner
    from perfmodels.store.folder import Store, this_host

    try:
        sources = _sources(kernels, program, shell, time_from, unit, tuple(param))
        options = Options(
            sizes=sizes,
            params=param,
            dtypes=dtype,
            workers=os.name == "posix",
            **settings,
        )
        if program and sizes and "{size}" not in program:
            raise DataError("The command takes no size. Write {size} where it goes.")
        if options.symbol and not (kernels or program):
            raise DataError("--as needs a KERNEL to name.")
        plan = make_plan(sources, options)
    except DataError as error:
        raise click.UsageError(str(error)) from None
    for note in plan.notes:
        tell(note)
    bar = ProgressBar()
    runner = Runner(plan, options, Store(store, warn), host or this_host(), None if quiet else bar.update)
    interrupted = _run(runner, bar)
    _report(runner, format, quiet, plot and not interrupted, show_models=not interrupted)
    if interrupted:
        tell(f"Interrupted. {'What was measured is saved.' if runner.saved else 'Nothing had been measured.'}")
    sys.exit(INTERRUPTED if interrupted else 1 if runner.failures else 0)


def _sources(
    names: tuple[str, ...],
    program: str | None,
    shell: bool,
    time_from: str | None,
    unit: str | None,
    params: tuple[str, ...],
) -> list["Source"]:
    from perfmodels.calibration import kernels, sources
    from perfmodels.calibration.program import Program

    if program is None:
        if shell or time_from or unit:
            raise DataError("--shell, --time-from and --unit go with --command.")
        return [sources.find(name) for name in names or kernels.DEFAULT]
    if names:
        raise DataError("Give either KERNELs or --command. Put the whole command in quotes.")
    return [Program(program, shell, time_from, unit, params)]


def _run(runner: "Runner", bar: ProgressBar) -> bool:
    """Whether it was interrupted."""
    try:
        with ending_like_ctrl_c(), bar:
            runner.run()
    except KeyboardInterrupt:
        return True
    return False


def _report(runner: "Runner", format: str, quiet: bool, plot: bool, show_models: bool) -> None:
    from perfmodels.cli.plot import write
    from perfmodels.views.display import render

    histories = runner.histories()
    if show_models and histories and not (quiet and format == "text"):
        show(render(histories, format, warn=warn))
    else:
        for history in histories:
            for series in history.series:
                for warning in (*series.warnings, *series.notes):
                    if not warning.startswith("Failed at"):
                        warn(f"{history.symbol} on {history.name_of(series)}: {warning}")
    for path in () if quiet else runner.saved:
        tell(f"Saved {path}")
    for failure in runner.left_out:
        warn(f"A size that was tried is left out. {failure}")
    for failure in runner.failures:
        tell(f"Error: {failure}")
    for history in histories if plot else ():
        tell(f"Wrote {write([history], None)}")


def _list(format: str) -> None:
    from perfmodels.calibration import kernels
    from perfmodels.views.tables import records

    show(records(kernels.catalogue(), ["kernel", "devices", "threads", "description"], format))
