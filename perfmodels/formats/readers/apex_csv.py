"""APEX's CSV files. They are not quite CSV: a header may lack a comma or its line end, and quotes are not escaped."""

import re

from perfmodels.formats.readers import apex_names
from perfmodels.formats.readers.base import Hints, Program, Reader, Report
from perfmodels.formats.readers.cells import Printed, printed, unexpected
from perfmodels.formats.readers.document import Document, Line

_START = r'"?(?:task|counter|name|rank)"?(?P<separator>[,;\t])[^\n]{0,40}?\bnum (?:calls|samples)'
_HEADER = re.compile(_START)
_COUNTS = ("num calls", "num samples", "num samples/calls")
_STATISTICS = ("minimum", "mean", "maximum", "stddev")


def read(document: Document, hints: Hints) -> list[Report]:
    drafts: list[tuple[Report, list[apex_names.Row], set[str]]] = []
    labels, separator = list[str](), ","
    for line in document.lines_around(_HEADER):
        text = line.text.strip().rstrip(",;")
        if header := _HEADER.match(text):
            separator = header["separator"]
            labels, text = _labels(text, separator)
            if not drafts or labels[0] in drafts[-1][2]:
                drafts.append((Report(layout="APEX CSV", program=Program(nested=True)), [], set()))
            drafts[-1][2].add(labels[0])
        if labels and separator in text:
            _row(Line(line.number, text), labels, separator, *drafts[-1][:2])
    for report, rows, _ in drafts:
        report.timings = apex_names.timings(rows)
    return [report for report, _, _ in drafts]


def _labels(text: str, separator: str) -> tuple[list[str], str]:
    """The header's labels, and any first row that is glued to it."""
    text = re.sub(r'mean"*maximum', f"mean{separator}maximum", text)
    labels, glued, row = text.partition('""')
    return [label.strip('" ') for label in labels.split(separator)], f'"{row}' if glued else ""


def _row(line: Line, labels: list[str], separator: str, report: Report, rows: list[apex_names.Row]) -> None:
    # Only the name can hold a separator, so the cells are counted from both ends.
    before = labels.index("name") if "name" in labels else 0
    *head, rest = line.text.split(separator, before)
    name, *tail = rest.rsplit(separator, len(labels) - before - 1)
    cells = dict(zip(labels, [*head, name, *(cell.strip('" ') for cell in tail)], strict=False))
    numbers = {label: printed(cell) for label, cell in cells.items()}
    count = next(filter(None, map(numbers.get, _COUNTS)), None)
    if not (rest.startswith('"') or any(numbers.values())):
        return  # the program's own output
    if len(cells) < len(labels) or count is None or count.value < 0:
        raise unexpected(line, f"the {len(labels)} columns {', '.join(labels[:5])}")
    name = name[1:-1] if name.startswith('"') and name.endswith('"') else name
    calls, rank = round(count.value), cells.get("rank")
    if labels[0] == "counter" or cells.get("type") == "counter":
        values = {key: cell.value if (cell := numbers.get(key)) else None for key in _STATISTICS}
        apex_names.add_counter(report, name if rank in (None, "0") else f"{name} (rank {rank})", calls, values)
        return
    # Only the one column is in microseconds; the others are in nanoseconds.
    unit = 1e-6 if "total microseconds" in labels else 1e-9
    total, mean, deviation = (
        numbers.get("total microseconds") or numbers.get("total"),
        *map(numbers.get, _STATISTICS[1::2]),
    )
    if total is None or total.value < 0:
        raise unexpected(line, "a total time from 0 up")
    if name.startswith("APEX MAIN"):
        longest = max(total.value * unit / max(calls, 1), (report.program or Program()).seconds or 0)
        report.program = Program(seconds=longest, nested=True)
    elif calls == 0:
        report.skipped.append((name, "it was never called"))
    elif name != "APEX Idle":
        times: list[Printed] = [total.scaled(unit / calls), *([mean.scaled(1e-9)] if mean else [])]
        time = min(times, key=lambda one: one.doubt)
        # APEX divides by n.
        spread = deviation.value * 1e-9 * (calls / (calls - 1)) ** 0.5 if deviation and calls > 1 else None
        rows.append(apex_names.Row(name, False, calls, time, total.value == 0, spread, rank))


READER = Reader("apex", lambda document: document.has("num ") and bool(_HEADER.search(document.text)), read)
