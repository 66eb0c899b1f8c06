"""Reading the time that a program prints, for --time-from.

What the pattern captures must be the whole of one time in one unit. A part of 1:30, 1m2s or 1 min 30 s would be a
plausible and wrong number, so the text around the capture is checked too.
"""

import re
from typing import NamedTuple

from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in

OUTPUT_SHOWN = 2000  # characters at the end of a program's output that come with a failure

# Characters of the output before and after the number that are checked.
_CONTEXT_BEFORE = 24
_CONTEXT_AFTER = 80

_WORD = r"[^\W\d_]+"
_DIGITS_AND_REST = re.compile(r"\s*([0-9.,]+(?:[eE][-+]?[0-9]+)?)\s*(.*)")
_PLAIN_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_UNIT_NEXT = re.compile(rf"[ \t]*({_WORD})(?![\w/])")  # "ms", but not "ms/op"

# Text that makes the captured number the end of a longer one (1:, 2m, 1e-, a minus sign), or the start of one.
_NUMBER_BEGUN = re.compile(r"(\d[.,:dhm]?|\d[eE][-+]?|[\s=:]-|\.)\Z")
_NUMBER_GOES_ON = re.compile(r"[.,:]?\d|[eE][-+]?\d|[ \t]*(d|h|m|min|hours?|minutes?)[ \t]*\d")

# Another amount with its unit, next to the captured one, as in "1 s 500 ms" or "1 s and 500 ms".
_AMOUNT = rf"\d[\d.]*[ \t]*(?P<unit>{_WORD})"
_BETWEEN_AMOUNTS = r"(?:[ \t,]|and)*"
_AMOUNT_BEFORE = re.compile(rf"{_AMOUNT}{_BETWEEN_AMOUNTS}\Z")
_AMOUNT_AFTER = re.compile(rf"[ \t]*{_WORD}{_BETWEEN_AMOUNTS}{_AMOUNT}(?![\w/])")


class _Capture(NamedTuple):
    """What the pattern captured, and the number in it with its surroundings in the output."""

    text: str
    digits: str
    rest: str
    """The captured text after the digits."""
    before: str
    after: str
    """It begins with `rest`."""

    @property
    def next_word(self) -> str:
        word = _UNIT_NEXT.match(self.after)
        return word[1] if word else ""


def stated_seconds(output: str, pattern: str, unit: str | None) -> float:
    """The seconds that `pattern` finds in a program's output. If they are in any doubt, it raises `VisitFailed`.

    The number is the group named `time`, or the first group, or in the whole match. Its unit is the group named
    `unit`, or the word after the number, or `unit`.
    """
    match = _only_match(pattern, output)
    capture = _capture(match)
    if _is_part_of_a_time(capture, capture.next_word or unit or ""):
        context = quoted(f"{capture.before}{capture.digits}{capture.after[:12]}".strip())
        raise VisitFailed(
            f"--time-from captured only a part of the time in {context}; it must be one number in one unit"
        )
    printed_scale = seconds_in(match.groupdict().get("unit") or capture.next_word)
    given_scale = seconds_in(unit or "")
    if printed_scale and given_scale and printed_scale != given_scale:
        raise VisitFailed(f"the output gives its time in another unit than --unit {unit}; drop --unit", match[0])
    scale = printed_scale or given_scale
    if not scale:
        raise VisitFailed(f"the time {quoted(capture.text)} has no unit after it; name one with --unit s, ms, us or ns")
    return float(capture.digits.rstrip(",")) * scale


def _only_match(pattern: str, output: str) -> re.Match[str]:
    """The same text may match several times."""
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if len({match[0] for match in matches}) != 1:
        problem = f"matches {len(matches)} different times; make it match one" if matches else "does not match"
        raise VisitFailed(f"in the program's output, --time-from {problem}", output[-OUTPUT_SHOWN:])
    return matches[0]


def _capture(match: re.Match[str]) -> _Capture:
    group = "time" if "time" in match.re.groupindex else min(match.re.groups, 1)
    text = match[group] or ""
    # A group must begin with the number, and a whole match may have words before it.
    number = _DIGITS_AND_REST.fullmatch(text) if group else _DIGITS_AND_REST.search(text)
    if number is None or not _PLAIN_NUMBER.fullmatch(number[1].rstrip(",")):
        raise VisitFailed(f"--time-from captured {quoted(text)}, which is not a plain number with a decimal point")
    digits, rest = number.groups()
    before = match.string[: match.start(group) + number.start(1)][-_CONTEXT_BEFORE:]
    after = rest + match.string[match.end(group) :][:_CONTEXT_AFTER]
    return _Capture(text, digits, rest, before, after)


def _is_part_of_a_time(capture: _Capture, unit: str) -> bool:
    before = capture.before.replace("..", "  ")  # a row of dots that leads to the number is no decimal point
    if _NUMBER_BEGUN.search(before) or _NUMBER_GOES_ON.match(capture.after):
        return True
    has_second_number = re.search(r"\d", capture.rest) is not None
    return has_second_number or _has_other_units(capture, unit)


def _has_other_units(capture: _Capture, unit: str) -> bool:
    """Whether a larger unit of time comes just before the number or a smaller one just after, as in 1 s 500 ms."""
    own = seconds_in(unit)
    if own is None:
        return False
    earlier = _AMOUNT_BEFORE.search(capture.before)
    later = _AMOUNT_AFTER.match(capture.after)
    larger_before = earlier is not None and (seconds_in(earlier["unit"]) or 0) > own
    smaller_after = later is not None and (seconds_in(later["unit"]) or own) < own
    return larger_before or smaller_after
