"""Sizes and durations as people type and read them."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from perfmodels.common.text import quoted
from perfmodels.errors import DataError

LARGEST_SIZE = 2**53  # beyond it a float no longer holds every whole number
MOST_SIZES = 10_000

_NUMBER = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?"
_PREFIXES = "kmgtp"  # kilo to peta
_SUFFIX = re.compile(rf"(?:(?P<prefix>[{_PREFIXES}])(?P<binary>i)?)?(?P<bytes>b|bytes?)?", re.IGNORECASE | re.ASCII)
_SIZE = re.compile(rf"({_NUMBER})\s*((?:[{_PREFIXES}]i?)?b?)", re.IGNORECASE | re.ASCII)
_POWER = re.compile(r"(\d{1,4})\s*(?:\^|\*\*)\s*(\d{1,3})", re.ASCII)
_DURATION = re.compile(rf"({_NUMBER})\s*([a-zµμ]*)", re.ASCII)
_SECONDS = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns nsec nsecs nanos nanosec nanosecond nanoseconds нс 纳秒",
        1e-6: "us µs μs usec usecs micros microsec microsecond microseconds мкс 微秒",
        1e-3: "ms msec msecs millis millisec millisecond milliseconds мс 毫秒",
        1.0: "s sec secs second seconds с сек 秒",  # noqa: RUF001
        60.0: "min mins minute minutes",
        3600.0: "h hour hours",
    }.items()
    for spelling in spellings.split()
}
# Each with its seconds, and how many of it a duration must be to be written in it.
_LONG_UNITS = [("years", 365.25 * 86400, 2), ("days", 86400.0, 3), ("h", 3600.0, 2), ("min", 60.0, 5)]


class SizeSuffix(NamedTuple):
    """What the letters after a size say."""

    factor: int
    in_bytes: bool


def size_suffix(suffix: str, bare_base: int = 1000) -> SizeSuffix | None:
    """Read `k`, `Mi`, `GB`, `KiB`, `bytes` or the empty suffix, in any case. Any other text gives None.

    `Ki` and `KiB` are always 1024, and `kB` is always 1000.

    Args:
        suffix: The letters after the number.
        bare_base: What a bare `k` is worth: 1000 as people type it, and 1024 as dd and Google Benchmark have it.

    Example:
        >>> size_suffix("MiB"), size_suffix("k").factor, size_suffix("k", bare_base=1024).factor
        (SizeSuffix(factor=1048576, in_bytes=True), 1000, 1024)
    """
    match = _SUFFIX.fullmatch(suffix)
    if match is None:
        return None
    in_bytes = match["bytes"] is not None
    if match["prefix"] is None:
        return SizeSuffix(1, in_bytes)
    if match["binary"]:
        base = 1024
    elif in_bytes:
        base = 1000
    else:
        base = bare_base
    return SizeSuffix(base ** (_PREFIXES.index(match["prefix"].lower()) + 1), in_bytes)


def scaled_size(digits: str, suffix: str, bare_base: int = 1000) -> float:
    """The size that a number and its suffix spell together, such as `1.5` and `k`. See `size_suffix`.

    Raises:
        DataError: If the suffix is none of a size.
    """
    scale = size_suffix(suffix, bare_base)
    if scale is None:
        raise DataError(f"{quoted(suffix)} is not the suffix of a size. Write k, M, G, Ki, Mi or Gi.")
    # In binary floating point, 1.001 × 1000 is not 1001.
    return float(Decimal(digits) * scale.factor)


def parse_number(text: str) -> float:
    """Read one positive number: `4096`, `1.5k` (1500), `4Ki` (4096), `1e6` or `2^20`."""
    word = text.strip()
    if power := _POWER.fullmatch(word):
        # Decimal turns a power that is too large into infinity, where float() would raise.
        value = float(Decimal(int(power[1]) ** int(power[2])))
    elif match := _SIZE.fullmatch(word):
        value = scaled_size(match[1], match[2])
    else:
        raise DataError(f"{quoted(word)} is not a size. Write a positive number such as 4096, 1.5k, 4Ki, 1e6 or 2^20.")
    if not 0 < value < math.inf:
        raise DataError(f"{quoted(word)} is not a usable size: it must be above 0 and finite.")
    return value


def parse_size(text: str) -> int:
    """Read a size that a kernel can be run at: a whole number."""
    value = parse_number(text)
    if value > LARGEST_SIZE:
        raise DataError(f"The size {quoted(text.strip())} is above the limit of 2^53. Choose a smaller one.")
    if not value.is_integer():
        raise DataError(f"The size {quoted(text.strip())} is not a whole number. Round it.")
    return int(value)


def parse_sizes(text: str) -> list[int]:
    """Read sizes and ranges separated by commas: `64,128`, `1k..1M`, `1k..1M:x10`, `10..50:+10`."""
    sizes: set[int] = set()
    for part in split_list(text):
        sizes.update(_parse_range(part) if ".." in part else [parse_size(part)])
        _check_count(len(sizes), text)
    return sorted(sizes)


def parse_values(text: str) -> list[float]:
    """Like `parse_sizes`, but in the order given, and single values need not be whole."""
    values: list[float] = []
    for part in split_list(text):
        values += _parse_range(part) if ".." in part else [parse_number(part)]
        _check_count(len(values), text)
    return list(dict.fromkeys(values))


def parse_setting(text: str) -> list[float] | list[str]:
    """Read a parameter's values: numbers as for `parse_values`, or else words, as in `lu,qr`. A mix is refused."""
    parts = split_list(text)
    return list(dict.fromkeys(parts)) if all(map(_is_word, parts)) else parse_values(text)


