"""APEX's screen output. Its columns differ by version and by table, so each table's own header names them."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodels.importing.document import Document, Line, preamble
from perfmodels.importing.parsing.cells import Printed, best_of, most_exact, printed, stray, unexpected
from perfmodels.importing.reader import Hints, Program, Reader, Report
from perfmodels.importing.readers.apex import names

_HEADER = re.compile(
    r"\b(?P<title>Action|Counter|(?:[CG]PU[ \t])?Timers?)[ \t]++:[ \t]++(?P<labels>#(?:calls|samp)[^\n]*)"
)
_CLOCK = re.compile(r"\s*(?P<name>Elapsed time|Available CPU time)(?: on (?:all ranks|rank \d+))?:\s+(?P<seconds>\S+)")
_VERSION = re.compile(r"APEX Version: (\S+)")
_ABSENT = re.compile(r"-+n/a-+|-?nan|-?inf")
_ELAPSED = "Elapsed time"
_INSTEAD_OF_NUMBERS = ("DISABLED", "Not called")
_CSV_ADVICE = "APEX prints too few decimals for such short timers. Run it with APEX_CSV_OUTPUT=1 and import the CSV."


class _Timer(NamedTuple):
    line: Line
    name: str
    on_gpu: bool
    cells: dict[str, Printed | None]


@dataclass
class _Run:
    """The output of one run, as far as it has been read."""

    report: Report = field(default_factory=lambda: Report(layout="APEX screen output", advice=_CSV_ADVICE))
    titles: set[str] = field(default_factory=set)
    clocks: dict[str, Printed] = field(default_factory=dict)
    timers: list[_Timer] = field(default_factory=list)


@dataclass
class _Table:
    title: str
    labels: list[str]
    has_rows: bool = False
    may_have_ended: bool = False
    """Whether a rule or an empty line has followed its rows. What comes next may be the program's own."""

    @property
    def fewest_cells(self) -> int:
        """A header may name its further columns in several words each, so a row may have fewer cells than labels."""
        needed = [index for index, label in enumerate(self.labels) if label in ("total", "stddev", "%total")]
        return max(needed, default=1) + 1


def read(document: Document, hints: Hints) -> list[Report]:
    lines = [Line(number, text.replace("\t", " ")) for number, text in document.lines_around(_HEADER)]
    runs, table = [_Run()], None
    for index, line in enumerate(lines):
        header, clock, version = _HEADER.search(line.text), _CLOCK.match(line.text), _VERSION.search(line.text)
        begins_output = version or (clock and clock["name"] == _ELAPSED)
        if (header and header["title"] in runs[-1].titles) or (begins_output and runs[-1].titles):
            runs.append(_Run())
        run = runs[-1]
        if header:
            if not run.titles:
                run.report.preamble = preamble(lines, index)
            run.titles.add(header["title"])
            table = _Table(header["title"], re.sub(r"%\s+", "%", header["labels"]).replace("|", " ").split())
        elif version:
            run.report.versions["apex"], table = version[1], None
        elif clock and (seconds := printed(clock["seconds"])):
            run.clocks[clock["name"]], table = seconds, None
        elif table:
            table = _continue_table(run, table, line)
    return [_report(run) for run in runs if run.titles]


def _continue_table(run: _Run, table: _Table, line: Line) -> _Table | None:
    """Take a line below a header, and give the table unless that was its last."""
    if not line.text.strip(" -"):
        table.may_have_ended = table.has_rows
        return table
    table.has_rows = True
    name, _, rest = line.text.rpartition(":")
    name, words = name.strip(), rest.split()
    if name == "Total timers":
        return None
    if name == names.IDLE:
        return table
    if name and " ".join(words).startswith(_INSTEAD_OF_NUMBERS):
        run.report.skipped.append((name, f"APEX gives no time: {' '.join(words).rstrip('.')}"))
    elif name and _is_whole_row(words, table):
        _add_row(run, table, line, name, [printed(word) for word in words])
    else:
        _judge_other_line(run, table, line, name, words)
    return table


