"""What the commands that take measurements share."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from perfmodels.cli.options import parsed_by, text_option
from perfmodels.common.units import parse_duration, parse_setting, parse_sizes, split_assignment
from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.measurements.history import History

RESUMABLE = "What was measured is saved, and --resume measures the rest."


class Outcome(NamedTuple):
    """What is left to do once a calibration has been shown: the histories to plot, and how to exit."""

    histories: "list[History]"
    succeeded: bool
    verdicts: tuple[str, ...] = ()
    """Those of --at-most."""

    @property
    def exit_code(self) -> int:
        if "fail" in self.verdicts:
            return 3
        if not self.succeeded:
            return 1
        return 4 if "unsure" in self.verdicts else 0


def _all_sizes(texts: tuple[str, ...]) -> list[int] | None:
    return [size for text in texts for size in parse_sizes(text)] or None


def _parameters(texts: tuple[str, ...]) -> dict[str, list[float] | list[str]]:
    found = {name: parse_setting(values) for name, values in map(split_assignment, texts)}
    if len(found) < len(texts):
        raise DataError("A --param is given twice. Put all its values in one, as in m=64,128.")
    return found


in_seconds = parsed_by(lambda text: parse_duration(text, bare="s"))

sizes_option = click.option(
    "--sizes",
    metavar="SIZES",
    multiple=True,
    callback=parsed_by(_all_sizes, together=True),
    help="64,128,1k or 4Ki or 1e6; 64..4096 doubles; 1k..1M:x10 and 10..50:+10 step. [default: chosen to fit]",
)
param_option = click.option(
    "--param",
    metavar="NAME=VALUES",
    multiple=True,
    callback=parsed_by(_parameters, together=True),
    help="A further axis: block=8..512, or words as in kind=lu,qr.",
)
dtype_option = click.option(
    "--dtype", metavar="T", multiple=True, help="float64, float32, float16 or bfloat16. [default: float64]"
)
timeout_option = click.option(
    "--timeout",
    metavar="SECONDS",
    callback=in_seconds,
    help="Give up on a call. [default: 6 budgets and at least 10; none for built-in kernels; 60 for MPI]",
)
build_option = text_option("--build", metavar="COMMAND", help="Run this first in a copy of each side, as 'make'.")


def program_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that name programs to time, and pass them on as one `commands`."""

    @text_option(
        "--command",
        "programs",
        metavar="COMMAND",
        multiple=True,
        help="Time a program; {size} is the size. Repeatable.",
    )
    @click.option("--shell", is_flag=True, help="Run --command through the shell.")
    @text_option("--setup", metavar="COMMAND", help="Make its inputs before each run, untimed, through the shell.")
    @text_option("--time-from", metavar="REGEX", help="Read the time from the program's output: 'took (\\S+) ms'.")
    @text_option("--unit", metavar="UNIT", help="The unit of that time, if the output has none: s, ms, us, ns.")
    @functools.wraps(function)
    def with_commands(
        programs: tuple[str, ...], shell: bool, setup: str | None, time_from: str | None, unit: str | None, **rest: Any
    ) -> None:
        from perfmodels.calibration.plan.commands import Commands

        function(commands=Commands(programs, shell, time_from, unit, setup), **rest)

    return with_commands
