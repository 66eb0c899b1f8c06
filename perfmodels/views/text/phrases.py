"""Phrases that several views share."""

from collections.abc import Callable, Mapping, Sequence

from perfmodels.common.units import format_bytes, format_energy, format_percent, format_size, format_time, three_digits


def amount_format(metric: str) -> Callable[[float], str]:
    return format_energy if metric == "energy" else format_time


def size_format(unit: str | None, axis: str | None = "size") -> Callable[[float], str]:
    return format_bytes if axis == "size" and unit == "bytes" else format_size


def axis_title(unit: str | None, axis: str) -> str:
    return unit if axis == "size" and unit and unit != "bytes" else axis


def point_cells(size: float | None, params: Mapping[str, float], unit: str | None) -> dict[str, str]:
    """A point's columns in a table."""
    title = axis_title(unit, "size")
    sized = {} if size is None else {"size" if title in params else title: size_format(unit)(size)}
    return {**sized, **{name: format_size(value) for name, value in params.items()}}


def signed(fraction: float) -> str:
    """A change of time. From ten times as long it is a factor, since nobody reads +36,700%."""
    if fraction >= 9:
        return times(1 + fraction)
    text = format_percent(abs(fraction))
    return text if text == "0.0%" else ("-" if fraction < 0 else "+") + text


def times(factor: float) -> str:
    return f"{three_digits(factor)}×"


def joined(names: Sequence[str], limit: int = 4) -> str:
    shown = [*names[: limit - 1], f"{len(names) - limit + 1:,} others"] if len(names) > limit else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
