"""The refusal of a table whose columns could be read in several ways: what each might be, and what would settle it."""

from collections.abc import Sequence

from perfmodels.common.text import printable
from perfmodels.importing.rates import rate_named
from perfmodels.importing.reader import Reading, Undecided
from perfmodels.importing.tables.columns import Column
from perfmodels.importing.tables.vocabulary import ROLES_OF_TIMES, Role

_MOST_COLUMNS = 20
_WIDEST = 30  # characters of a header or a cell
_MEANINGS = {
    Role.NAME: "the name",
    Role.SIZE: "the size",
    Role.COUNT: "a count of calls",
    Role.INDEX: "the number of the run",
    Role.SETTING: "a parameter",
    Role.ARCH: "the architecture",
    Role.UNIT: "the unit",
    Role.STATUS: "whether the run counts",
    Role.REMARK: "a remark",
    Role.DERIVED: "a rate or another result",
}
# Examples of a call's work, for the user to put right.
_WORK = {"bytes": "8*n", "flops": "2*n^3"}


def undecided(finding: str, columns: Sequence[Column], choices: Sequence[Reading]) -> Undecided:
    shown = columns[:_MOST_COLUMNS]
    headers = [printable(column.header[:_WIDEST]) for column in shown]
    examples = [printable(column.cells[0][:_WIDEST]) for column in shown]
    header_width, example_width = (max(map(len, texts)) for texts in (headers, examples))
    lines = [
        f"  {column.position:>2}  {header:<{header_width}}  {example:<{example_width}}  {_meaning(column)}"
        for column, header, example in zip(shown, headers, examples, strict=True)
    ]
    if len(columns) > len(shown):
        lines.append(f"  and {len(columns) - len(shown):,} more")
    return Undecided("\n".join([f"{finding} Its columns are:", *lines]), choices)


def _meaning(column: Column) -> str:
    if column.role in ROLES_OF_TIMES:
        return "a time" if column.says.unit else "a time, in a unit that the header does not make clear"
    if column.role in _MEANINGS:
        return _MEANINGS[column.role]
    if not column.numeric:
        return "a name or a variant"
    return "a size, a parameter, a time or a rate" if column.whole else "a time or a rate"


def reference(column: Column) -> str:
    """How an option names it."""
    is_plain = column.header.isprintable() and column.header[:1].isalpha() and len(column.header) <= _WIDEST
    return column.header if is_plain else str(column.position)


def as_times(*options: str) -> Reading:
    return Reading("For times", options, unit="ms")


def as_rates(column: Column, sizes_are_bytes: bool, *options: str) -> Reading:
    words = [column.header, *column.header.replace("(", " ").replace(")", " ").split()]
    rate = next(filter(None, map(rate_named, [*words, "GB/s"])))
    if rate.usual_work("bytes" if sizes_are_bytes else "n"):
        return Reading(f"For rates in {rate.text}", [*options, "--unit", rate.text])
    work = _WORK.get(rate.counts, "n")
    case = f"For rates in {rate.text}, if a call of size n does {work} {rate.counts}"
    return Reading(case, [*options, "--unit", rate.text, "--work", work])
