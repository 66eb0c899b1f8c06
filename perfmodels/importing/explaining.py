"""Saying how files were read, so that a wrong column or unit is seen at once."""

from collections.abc import Sequence
from pathlib import PurePath

from perfmodels.common.text import printable, quoted
from perfmodels.common.units import format_size
from perfmodels.importing.placed import Placed, grouped
from perfmodels.measurements.metrics import TIME, metric_named

_MOST_WAYS = 5
_LONGEST_NAME = 60


def readings(placed: Sequence[Placed]) -> tuple[str, ...]:
    """A line for each way in which files were read, with the first timing as an example."""
    usable = (one for one in placed if one.timing.is_usable)
    ways = grouped(usable, lambda one: (one.source.report.layout, one.source.report.columns))
    examples = [min(members, key=lambda one: one.timing.metric != TIME.name) for members in ways.values()]
    return tuple(map(_reading, examples[:_MOST_WAYS]))


def _reading(one: Placed) -> str:
    timing, columns = one.timing, one.source.report.columns
    verb = "takes" if timing.metric == TIME.name else "uses"
    example = f"{quoted(one.symbol[:_LONGEST_NAME])} {verb} {metric_named(timing.metric).format(timing.mean)}"
    if one.size is not None:
        size = format_size(one.size)
        named = f"{one.size_name} =" if one.size_name else "size"
        example += f" at {named} {size}" if one.size_unit == "n" else f" at {size} {one.size_unit}"
    elif one.params:
        example += " at " + ", ".join(f"{printable(name)} = {value:,g}" for name, value in one.params.items())
    file = printable(PurePath(one.source.file).name)
    return f"{file}: {columns}. For example, {example}." if columns else f"{file}: for example, {example}."
