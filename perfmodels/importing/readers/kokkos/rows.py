"""From the rows of the kernel timer's text to timings. Times that it rounded away are recovered from percentages."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodels.importing.parsing.cells import Printed, best_of, most_exact
from perfmodels.importing.reader import Program, Report, Timing

# In the layout that does not mark regions, up to so many are sought among so many of the longest rows.
_MOST_REGIONS = 4
_LIKELY_REGIONS = 24
_PRECISE_TOTAL = 0.01  # a total whose digits leave less open is taken as it stands


class Row(NamedTuple):
    name: str
    tag: str | None
    """Its type in lower case, such as "parfor" or "region", in the layouts that print one."""
    total: Printed
    calls: int
    mean: Printed
    percent_of_kernels: Printed | None
    percent_of_program: Printed | None


@dataclass
class Output:
    """What one run has printed."""

    preamble: str = ""
    layout: str = "no rows"
    rows: list[Row] = field(default_factory=list)
    sections: set[str] = field(default_factory=set)
    summary: dict[str, Printed] = field(default_factory=dict)
    """The totals below the rows, by their names in `Program`."""


def report_of(output: Output) -> Report:
    tagged = [row for row in output.rows if row.tag]
    rows = tagged or output.rows  # beside tagged rows, the others are the program's own
    summary = output.summary
    calls = round(summary["kernel_calls"].value) if "kernel_calls" in summary else None
    regions = {index for index, row in enumerate(rows) if row.tag == "region"} if tagged else _find_regions(rows, calls)
    of_kernels = _one_percent([(row.total, row.percent_of_kernels) for row in rows], summary.get("kernel_seconds"))
    of_program = _one_percent([(row.total, row.percent_of_program) for row in rows], summary.get("seconds"))

    report = Report(layout=f"Kokkos text, {output.layout}", preamble=output.preamble)
    for index, row in enumerate(rows):
        report.timings.append(_timing(row, of_kernels, of_program, is_region=index in (regions or ())))
    report.program = Program(
        seconds=_seconds(summary.get("seconds"), of_program),
        kernel_seconds=_seconds(summary.get("kernel_seconds"), of_kernels),
        kernel_calls=calls,
        nested=regions is None,
    )
    listed = sum(timing.calls or 0 for timing in report.timings if timing.kind == "kernel")
    if regions is None:
        report.notes.append("This layout does not mark regions, so some of these kernels may be regions.")
    elif calls is None:
        report.notes.append("The report has no summary, so it may be cut short and lack kernels.")
    elif listed != calls:
        report.notes.append(
            f"The summary counts {calls:,} calls and the rows have {listed:,}, so some rows are missing."
        )
    return report


def _timing(row: Row, of_kernels: Printed | None, of_program: Printed | None, is_region: bool) -> Timing:
    from_shares = []
    for percent, seconds in ((row.percent_of_kernels, of_kernels), (row.percent_of_program, of_program)):
        if percent and seconds:
            from_shares.append(percent.times(seconds).scaled(1 / row.calls))
    time = best_of([row.total.scaled(1 / row.calls), row.mean], from_shares)
    return Timing(
        name=row.name,
        mean=time.value,
        rounding=time.slack,
        recovered=row.total.value == 0,
        calls=row.calls,
        kind="region" if is_region else "kernel",
    )


def _one_percent(totals_and_shares: list[tuple[Printed, Printed | None]], stated: Printed | None) -> Printed | None:
    """The seconds in 1% of a column: as its rows imply, or from the whole that the summary states."""
    candidates = [total.over(share) for total, share in totals_and_shares if share and share.value > 0]
    if stated:
        candidates.append(stated.scaled(0.01))
    positive = [seconds for seconds in candidates if seconds.value > 0]
    return most_exact(positive) if positive else None


def _seconds(stated: Printed | None, one_percent: Printed | None) -> float | None:
    if stated and (stated.doubt < _PRECISE_TOTAL or not one_percent):
        return stated.value
    return 100 * one_percent.value if one_percent else None


def _find_regions(rows: list[Row], calls: int | None) -> set[int] | None:
    """The oldest layout mixes them in. They are the one set without which the calls and the percentages add up."""
    if calls is None:
        return None
    shares = [row.percent_of_kernels or Printed(0, 100) for row in rows]
    surplus_calls = sum(row.calls for row in rows) - calls
    surplus_percent = sum(share.value for share in shares) - 100
    slack = sum(share.slack for share in shares) + 1e-3

    def explains_surplus(chosen: tuple[int, ...]) -> bool:
        if sum(rows[index].calls for index in chosen) != surplus_calls:
            return False
        return abs(sum(shares[index].value for index in chosen) - surplus_percent) <= slack

    likely = sorted(range(len(rows)), key=lambda index: -shares[index].value)[:_LIKELY_REGIONS]
    subsets = (chosen for count in range(_MOST_REGIONS + 1) for chosen in itertools.combinations(likely, count))
    fitting = list(filter(explains_surplus, subsets))
    return set(fitting[0]) if len(fitting) == 1 else None