def _is_word(text: str) -> bool:
    is_numeric = _SIZE.fullmatch(text.lstrip("+-")) or re.match(r"[\d.].*\.\.", text)
    return not is_numeric and any(character.isalpha() for character in text)


def split_assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise DataError(f"{quoted(text)} must be NAME=VALUE, as in m=512.")
    return name.strip(), value


def parse_percent(text: str) -> float:
    """Read `2%` or `0.02` as a fraction. A bare `2` could be meant either way."""
    match = re.fullmatch(rf"({_NUMBER})\s*(%?)", text.strip(), re.ASCII)
    fraction = float(match[1]) / (100 if match[2] else 1) if match else 0
    if not 0 < fraction < 1:
        raise DataError(f"{quoted(text)} is not a share between 0 and 100%. Write it as 2% or 0.02.")
    return fraction


def parse_threshold(text: str) -> float:
    """Read a slowdown as a fraction. With a % sign it may be any from 0 up; without, as `parse_percent` takes it."""
    match = re.fullmatch(rf"\+?({_NUMBER})\s*%", text.strip(), re.ASCII)
    if match and float(match[1]) < 1e4:
        return float(match[1]) / 100
    try:
        return parse_percent(text)
    except DataError:
        raise DataError(f"{quoted(text)} is not a slowdown. Write it as 5% or 0.05.") from None


def split_list(text: str) -> list[str]:
    """Split at commas, refusing what looks like one number with thousands separators."""
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if not parts:
        raise DataError("No size was given. Write for example 64,128,1k or 64..4096.")
    if any(re.match(r"0\d\d\b", part) for part in parts[1:]):
        raise DataError(f"In {quoted(text)} commas separate sizes, not thousands. Write 10000 or 10k, not 10,000.")
    return parts


