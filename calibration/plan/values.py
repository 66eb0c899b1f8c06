"""Reading the sizes and parameter values that a user gives: as numbers, as text like "1k..1M", or as a list of both."""

import numbers
from collections.abc import Callable, Iterable, Sequence

from perfmodels.calibration.definition import Sizes
from perfmodels.common.units import LARGEST_SIZE, MOST_SIZES, parse_setting, parse_sizes, parse_values
from perfmodels.errors import DataError

_ROUNDING = 1e-9  # of a size; np.logspace gives 999.9999999999999 for 1000


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def read_sizes(given: Sizes, name: str) -> list[int]:
    """The distinct sizes, ascending. `name` is the argument's, for messages."""
    return whole_sizes(_read(given, name, parse_sizes))


def read_values(given: Sizes, name: str) -> list[float]:
    """The distinct values of the parameter `name`, ascending."""
    return _read(given, name, parse_values)


def read_words(given: Sizes) -> list[str] | None:
    """The distinct values of a parameter if all of them are text, and otherwise None."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items or not all(isinstance(item, str) for item in items):
        return None
    values = [value for item in items for value in parse_setting(str(item))]
    return list(dict.fromkeys(map(str, values))) if all(isinstance(value, str) for value in values) else None


def whole_sizes(values: Sequence[float]) -> list[int]:
    for value in values:
        if abs(value - round(value)) > _ROUNDING * value:
            raise DataError(f"The size {value:g} is not a whole number. Round the sizes.")
    return sorted({round(value) for value in values})


def _read(given: Sizes, name: str, parse: Callable[[str], Iterable[float]]) -> list[float]:
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    values: set[float] = set()
    for position, item in enumerate(items):
        if isinstance(item, str):
            values.update(map(_int_if_whole, parse(item)))
        elif is_number(item) and 0 < item <= LARGEST_SIZE:
            values.add(_int_if_whole(item))
        else:
            raise DataError(f"{name}[{position}] is {item!r}; it must be a number above 0, up to 2^53.")
        if len(values) > MOST_SIZES:
            raise DataError(f"{name} has more than {MOST_SIZES:,} values. Use fewer.")
    if not values:
        raise DataError(f"{name} is empty. Give at least one value.")
    return sorted(values)


def _int_if_whole(value: float) -> float:
    """A kernel gets the value as it is, and `range` or a shape would refuse 64.0."""
    return int(value) if value == int(value) else float(value)
