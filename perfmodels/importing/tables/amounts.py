"""Columns of memory and energy, which become series of their own beside the time."""

import math
import re
from typing import NamedTuple

import numpy as np

from perfmodels.common.units import size_suffix
from perfmodels.importing.tables.cells import Cells, Codes
from perfmodels.importing.tables.columns import Column
from perfmodels.importing.tables.numbers import Notation, number
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.metrics import ENERGY, MEMORY
from perfmodels.measurements.metrics.energy import JOULES

_GAP = r"[\s_.-]*"
_UNIT = rf"(?:{_GAP}(?:in{_GAP})?[(\[/]?\s*(?:in )?(?P<unit>[a-zµ]{{1,9}})\s*[)\]]?)?"
_QUALIFIER = r"(?:peak|max|maximum|mean|avg|used|usage|use|consumed|consumption|total|package|pkg|cpu|gpu)"
# The whole header has to be understood, so that `memory bandwidth` and `memory limit` are no amounts.
_HEADERS = {
    metric: re.compile(rf"(?:{_QUALIFIER}{_GAP})*(?:{nouns})(?:{_GAP}{_QUALIFIER})*{_UNIT}", re.IGNORECASE)
    for metric, nouns in ((MEMORY.name, "memory|mem|rss|vmhwm"), (ENERGY.name, "energy"))
}
_AMOUNT = re.compile(r"(.*\d)\s*([^\W\d_]*)")
_JOULES = {**JOULES, "j": 1.0, "joule": 1.0, "joules": 1.0, "uj": 1e-6, "mj": 1e-3, "kj": 1e3, "Wh": 3600, "kWh": 3.6e6}


class Amount(NamedTuple):
    column: Column
    metric: str
    unit: str
    """As the header has it, if it does."""


def amount_in(column: Column) -> Amount | None:
    """The column as an amount, if its header names one and it or the cells state the unit."""
    for metric, pattern in _HEADERS.items():
        if not (header := pattern.fullmatch(column.header.strip())):
            continue
        if metric == MEMORY.name and "total" in column.header.lower():
            return None  # the machine's
        amount = Amount(column, metric, header["unit"] or "")
        units = {
            cell[2] or amount.unit for cell in map(_AMOUNT.fullmatch, column.cells.texts) if cell and cell[1] != "0"
        }
        if units and all(_factor(metric, unit) for unit in units):
            return amount
    return None


def values_of(amount: Amount, notation: Notation, lines: Codes) -> Floats:
    """In bytes or joules; NaN where a cell has none."""
    cells = amount.column.cells
    parts = {text: found for text in cells.texts if (found := _AMOUNT.fullmatch(text)) and number(found[1])}
    digits = cells.coded(lambda text: parts[text][1] if text in parts else "", lambda _: "")
    numbers = notation.read(Cells(digits.values, digits.codes), lines).values
    values = dict.fromkeys(cells.texts, math.nan)
    for text, found in parts.items():
        values[text] = (numbers[found[1]] or 0) * (_factor(amount.metric, found[2] or amount.unit) or 0)
    amounts = cells.floats(values, _factor(amount.metric, amount.unit) or 0)
    return np.where(amounts > 0, amounts, np.nan)


def _factor(metric: str, unit: str) -> float | None:
    if metric == ENERGY.name:
        return _JOULES.get(unit)
    # A bare K, M or G is a power of 1024, as Slurm and top print them.
    scale = size_suffix(unit, bare_base=1024) if unit else None
    return scale.factor if scale else None
