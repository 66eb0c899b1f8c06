"""perfmodel-explain"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show_result, tell
from perfmodels.cli.options import format_option, parsed_by, picture_path, refuse, selects, text_option
from perfmodels.common.units import parse_size

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection


@command(
    "perfmodel-explain pipeline --at 20M",
    "perfmodel-explain pipeline --at 20M -o parts.png",
    "perfmodel-explain runs/ --size-from 'n(\\d+)' --at 1M",
)
@click.argument("subjects", metavar="SYMBOL | FILE...", nargs=-1, required=True, shell_complete=completion.symbols)
@click.option("--at", metavar="SIZE", callback=parsed_by(parse_size), help="The size. [default: the largest measured]")
@text_option("--size-from", metavar="REGEX", help="For reports: take each one's size from its path, as 'n(\\d+)'.")
@click.option(
    "-o", "--output", metavar="FILE", callback=parsed_by(picture_path), help="Draw the shares: .png, .svg or .pdf."
)
@format_option
@selects
def explain(
    subjects: tuple[str, ...],
    at: int | None,
    size_from: str | None,
    output: Path | None,
    format: str,
    selection: "Selection",
) -> None:
    """Show which part of SYMBOL costs the most at a size, and name a function that grows faster than n log n.

    It also reads the reports of Kokkos, APEX, nsys or PyTorch from runs of one program at several sizes.
    """
    from perfmodels.catalog.timer_parts import parts_in_files
    from perfmodels.measurements.part_growth import PartGrowth
    from perfmodels.prediction import explaining

    refuse(["metric", "energy", "salvage"], "does not go with the parts, which are of the time")
    if size_from:
        result = explaining.explain("the program", PartGrowth(parts_in_files(subjects, size_from)), at)
    elif len(subjects) > 1 or selection.catalog.means_file(subjects[0]):
        raise click.UsageError("Give one SYMBOL, or reports with --size-from, which tells their sizes: 'n(\\d+)'.")
    else:
        result = explaining.explain_symbol(selection, subjects[0], at)
    show_result(result, format)
    if output:
        from perfmodels.common.files import write_output
        from perfmodels.views.plots.shares_plot import picture

        write_output(output, picture(result, output.suffix.removeprefix(".").lower()))
        tell(f"Wrote {output}")
