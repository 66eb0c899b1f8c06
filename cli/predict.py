"""perfmodel-predict"""

import math
import re
from typing import TYPE_CHECKING, Any

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show_result
from perfmodels.cli.options import MODELS, format_option, launch_option, parsed_by, selects, terms_option, weak_option
from perfmodels.cli.terms import with_terms
from perfmodels.common.notes import warn_user
from perfmodels.common.text import quoted
from perfmodels.common.units import (
    MOST_SIZES,
    parse_percent,
    parse_setting,
    parse_values,
    split_assignment,
)
from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection


def _axis(text: str) -> tuple[str, list[Any]]:
    if "=" not in text:
        return "size", parse_values(text)
    name, values = split_assignment(text)
    return name, parse_setting(values)


def _limits(texts: tuple[str, ...]) -> dict[str, float] | None:
    if not texts:
        return None
    from perfmodels.model.metrics import parse_limit

    # A comma after a digit is part of a number, and so a mistake.
    return dict(parse_limit(part) for text in texts for part in re.split(r"(?<!\d),", text))


def _level(text: str) -> float:
    try:
        return parse_percent(text)
    except DataError:
        raise DataError(f"{quoted(text)} is not a level between 0 and 1. Write 0.9 or 90%.") from None


@command(
    "perfmodel-predict gemm 3000 8k",
    "perfmodel-predict gemm --within 10ms --within 8GB",
    "perfmodel-predict gemm_mnk m=512 n=64 k=4096",
    "perfmodel-predict solver nodes=64,128",
)
@click.argument("symbol", shell_complete=completion.symbols)
@click.argument("sizes", metavar="[SIZE | NAME=VALUE]...", nargs=-1, callback=parsed_by(_axis))
@click.option(
    "--within",
    metavar="LIMIT",
    multiple=True,
    callback=parsed_by(_limits, together=True),
    help="Find the largest size within a time, a memory or an energy: 10ms, 8GB, 5J. Repeatable.",
)
@click.option("--level", metavar="P", default="0.9", callback=parsed_by(_level), help="Of the interval. [default: 0.9]")
@click.option("--model", type=MODELS, default="best", help="The predictor, or one of the formulas. [default: best]")
@click.option("--suggest", is_flag=True, help="Name the measurements that would most narrow the answer.")
@weak_option
@launch_option
@terms_option
@format_option
@selects
def predict(
    symbol: str,
    sizes: tuple[tuple[str, list[Any]], ...],
    within: dict[str, float] | None,
    level: float,
    model: str,
    suggest: bool,
    weak: bool,
    launch: bool | None,
    terms: str | None,
    format: str,
    selection: "Selection",
) -> None:
    """Predict how long SYMBOL takes and how much memory it needs, at each SIZE on each architecture."""
    grid: dict[str, list[float]] = {}
    choices: dict[str, list[str]] = {}
    for name, values in sizes:
        (choices if isinstance(values[0], str) else grid).setdefault(name, []).extend(values)
    count = math.prod(map(len, grid.values()))
    if within is None and not grid:
        raise click.UsageError("Give a SIZE, or a time with --within, after the SYMBOL: perfmodel-predict gemm 4096.")
    if within is not None and "size" in grid and len(grid) == 1 and count > 1:
        raise click.UsageError("--within finds the size. Give either sizes or --within.")
    if count > MOST_SIZES:
        raise click.UsageError(f"These are {count:,} points, and the limit is {MOST_SIZES:,}. Ask for fewer.")
    from perfmodels.prediction import predicting

    history = with_terms(selection.load(symbol).with_choices(choices), terms, selection.store)
    result = predicting.predict(
        history,
        grid,
        within=within,
        level=level,
        model=model,
        launch=launch,
        weak=weak,
        suggest=suggest,
        store=selection.store,
    )
    show_result(result, format)
    for note in result.warnings:
        warn_user(note)
