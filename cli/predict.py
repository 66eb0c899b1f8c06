"""perfmodel-predict"""

import functools
import math
import re
from typing import TYPE_CHECKING, Any

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show_result
from perfmodels.cli.options import (
    MODELS,
    format_option,
    launch_option,
    level_option,
    parse_probability,
    parsed_by,
    refuse,
    selects,
    terms_option,
    transfers_option,
    verbose_option,
    weak_option,
)
from perfmodels.cli.terms import with_terms
from perfmodels.common.notes import warn_user
from perfmodels.common.text import quoted
from perfmodels.common.units import (
    MOST_SIZES,
    parse_setting,
    parse_values,
    split_assignment,
)
from perfmodels.errors import DataError, NotFoundError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.measurements.history import History
    from perfmodels.prediction.analysis import Adjustment


def _axis(text: str) -> tuple[str, list[Any]]:
    if "=" not in text:
        return "size", parse_values(text)
    name, values = split_assignment(text)
    return name, parse_setting(values)


def _limits(texts: tuple[str, ...]) -> dict[str, float] | None:
    if not texts:
        return None
    from perfmodels.measurements.metrics import parse_limit

    # A comma after a digit is part of a number, and so a mistake.
    limits = [parse_limit(part) for text in texts for part in re.split(r"(?<!\d),", text)]
    return {metric: min(amount for own, amount in limits if own == metric) for metric, _ in limits}


def _workers(text: str) -> dict[str, int]:
    workers: dict[str, int] = {}
    for part in text.split(","):
        name, _, count = part.strip().partition("=")
        if not name or not count.isdecimal() or name in workers:
            raise DataError(f"{quoted(part)} is not a count of a new kind of worker. Write cpu=12,cuda0=1.")
        workers[name] = int(count)
    return workers


@command(
    "perfmodel-predict gemm 3000 8k",
    "perfmodel-predict gemm --within 10ms --within 8GB",
    "perfmodel-predict gemm_mnk m=512 n=64 k=4096",
    quick=True,
    groups={
        "The question": "--within --quantile --workers --suggest",
        "The model": "--level --model --terms --weak --with-transfers --launch",
    },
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
@click.option(
    "--quantile",
    metavar="P",
    callback=parsed_by(parse_probability),
    help="Predict this quantile of single calls, as 0.99.",
)
@transfers_option
@click.option(
    "--workers",
    metavar="ARCH=N,...",
    callback=parsed_by(_workers),
    help="For a sum: the least time on this mix, as cpu=12,cuda0=1.",
)
@level_option
@click.option("--model", type=MODELS, default="best", help="The predictor, or one of the formulas. [default: best]")
@click.option("--suggest", is_flag=True, help="Name the measurements that would most narrow the answer.")
@weak_option
@launch_option
@terms_option
@verbose_option
@format_option
@selects
def predict(
    symbol: str,
    sizes: tuple[tuple[str, list[Any]], ...],
    within: dict[str, float] | None,
    quantile: float | None,
    with_transfers: bool,
    workers: dict[str, int] | None,
    level: float,
    model: str,
    suggest: bool,
    weak: bool,
    launch: bool | None,
    terms: str | None,
    verbose: bool,
    format: str,
    selection: "Selection",
) -> None:
    """Predict how long SYMBOL takes and how much memory it needs, at each SIZE on each architecture.

    SYMBOL may also be a sum of calls, as '16*potrf(256) + 680*gemm(256)', whose variables follow as NAME=VALUE.
    """
    given: dict[str, list[Any]] = {}
    for name, values in sizes:
        given.setdefault(name, []).extend(values)
    grid = {name: values for name, values in given.items() if not isinstance(values[0], str)}
    count = math.prod(map(len, grid.values()))
    if count > MOST_SIZES:
        raise click.UsageError(f"These are {count:,} points, and the limit is {MOST_SIZES:,}. Ask for fewer.")
    if _is_sum(symbol, selection):
        refuse(["within", "quantile", "model", "suggest", "weak", "terms"], "does not go with a sum")
        if any(name == "size" for name, _ in sizes) and not re.search(r"\bsize\b", symbol):
            raise click.UsageError("In a sum each size goes into its call, as in 'gemm(256)' or 'gemm(b)' b=256.")
        _sum(symbol, given, workers, level, launch, with_transfers, format, selection)
        return
    refuse(["workers"], "goes with a sum of calls, such as '680*gemm(256)'")
    if within is None and not grid:
        raise click.UsageError("Give a SIZE, or a time with --within, after the SYMBOL: perfmodel-predict gemm 4096.")
    if within is not None and "size" in grid and len(grid) == 1 and count > 1:
        raise click.UsageError("--within finds the size. Give either sizes or --within.")
    from perfmodels.prediction import predicting

    history, numbers = selection.load(symbol).split_grid(given)
    result = predicting.predict(
        with_terms(history, terms, selection.store),
        numbers,
        within=within,
        level=level,
        model=model,
        launch=launch,
        weak=weak,
        suggest=suggest,
        store=selection.store,
        quantile=quantile,
        adjustment=_copies(history, selection) if with_transfers else None,
    )
    show_result(result, format)
    for note in [*result.warnings, *(result.minor_warnings if verbose else ())]:
        warn_user(note)


def _is_sum(text: str, selection: "Selection") -> bool:
    """A symbol or a file of that very name wins."""
    if "(" not in text:
        return False
    try:
        selection.load(text)
    except NotFoundError:
        return not selection.catalog.store.run_folders(text)
    return False


def _copies(history: "History", selection: "Selection") -> "Adjustment | None":
    from perfmodels.comparison.ranking.transfers import Transfers
    from perfmodels.sums.copies import copies_for

    return copies_for(history, Transfers(selection.store), functools.cache(warn_user))


def _sum(
    expression: str,
    grid: dict[str, Any],
    workers: dict[str, int] | None,
    level: float,
    launch: bool | None,
    with_transfers: bool,
    format: str,
    selection: "Selection",
) -> None:
    from perfmodels.comparison.ranking.transfers import Transfers
    from perfmodels.sums.costs import Costs
    from perfmodels.sums.totals import add_up

    costs = Costs(selection, level, launch, Transfers(selection.store) if with_transfers else None)
    result = add_up(expression, grid, costs, workers)
    show_result(result, format)
    for note in result.warnings:
        warn_user(note)
