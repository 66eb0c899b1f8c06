"""The two JSON shapes of Kokkos's simple-kernel-timer.

Neither escapes a name, so a quote in a label makes the JSON invalid. The keys are therefore picked out of the text,
which also keeps the digits that were printed.
"""

import contextlib
import json
import re

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.importing.parsing.cells import most_exact, printed
from perfmodels.importing.reader import Document, Hints, Program, Reader, Report, Timing
from perfmodels.importing.readers.kokkos.names import demangled

_REGION_LISTS = ("region-perf-info", "region-data")
_KERNEL_LISTS = ("kernel-perf-info", "kernel-data")
_LISTS = (*_REGION_LISTS, *_KERNEL_LISTS)
_TOTAL = "total-app-time"
_NEEDED = ("kernel-name", "call-count", "total-time")
_KEYS = "|".join([*_LISTS, _TOTAL, *_NEEDED, "region-name", "time-per-call", "kernel-type"])

# A text ends at the first quote that is followed by the next key, or by the end of its object or line.
_TEXT = r'"(?P<text>[^\n]*?)"(?=\s*+(?:,\s*+"[\w-]+"\s*+:|\})|,?[ \t]*+$)'
_OTHER = r"(?P<other>\[\s*+\]|[^\s,\[\]{}]*+)"  # a number, an empty list, or nothing where a list opens
_END_OF_LIST = r"\}[\s,]*+\](?=\s*+(?:[,}]|\Z))"
_TOKEN = re.compile(rf'"(?P<key>{_KEYS})"\s*+:\s*+(?:{_TEXT}|{_OTHER})|{_END_OF_LIST}', re.MULTILINE)
_ANCHOR = re.compile(r'(?:\{\s*+)?"[\w-]++"\s*+:')
_CUT = "the JSON ends within its list of kernels, so it is cut short. Run the program again."


def read(document: Document, hints: Hints) -> list[Report]:
    return _Parser("\n".join(line.text for line in document.lines_around(_ANCHOR))).reports()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._layout = "Kokkos timer JSON" if "perf-info" in text else "Kokkos kp_json_writer JSON"
        self._reports = [Report(layout=self._layout, program=Program())]
        self._sections: set[str] = set()
        """The lists and totals that the current report has had."""
        self._in_list = False
        self._in_regions = False
        self._fields: dict[str, str] = {}
        """Those of the timer that is being read."""
        self._position = 0

    def reports(self) -> list[Report]:
        for token in _TOKEN.finditer(self._text):
            self._take(token)
        self._end_timer()
        is_closed = not self._in_list and "}" in self._text[self._position :]
        if self._sections and not (is_closed and self._sections.intersection(_KERNEL_LISTS)):
            raise DataError(_CUT)
        return self._reports

    def _take(self, token: re.Match[str]) -> None:
        key = token["key"]
        if key is None:  # the end of a list, which may be another than ours
            self._end_timer()
            if self._in_list:
                self._position = token.end()
            self._in_list = False
            return
        value = token["other"] if token["text"] is None else token["text"]
        if key in (*_LISTS, _TOTAL):
            self._end_timer()
            self._begin_section(key, value)
        else:
            key = key.replace("region-name", "kernel-name")
            if key in self._fields:
                self._end_timer()
            if key == "kernel-name" and token["text"] is None:
                raise DataError(f"line {self._line_at(token.start())}: the kernel's name is not whole. Correct it.")
            self._fields[key] = value
        self._position = token.end()

    def _begin_section(self, key: str, value: str) -> None:
        if self._in_list:
            raise DataError(_CUT)
        if key in self._sections:
            self._reports.append(Report(layout=self._layout, program=Program()))
            self._sections.clear()
        self._sections.add(key)
        self._in_list = key in _LISTS and not value
        self._in_regions = key in _REGION_LISTS
        # The file's other totals count regions too, so only the program's own time is taken.
        if key == _TOTAL and (seconds := printed(value)) and seconds.value > 0:
            self._reports[-1].program = Program(seconds=seconds.value)

    def _end_timer(self) -> None:
        if self._fields:
            self._add_timer(self._fields, self._reports[-1])
            self._fields = {}

    def _add_timer(self, fields: dict[str, str], report: Report) -> None:
        name = fields.get("kernel-name", "")
        calls, total = printed(fields.get("call-count", "")), printed(fields.get("total-time", ""))
        if "kernel-name" not in fields or not (calls and total) or min(calls.value, total.value) < 0:
            line, needed = self._line_at(self._position), ", ".join(_NEEDED)
            raise DataError(f"line {line}: {quoted(name[:60])} lacks one of {needed}. Run the program again.")
        with contextlib.suppress(ValueError):  # a script that rewrote the file has escaped it
            name = json.loads(f'"{name}"')
        if calls.value < 1:
            report.skipped.append((name, "it was never called"))
            return
        time = total.scaled(1 / calls.value)
        if per_call := printed(fields.get("time-per-call", "")):
            if not time.agrees(per_call):
                raise DataError(
                    f"the total time of {quoted(name[:60])} is not its time per call times its calls. Correct it."
                )
            time = most_exact([time, per_call])
        report.timings.append(
            Timing(
                name=demangled(name),
                mean=time.value,
                rounding=time.slack,
                recovered=total.value == 0,
                calls=round(calls.value),
                kind="region" if self._in_regions or fields.get("kernel-type") == "REGION" else "kernel",
            )
        )

    def _line_at(self, position: int) -> int:
        return self._text.count("\n", 0, position) + 1


def recognises(document: Document) -> bool:
    return any(document.has(f'"{key}"') for key in ("kokkos-kernel-data", *_LISTS))


READER = Reader("kokkos", recognises, read)