def _is_whole_row(words: list[str], table: _Table) -> bool:
    if not table.fewest_cells <= len(words) <= len(table.labels):
        return False
    calls = printed(words[0])
    return calls is not None and calls.value >= 0 and all(printed(word) or _ABSENT.fullmatch(word) for word in words)


def _judge_other_line(run: _Run, table: _Table, line: Line, name: str, words: list[str]) -> None:
    """The more it is like a row, the more is made of it: an error, a remark, or nothing."""
    numbers = sum(printed(word) is not None for word in words)
    mostly_numbers = numbers > 1 and 2 * numbers > len(words)
    inside = not table.may_have_ended
    if inside and mostly_numbers and " : " in line.text:
        raise unexpected(line, f"a name, ' : ' and the {len(table.labels)} columns of the {table.title} table")
    if (inside and name and numbers) or (mostly_numbers and (inside or name)):
        run.report.skipped.append(stray(line))


def _add_row(run: _Run, table: _Table, line: Line, name: str, numbers: list[Printed | None]) -> None:
    cells = dict(zip(table.labels, numbers, strict=False))
    cells["#calls"] = calls = numbers[0]  # whatever this version calls it
    # The oldest versions have one table, in which only counters have a minimum and only timers a percentage.
    is_counter = table.title == "Counter" or (
        table.title == "Action" and cells.get("minimum") and not cells.get("%total")
    )
    if calls and is_counter:
        names.add_counter(run.report, name, round(calls.value), cells)
    else:
        run.timers.append(_Timer(line, name, table.title == "GPU Timers", cells))


def _report(run: _Run) -> Report:
    one_percent = _one_percent(run)
    elapsed = run.clocks.get(_ELAPSED)
    rows = []
    for timer in run.timers:
        if timer.name.startswith(names.MAIN):
            elapsed = elapsed or timer.cells.get("mean")
        elif row := _row(timer, one_percent):
            rows.append(row)
        else:
            run.report.skipped.append((timer.name, "it was never called"))
    run.report.timings = names.timings(rows)
    run.report.program = Program(seconds=elapsed.value if elapsed else None, nested=True)
    return run.report


def _row(timer: _Timer, one_percent: Printed | None) -> names.TimerRow | None:
    """None for a timer without calls."""
    calls, total, mean, share = (timer.cells.get(label) for label in ("#calls", "total", "mean", "%total"))
    if not (calls and total and mean) or min(total.value, mean.value) < 0:
        raise unexpected(timer.line, "a count, a mean and a total from 0 up")
    if calls.value < 1:
        return None
    count = Printed(calls.value, calls.slack if calls.slack > 0.5 else 0)  # exact, unless it is printed as 1.23e+06
    if not mean.agrees(total.over(count)):
        raise unexpected(timer.line, "a total that is the mean times the calls")
    from_share = [share.times(one_percent).over(count)] if share and one_percent else []
    time = best_of([total.over(count), mean], from_share)
    return names.TimerRow(timer.name, timer.on_gpu, round(calls.value), time, recovered=total.value == 0)


def _one_percent(run: _Run) -> Printed | None:
    """The seconds in 1% of the %total column. Its base differs by version, so the rows that have both figures tell."""
    implied = []
    for timer in run.timers:
        total, share = timer.cells.get("total"), timer.cells.get("%total")
        if total and share and total.value > 0 and share.value > 0 and not timer.name.startswith(names.MAIN):
            implied.append(total.over(share))
    stated = [clock.scaled(0.01) for clock in run.clocks.values() if clock.value > 0]
    if implied:
        best = most_exact(implied)
        return most_exact([best, *(one for one in stated if one.agrees(best))])
    if stated and all(stated[0].agrees(other) for other in stated):
        return stated[0]
    return None


def recognises(document: Document) -> bool:
    return document.has("#") and bool(_HEADER.search(document.text))


READER = Reader("apex", recognises, read)