def _parse_range(text: str) -> list[int]:
    ends, _, step = text.partition(":")
    first, _, last = ends.partition("..")
    if not first.strip() or not last.strip() or last.startswith("."):
        raise DataError(f"{quoted(text)} is not a range. Write both ends with two dots between, as in 64..4096.")
    low, high = parse_size(first), parse_size(last)
    if low > high:
        raise DataError(f"The range {quoted(text)} runs backwards. Write {last.strip()}..{first.strip()}.")
    step = step.strip()
    if step.startswith("+"):
        stride = parse_size(step[1:])
        _check_count((high - low) // stride, text)
        return [*range(low, high, stride), high]
    if step:
        if step[0] not in "x*" or (factor := parse_number(step[1:])) <= 1:
            raise DataError(f"The step in {quoted(text)} must be a factor above 1, as :x10, or a stride, as :+100.")
    else:
        # Doubling would leave a narrow range with too few sizes to fit.
        factor = 2.0 if high >= 4 * low or high == low else (high / low) ** 0.25
    steps = math.log(high / low) / math.log(factor)
    _check_count(steps, text)
    # A last step of under a quarter of the usual would nearly repeat the end.
    return [low, *(round(low * factor**k) for k in range(1, math.ceil(steps - 0.25))), high]


def _check_count(count: float, text: str) -> None:
    if count > MOST_SIZES:
        raise DataError(f"{quoted(text)} gives more than {MOST_SIZES:,} sizes. Use a larger step.")


def seconds_in(unit: str) -> float | None:
    return _SECONDS.get(unit.casefold().replace("μ", "u"))


def parse_unit(text: str) -> float:
    if (seconds := seconds_in(str(text))) is None:
        raise DataError(f"{quoted(str(text))} is not a unit of time. Choose among ns, us, ms, s, min and h.")
    return seconds


def parse_duration(text: str, bare: str | None = None) -> float:
    """Read `10ms`, `2 s` or `1.5min` as seconds. A number without a unit is in `bare`, or else refused."""
    match = _DURATION.fullmatch(text.strip().lower())
    unit = (match[2] or bare) if match else None
    if match is None or unit not in _SECONDS or not 0 < float(match[1]) < math.inf:
        raise DataError(
            f"{quoted(text)} is not a duration. Write a positive number and a unit (ns, us, ms, s, min, h), as in 10ms."
        )
    return float(match[1]) * _SECONDS[unit]


def parse_amount(text: str, units: Mapping[str, float], noun: str) -> float:
    """Read a positive number and one of `units`, each of which is given as its worth in the base unit."""
    match = re.fullmatch(rf"({_NUMBER})\s*(\D+)", text.strip(), re.ASCII)
    if match is None or match[2] not in units or not 0 < float(match[1]) < math.inf:
        raise DataError(f"{quoted(text)} is not {noun}. Write a positive number and a unit ({', '.join(units)}).")
    return float(match[1]) * units[match[2]]


def three_digits(value: float) -> str:
    """Three significant digits, without an exponent in the range that people read easily."""
    rounded = float(f"{value:.3g}")
    if rounded == 0:
        return "0"
    if not 1e-3 <= abs(rounded) < 1e6:
        return f"{value:.3g}"
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def si_prefix(amount: float) -> tuple[str, float]:
    """The prefix that suits an amount, from nano up to none, and its factor."""
    rounded = float(f"{amount:.3g}")
    if rounded == 0:
        return "", 1.0
    for prefix, factor in (("", 1.0), ("m", 1e-3), ("µ", 1e-6)):
        if rounded >= factor:
            return prefix, factor
    return "n", 1e-9


def time_unit(seconds: float) -> tuple[str, float]:
    """The unit that suits a duration, and its length in seconds."""
    for unit, length, least in _LONG_UNITS:
        if seconds >= least * length:
            return unit, length
    prefix, factor = si_prefix(seconds)
    return f"{prefix}s", factor


def format_time(seconds: float) -> str:
    unit, scale = time_unit(seconds)
    return f"{three_digits(seconds / scale)} {unit}"


def format_size(size: float) -> str:
    return f"{int(size):,}" if float(size).is_integer() and size <= LARGEST_SIZE else f"{size:.6g}"


def format_bytes(count: float) -> str:
    exponent = min(int(math.log2(max(count, 1)) // 10), 5)
    value = count / 1024**exponent
    unit = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")[exponent]
    return f"{format_size(value) if value.is_integer() else three_digits(value)} {unit}"


def format_percent(fraction: float) -> str:
    percent = 100 * fraction
    return f"{percent:.1f}%" if abs(percent) < 9.95 else f"{percent:,.0f}%"
