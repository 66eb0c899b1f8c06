"""APEX's screen output. Its columns differ by version and by table, so each table's own header names them."""

import re
from dataclasses import dataclass, field

from perfmodels.importing.cells import Printed, best_of, printed, stray, unexpected
from perfmodels.importing.document import Document, Line
from perfmodels.importing.reader import Hints, Program, Reader, Report
from perfmodels.importing.readers import apex_names

_HEADER = re.compile(r"\b(Action|Counter|(?:[CG]PU[ \t])?Timers?)[ \t]++:[ \t]++(#(?:calls|samp)[^\n]*)")
_CLOCK = re.compile(r"\s*(Elapsed time|Available CPU time)(?: on (all ranks|rank \d+))?:\s+(\S+)")
_VERSION = re.compile(r"APEX Version: (\S+)")
_ABSENT = re.compile(r"-+n/a-+|-?nan|-?inf")
_WORDS = ("DISABLED", "Not called")
_PREAMBLE = 20  # lines
_CSV_ADVICE = "APEX prints too few decimals for such short timers. Run it with APEX_CSV_OUTPUT=1 and import the CSV."

Cells = dict[str, Printed | None]


@dataclass
class _Draft:
    report: Report = field(default_factory=lambda: Report(layout="APEX screen output", advice=_CSV_ADVICE))
    tables: set[str] = field(default_factory=set)
    clocks: dict[str, Printed] = field(default_factory=dict)
    timers: list[tuple[Line, str, bool, Cells]] = field(default_factory=list)


def read(document: Document, hints: Hints) -> list[Report]:
    drafts, table, columns, lines = [_Draft()], "", list[str](), document.lines_around(_HEADER)
    lines = [Line(number, text.replace("\t", " ")) for number, text in lines]
    begun = ended = False
    for index, line in enumerate(lines):
        header, clock, version = _HEADER.search(line.text), _CLOCK.match(line.text), _VERSION.search(line.text)
        opens = (clock and clock[1] == "Elapsed time") or version
        if (header and header[1] in drafts[-1].tables) or (opens and drafts[-1].tables):
            drafts.append(_Draft())
        draft = drafts[-1]
        if header:
            if not draft.tables:
                draft.report.preamble = "\n".join(text for _, text in lines[max(index - _PREAMBLE, 0) : index])
            table, columns = header[1], re.sub(r"%\s+", "%", header[2]).replace("|", " ").split()
            draft.tables.add(table)
            begun = ended = False
        elif version:
            draft.report.versions["apex"], table = version[1], ""
        elif clock and (seconds := printed(clock[3])):
            draft.clocks[clock[1]], table = seconds, ""
        elif table and not line.text.strip(" -"):
            ended = begun
        elif table:
            name, _, rest = (part.strip() for part in line.text.rpartition(":"))
            begun = True
            if name == "Total timers":
                table = ""
            elif name != "APEX Idle":
                _row(draft, line, name, rest.split(), table, columns, ended)
    return [_finish(draft) for draft in drafts if draft.tables]


def _row(draft: _Draft, line: Line, name: str, words: list[str], table: str, columns: list[str], ended: bool) -> None:
    if name and " ".join(words).startswith(_WORDS):
        draft.report.skipped.append((name, f"APEX gives no time: {' '.join(words).rstrip('.')}"))
        return
    numbers = [printed(word) for word in words]
    count = sum(number is not None for number in numbers)
    usable = all(number or _ABSENT.fullmatch(word) for number, word in zip(numbers, words, strict=True))
    # A header may name its further columns in several words each.
    needed = max((i for i, column in enumerate(columns) if column in ("total", "stddev", "%total")), default=1) + 1
    if not (name and usable) or not needed <= len(words) <= len(columns) or numbers[0] is None or numbers[0].value < 0:
        if " : " in line.text and not ended and count > 1 and 2 * count > len(words):
            raise unexpected(line, f"a name, ' : ' and the {len(columns)} columns of the {table} table")
        if (count and name and not ended) or (count > 1 and (name or not ended) and 2 * count > len(words)):
            draft.report.skipped.append(stray(line))
        return
    cells = dict(zip(columns, numbers, strict=False))
    cells["#calls"] = numbers[0]
    if table == "Counter" or (table == "Action" and cells.get("minimum") and not cells.get("%total")):
        values = {
            key: cell.value if (cell := cells.get(key)) else None for key in ("minimum", "mean", "maximum", "stddev")
        }
        apex_names.add_counter(draft.report, name, round(numbers[0].value), values)
    else:
        draft.timers.append((line, name, table == "GPU Timers", cells))


def _finish(draft: _Draft) -> Report:
    report, whole = draft.report, _whole(draft)
    elapsed = draft.clocks.get("Elapsed time")
    rows = []
    for line, name, on_gpu, cells in draft.timers:
        calls, total, mean, share = (cells.get(column) for column in ("#calls", "total", "mean", "%total"))
        if name.startswith("APEX MAIN"):
            elapsed = elapsed or mean
            continue
        if not (calls and total and mean) or min(total.value, mean.value) < 0:
            raise unexpected(line, "a count, a mean and a total from 0 up")
        if calls.value < 1:
            report.skipped.append((name, "it was never called"))
            continue
        count = Printed(calls.value, calls.slack if calls.slack > 0.5 else 0)
        if not mean.agrees(total.over(count)):
            raise unexpected(line, "a total that is the mean times the calls")
        time = best_of([total.over(count), mean], [share.times(whole).over(count)] if share and whole else [])
        rows.append(apex_names.Row(name, on_gpu, round(calls.value), time, recovered=total.value == 0))
    report.timings = apex_names.timings(rows)
    report.program = Program(seconds=elapsed.value if elapsed else None, nested=True)
    return report


def _whole(draft: _Draft) -> Printed | None:
    """The seconds in one percent. They differ by version, so the rows that have both figures tell which they are."""
    pairs = [
        total.over(share)
        for _, name, _, cells in draft.timers
        if (total := cells.get("total")) and (share := cells.get("%total"))
        if total.value > 0 and share.value > 0 and not name.startswith("APEX MAIN")
    ]
    stated = [clock.scaled(0.01) for clock in draft.clocks.values() if clock.value > 0]
    if not pairs:
        return stated[0] if stated and all(stated[0].agrees(other) for other in stated) else None
    best = min(pairs, key=lambda pair: pair.doubt)
    return min([best, *(one for one in stated if one.agrees(best))], key=lambda one: one.doubt)


READER = Reader("apex", lambda document: document.has("#") and bool(_HEADER.search(document.text)), read)
