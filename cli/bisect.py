"""perfmodel-bisect"""

import sys
from pathlib import Path
from typing import Any

import click

from perfmodels.cli import completion
from perfmodels.cli.base import bad_usage, command, show_result
from perfmodels.cli.measuring import (
    build_option,
    in_seconds,
    param_option,
    program_options,
    sizes_option,
    timeout_option,
)
from perfmodels.cli.options import format_option, metric_option, parsed_by, quiet_option, text_option
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.units import parse_threshold


@command(
    "perfmodel-bisect bench.py:solve v1.0..main",
    "perfmodel-bisect tests/test_speed.py::test_parse HEAD~50..HEAD --fail-above 10%",
    "perfmodel-bisect --command './solver {size}' --build make v1.0..main",
    groups={
        "What to measure": "--fail-above --faster --build --sizes --param --arch --metric --budget --timeout",
    },
)
@click.argument("words", metavar="KERNEL GOOD..BAD", nargs=-1, shell_complete=completion.kernels)
@click.option(
    "--fail-above",
    metavar="PERCENT",
    default="5%",
    callback=parsed_by(parse_threshold),
    help="The least slowdown to look for. [default: 5%]",
)
@click.option("--faster", is_flag=True, help="Find the commit that made it faster instead.")
@build_option
@program_options
@sizes_option
@param_option
@text_option("-a", "--arch", metavar="A", multiple=True, help="cpu, cpu:8, cuda0. [default: all that suit]")
@metric_option
@click.option("--budget", metavar="SECONDS", default="5", callback=in_seconds, help="For each comparison. [default: 5]")
@timeout_option
@quiet_option
@format_option
def bisect(
    words: tuple[str, ...], commands: Any, param: Any, metric: str | None, quiet: bool, format: str, **settings: Any
) -> None:
    """Find the commit between GOOD and BAD that made KERNEL slower. Your working tree is never touched.

    KERNEL is file.py:function, a pytest or asv suite, or a --command. It exits 0 if it finds the commit or that there
    is no slowdown, and 4 if no single commit can be named.
    """
    from perfmodels.calibration.paired import bisecting
    from perfmodels.calibration.paired.settings import project_settings
    from perfmodels.calibration.sampling.interruption import ending_like_ctrl_c

    if len(words) + len(commands.lines) != 2 or not words:
        raise click.UsageError("Give a KERNEL or a --command, and then the range, as in bench.py:solve v1.0..main.")
    settings["build"] = settings["build"] or project_settings(Path.cwd()).build
    with bad_usage(), ending_like_ctrl_c(), ProgressBar(hidden=quiet) as bar:
        (what,) = commands.programs(tuple(param), in_tree=True) or words[:1]
        found = bisecting.bisect(
            what, words[-1], params=param, metric=metric or "time", progress=bar.update, **settings
        )
    show_result(found, format)
    sys.exit(found.exit_code)
