"""perfmodel-predict"""

import math
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show_result
from perfmodels.cli.options import MODELS, format_option, launch_option, parsed_by, selects, terms_option
from perfmodels.common.notes import warn_user
from perfmodels.common.text import quoted
from perfmodels.common.units import MOST_SIZES, parse_duration, parse_percent, parse_values, split_assignment
from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection


def _axis(text: str) -> tuple[str, list[float]]:
    name, values = split_assignment(text) if "=" in text else ("size", text)
    return name, parse_values(values)


def _level(text: str) -> float:
    try:
        return parse_percent(text)
    except DataError:
        raise DataError(f"{quoted(text)} is not a level between 0 and 1. Write 0.9 or 90%.") from None


@command(
    "perfmodel-predict gemm 3000 8k",
    "perfmodel-predict gemm --within 10ms",
    "perfmodel-predict gemm_mnk m=512 n=64 k=4096",
)
@click.argument("symbol", shell_complete=completion.symbols)
@click.argument("sizes", metavar="[SIZE | NAME=VALUE]...", nargs=-1, callback=parsed_by(_axis))
@click.option(
    "--within", metavar="TIME", callback=parsed_by(parse_duration), help="Find the largest size within, say, 10ms."
)
@click.option("--level", metavar="P", default="0.9", callback=parsed_by(_level), help="Of the interval. [default: 0.9]")
@click.option("--model", type=MODELS, default="best", help="The predictor, or one of the formulas. [default: best]")
@launch_option
@terms_option
@format_option
@selects
def predict(
    symbol: str,
    sizes: tuple[tuple[str, list[float]], ...],
    within: float | None,
    level: float,
    model: str,
    launch: bool | None,
    terms: str | None,
    format: str,
    selection: "Selection",
) -> None:
    """Predict how long SYMBOL takes at each SIZE on each architecture, with an interval."""
    grid: dict[str, list[float]] = {}
    for name, values in sizes:
        grid.setdefault(name, []).extend(values)
    count = math.prod(map(len, grid.values()))
    if within is None and not grid:
        raise click.UsageError("Give a SIZE, or a time with --within, after the SYMBOL: perfmodel-predict gemm 4096.")
    if within is not None and "size" in grid and len(grid) == 1 and count > 1:
        raise click.UsageError("--within finds the size. Give either sizes or --within.")
    if count > MOST_SIZES:
        raise click.UsageError(f"These are {count:,} points, and the limit is {MOST_SIZES:,}. Ask for fewer.")
    from perfmodels.prediction import predicting

    result = predicting.predict(
        selection.load(symbol), grid, within=within, level=level, model=model, terms=terms, launch=launch
    )
    show_result(result, format)
    for note in result.warnings:
        warn_user(note)
