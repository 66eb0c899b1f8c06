"""What the name of a Google Benchmark says: `family/arguments/options`."""

import re
from typing import NamedTuple

from perfmodels.common.units import scaled_size
from perfmodels.importing.parsing.axes import Axes

_OPTION = re.compile(
    r"(?P<key>min_time|min_warmup_time|iterations|repeats|threads):(?P<value>\d{1,15}+(?>(?:\.\d{1,15}+)?))"
    r"|(?P<flag>(?:process|manual|real)_time)",
    re.ASCII,
)
_ARGUMENT = re.compile(
    r"(?:(?P<label>[^:]++):)?"
    r"(?:(?P<whole>-?\d{1,19}+)|(?P<digits>\d{1,4}+(?>(?:\.\d{1,6}+)?))(?P<suffix>[kMG]))",
    re.ASCII,
)
_MOST_THREADS = 10**6
_PRINTED_DIGITS = 6


class Name(NamedTuple):
    family: str
    axes: Axes
    threads: int | None
    options: dict[str, str]
    """How it was timed, which says nothing of the work."""
    abbreviated: bool


def parse(name: str, threads: int | None = None) -> Name:
    """`threads` is the row's own count, if it has one. It tells the option from an argument labelled `threads`."""
    first, *parts = name.split("/")
    stated_threads = _pop_threads(parts, threads)
    options = _pop_options(parts)
    arguments = [found for found in map(_ARGUMENT.fullmatch, parts) if found]
    axes: Axes = {}
    for index, found in enumerate(arguments):
        label = found["label"] or ("n" if len(arguments) == 1 else f"arg{index}")
        if label in axes:
            label = f"{label}_{index}"
        axes[label] = float(found["whole"]) if found["whole"] else _expanded(found["digits"], found["suffix"])
    family = "/".join([first, *(part for part in parts if not _ARGUMENT.fullmatch(part))])
    return Name(family or "(no name)", axes, stated_threads, options, any(found["suffix"] for found in arguments))


def _pop_threads(parts: list[str], threads: int | None) -> int | None:
    """The option `threads:N` always comes last."""
    option = _OPTION.fullmatch(parts[-1]) if parts else None
    if option is None or option["key"] != "threads":
        return None
    count = float(option["value"])
    if not (count.is_integer() and 0 < count < _MOST_THREADS and threads in (None, count)):
        return None
    parts.pop()
    return int(count)


def _pop_options(parts: list[str]) -> dict[str, str]:
    """The other options at the end. What comes a second time is an argument of that name."""
    options: dict[str, str] = {}
    while parts and (option := _OPTION.fullmatch(parts[-1])):
        key = option["key"] or option["flag"]
        if key in options or key == "threads":
            break
        options[key] = option["value"] or "yes"
        parts.pop()
    return options


def _expanded(digits: str, suffix: str) -> float:
    """Old versions print 8192 as 8k, and a million as 976.562k: the roundest number with those six digits."""
    value = scaled_size(digits, suffix, bare_base=1024)
    if "." in digits:
        for significant in range(1, _PRINTED_DIGITS + 1):
            rounded = float(f"{value:.{significant}g}")
            if abs(rounded - value) <= 5 * 10.0**-_PRINTED_DIGITS * value:
                return float(round(rounded))
    return float(round(value))


def ends_in_setting(name: str) -> bool:
    _, slash, last = name.rpartition("/")
    return bool(slash and (_OPTION.fullmatch(last) or _ARGUMENT.fullmatch(last)))
