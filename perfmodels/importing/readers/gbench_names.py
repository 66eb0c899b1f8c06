"""What the name of a Google Benchmark says: `family/arguments/options`."""

import re
from typing import NamedTuple

from perfmodels.importing.readers.settings import Axes

_OPTION = re.compile(
    r"(min_time|min_warmup_time|iterations|repeats|threads):(\d{1,15}+(?:\.\d{1,15}+)?+)|(process|manual|real)_time",
    re.ASCII,
)
_ARGUMENT = re.compile(r"(?:([^:]++):)?(?:(-?\d{1,19}+)|(\d{1,4}+(?:\.\d{1,6}+)?+)([kMG]))", re.ASCII)
_MOST_THREADS = 10**6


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
    options: dict[str, str] = {}
    stated = None
    while parts and (option := _OPTION.fullmatch(parts[-1])):
        key = option[1] or f"{option[3]}_time"
        if key in options or (key == "threads" and (options or stated)):
            break
        if key == "threads":
            count = float(option[2])
            if not (count.is_integer() and 0 < count < _MOST_THREADS and threads in (None, count)):
                break
            stated = int(count)
        else:
            options[key] = option[2] or "yes"
        parts.pop()
    matches = [_ARGUMENT.fullmatch(part) for part in parts]
    arguments = [found for found in matches if found]
    axes: Axes = {}
    for index, found in enumerate(arguments):
        label = found[1] or ("n" if len(arguments) == 1 else f"arg{index}")
        axes[f"{label}_{index}" if label in axes else label] = float(found[2]) if found[2] else _expanded(found)
    family = "/".join([first, *(part for part, found in zip(parts, matches, strict=True) if not found)])
    return Name(family or "(no name)", axes, stated, options, any(found[4] for found in arguments))


def _expanded(found: re.Match[str]) -> float:
    """Old versions print 8192 as 8k, and a million as 976.562k: the roundest number with those six digits."""
    scale = 1024 ** ("kMG".index(found[4]) + 1)
    value = float(found[3]) * scale
    if "." in found[3]:
        for digits in range(1, 7):
            if abs((rounded := float(f"{value:.{digits}g}")) - value) <= 5e-6 * value:
                return float(round(rounded))
    return float(round(value))


def ends_in_setting(name: str) -> bool:
    _, slash, last = name.rpartition("/")
    return bool(slash and (_OPTION.fullmatch(last) or _ARGUMENT.fullmatch(last)))
