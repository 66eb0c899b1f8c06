"""The columns that say that a row is no timing: its run failed, or was a warm-up."""

import re

from perfmodels.importing.tables import vocabulary
from perfmodels.importing.tables.columns import Column

_FAILED = re.compile(r"fail.*|err.*|time[ d_-]*out|false|no|oom|crash.*|wrong.*|invalid|skip.*|abort.*|killed", re.I)
_NO = re.compile(r"0(?:[.,:]0)?|false|no|n|", re.IGNORECASE)  # Slurm's exit code is 0:0
_YES = re.compile(r"true|yes|y", re.IGNORECASE)


def spoiling_cells(column: Column, keep_failed: bool) -> set[str]:
    """The values in a column of status that make a row unusable."""
    key, cells = column.key.replace("_", ""), set(column.cells.texts)
    if keep_failed and key not in vocabulary.WARM_UP:
        return set()
    if key in vocabulary.BAD_UNLESS_ZERO:
        return {cell for cell in cells if not _NO.fullmatch(cell)}
    if key in vocabulary.WARM_UP:  # any other numbers say how many warm-ups came before
        return {"1"} if cells == {"0", "1"} else set(filter(_YES.fullmatch, cells))
    is_false = {"0"} if key in vocabulary.GOOD_IF_TRUE else set()
    return is_false | set(filter(_FAILED.fullmatch, cells))
