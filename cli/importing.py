"""perfmodel-import"""

import gc
from functools import cached_property
from typing import Any

import click

from perfmodels.cli.base import bad_usage, command, show_result
from perfmodels.cli.options import format_option, host_option, parsed_by, quiet_option, store_option, text_option
from perfmodels.cli.progress import ProgressBar
from perfmodels.common.units import parse_number, parse_unit, split_list

# Written out, since loading the readers would double the time of --help. --from takes every reader's name.
_FORMATS_IN_HELP = (
    "apex, kokkos, armci, csv, osu, gbench, nvbench, pytest-benchmark, hyperfine, extrap, nsys, imb, nccl, go, "
    "criterion, jmh, pyperf, asv, pytorch, pairs, time, json, xlsx"
)


class _Formats(click.Choice):  # type: ignore[type-arg]
    """The readers' names. They are looked up only when --from is given."""

    def __init__(self) -> None:
        self.case_sensitive = False

    @cached_property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from perfmodels.importing.registry import formats

        return tuple(formats())


def _unit(text: str) -> str:
    from perfmodels.importing.rates import rate_named

    if not rate_named(text):
        parse_unit(text)
    return text


@command(
    "perfmodel-import timings.csv --dry-run",
    "perfmodel-import runs/ --size-from 'n(\\d+)' --arch cuda0",
    "./solver 4096 | perfmodel-import - --size 4096 --match gemv",
    name="import",
    groups={
        "Which files and rows": "--from --pattern --sheet --encoding --match --keep-failed --skip-bad --program-energy",
        "The size": "--size --size-from --size-column --size-unit --size-log2",
        "Units": "--unit --work --decimal",
        "A table's columns": "--time-column --name-column --count-column --param-column --ignore-column",
        "Where it is stored": "--as --arch --label --repeats --replace --dry-run --host --store",
    },
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--from", "source", type=_Formats(), metavar="FORMAT", help=f"{_FORMATS_IN_HELP}. [default: by content]")
@text_option("--pattern", metavar="REGEX", help="Read any prints: 'n=(?P<size>\\d+) took (?P<time>\\S+)'.")
@text_option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@text_option("--encoding", metavar="NAME", help="As cp1250. [default: by content]")
@click.option(
    "--size",
    metavar="N",
    callback=parsed_by(lambda text: list(map(parse_number, split_list(text)))),
    help="For timings that have none; N,N,... gives each report of a file its own.",
)
@text_option("--size-from", metavar="REGEX", help="Take it from the path, as 'n(\\d+)', or else from the lines above.")
@text_option("--size-column", metavar="NAME", help="The column or parameter that is the size.")
@text_option("--size-unit", metavar="UNIT", help="What the size counts, as bytes. [default: n]")
@click.option("--size-log2", is_flag=True, help="The sizes are exponents: 10 means 1,024.")
@text_option("--time-column", metavar="NAME", multiple=True, help="A column or metric that is a time. Repeatable.")
@text_option("--name-column", metavar="NAME", help="The column that names the kernel.")
@text_option("--count-column", metavar="NAME", help="The calls that each time is the total of.")
@text_option("--param-column", metavar="NAME", multiple=True, help="A column that is a setting. Repeatable.")
@text_option("--ignore-column", metavar="NAME", multiple=True, help="A column to leave out. Repeatable.")
@click.option("--unit", metavar="UNIT", callback=parsed_by(_unit), help="Of times, as ms, or of rates, as GB/s.")
@text_option("--work", metavar="W", help="For rates: the bytes or operations of one call, as 12*n for a size n.")
@click.option("--keep-failed", is_flag=True, help="Keep runs whose exit code is not 0.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1,234 could be either.")
@text_option("--match", metavar="PATTERN", multiple=True, help="Only names with this text or regex. Repeatable.")
@text_option("--as", "symbol", metavar="SYMBOL", help="Store under this name.")
@text_option("-a", "--arch", metavar="A", help="What it ran on: cpu, cpu:8, cuda0. [default: as the file says]")
@text_option("--label", metavar="L", help="Name the revision. Imports with one label pool.")
@click.option("--repeats", is_flag=True, help="Several reports in one file are repetitions: pool them.")
@click.option("--program-energy", is_flag=True, help="Also store the energy that APEX sampled, as 'program'.")
@click.option("--replace", is_flag=True, help="Drop earlier imports of these files, as after a correction.")
@click.option("--skip-bad", is_flag=True, help="Import the other files even if some cannot be read.")
@click.option("--dry-run", is_flag=True, help="Show what would be imported, and store nothing.")
@quiet_option
@format_option
@host_option
@store_option
def import_(files: tuple[str, ...], source: str | None, format: str, quiet: bool, **options: Any) -> None:
    """Store the timings in each FILE, in every file of a folder, or with - in standard input.

    It reads the outputs of APEX, Kokkos, ARMCI, OSU, Google Benchmark, nvbench, pytest-benchmark, hyperfine, Extra-P,
    nsys, the Intel MPI Benchmarks, nccl-tests, Go, criterion, JMH, pyperf, asv and PyTorch's profiler, a program's own
    lines such as 'n=100 time=0.5 s', what the command 'time' prints, and tables in CSV, TSV, JSON or .xlsx.
    """
    from perfmodels.importing.api import import_files
    from perfmodels.importing.settings import Settings

    with bad_usage():
        arch = options["arch"] and options["arch"].lower()
        checked = {name: options[name] for name in ("size_from", "label", "pattern", "encoding")}
        Settings(sizes=options["size"] or (), arch=arch, **checked)
    gc.disable()  # a large file makes millions of objects, none in a cycle
    click.get_current_context().call_on_close(gc.enable)
    with ProgressBar(delay=1, hidden=quiet) as bar:
        result = import_files(*files, format=source, progress=bar.update, **options)
    show_result(result, format)
