"""The two JSON shapes of Kokkos's simple-kernel-timer.

Neither escapes a name, so a quote in a label makes the JSON invalid. The keys are therefore picked out of the text,
which also keeps the digits that were printed.
"""

import contextlib
import json
import re

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.importing.cells import Printed, printed
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints, Program, Reader, Report, Timing
from perfmodels.importing.readers.kokkos_names import demangled

_LISTS = {"region-perf-info": True, "region-data": True, "kernel-perf-info": False, "kernel-data": False}
_KEYS = "|".join([*_LISTS, "total-app-time", "kernel-name", "call-count", "total-time", "time-per-call", "kernel-type"])
_VALUE = r'"([^\n]*?)"(?=\s*+(?:,\s*+"[\w-]+"\s*+:|\})|,?[ \t]*+$)|(\[\s*+\]|[^\s,\[\]{}]*+)'
_TOKEN = re.compile(rf'"({_KEYS})"\s*+:\s*+(?:{_VALUE})|\}}[\s,]*+\](?=\s*+(?:[,}}]|\Z))', re.MULTILINE)
_ANCHOR = re.compile(r'(?:\{\s*+)?"[\w-]++"\s*+:')
_CUT = "the JSON ends within its list of kernels, so it is cut short. Run the program again."
_NEEDED = ("kernel-name", "call-count", "total-time")


def read(document: Document, hints: Hints) -> list[Report]:
    text = "\n".join(line.text for line in document.lines_around(_ANCHOR))
    layout = "Kokkos timer JSON" if "perf-info" in text else "Kokkos kp_json_writer JSON"
    reports, region, entry = [Report(layout=layout, program=Program())], False, dict[str, str]()
    seen: set[str] = set()
    position, listing = 0, False

    def finish() -> None:
        if entry:
            _add(reports[-1], entry, region, text.count("\n", 0, position) + 1 if _faulty(entry) else 0)
            entry.clear()

    for token in _TOKEN.finditer(text):
        key, value = token[1], token[3] if token[2] is None else token[2]
        if key is None or key in entry or key in _LISTS or key == "total-app-time":
            finish()
        if key is None:
            position, listing = token.end() if listing else position, False
            continue
        if key == "kernel-name" and token[2] is None:
            raise DataError(
                f"line {text.count(chr(10), 0, token.start()) + 1}: the kernel's name is not whole. Correct it."
            )
        if key in _LISTS or key == "total-app-time":
            if listing:
                raise DataError(_CUT)
            listing = key in _LISTS and not value
            if key in seen:
                reports.append(Report(layout=layout, program=Program()))
                seen.clear()
            seen.add(key)
            region = _LISTS.get(key, False)
            # Its totals count regions too, so only the program's own time is taken.
            if key == "total-app-time" and (seconds := printed(value)) and seconds.value > 0:
                reports[-1].program = Program(seconds=seconds.value)
        else:
            entry[key] = value
        position = token.end()
    finish()
    if seen and (listing or "}" not in text[position:] or all(_LISTS.get(key, True) for key in seen)):
        raise DataError(_CUT)
    return reports


def _faulty(entry: dict[str, str]) -> bool:
    numbers = [printed(entry.get(key, "")) for key in _NEEDED[1:]]
    return "kernel-name" not in entry or not all(number and number.value >= 0 for number in numbers)


def _add(report: Report, entry: dict[str, str], region: bool, faulty_line: int) -> None:
    name, calls, total = entry.get("kernel-name", ""), *(printed(entry.get(key, "")) for key in _NEEDED[1:])
    if faulty_line or not (calls and total):
        raise DataError(
            f"line {faulty_line}: {quoted(name[:60])} lacks one of {', '.join(_NEEDED)}. Run the program again."
        )
    with contextlib.suppress(ValueError):  # a script that rewrote the file has escaped it
        name = json.loads(f'"{name}"')
    if calls.value < 1:
        report.skipped.append((name, "it was never called"))
        return
    times: list[Printed] = [total.scaled(1 / calls.value), *filter(None, [printed(entry.get("time-per-call", ""))])]
    if not times[0].agrees(times[-1]):
        raise DataError(f"the total time of {quoted(name[:60])} is not its time per call times its calls. Correct it.")
    time = min(times, key=lambda one: one.doubt)
    report.timings.append(
        Timing(
            name=demangled(name),
            mean=time.value,
            rounding=time.slack,
            recovered=total.value == 0,
            calls=round(calls.value),
            kind="region" if region or entry.get("kernel-type") == "REGION" else "kernel",
        )
    )


READER = Reader(
    "kokkos", lambda document: any(document.has(f'"{key}"') for key in ("kokkos-kernel-data", *_LISTS)), read
)
