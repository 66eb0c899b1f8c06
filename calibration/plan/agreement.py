"""Whether two results are the same but for rounding, and where they first differ."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's letters for the kinds of dtype.
_INEXACT = set("fc")
_NUMERIC = set("fciub")

_CANCELLATION = 200  # a value that cancels to nearly 0 may be off by this many roundings of the largest value
_BFLOAT16_ROUNDING = 2.0**-7
_SHOWN = 60  # characters of a value in a message


def first_difference(expected: Any, found: Any, where: str) -> str | None:
    """A clause that names the first difference, or None. `where` is what the clause calls the whole value."""
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        return _first_among(expected.keys(), expected, found, where)
    if isinstance(expected, tuple) and isinstance(found, tuple) and len(expected) == len(found):
        return _first_among(range(len(expected)), expected, found, where)
    try:
        expected_array, found_array = np.asarray(expected), np.asarray(found)
    except ValueError:  # ragged lists
        if type(expected) is type(found) and len(expected) == len(found):
            return first_difference(tuple(expected), tuple(found), where)
        return f"{where} differs"
    return _first_in_arrays(expected_array, found_array, where)


def _first_among(keys: Iterable[Any], expected: Any, found: Any, where: str) -> str | None:
    for key in keys:
        difference = first_difference(expected[key], found[key], f"{where}[{key!r}]")
        if difference:
            return difference
    return None


def _first_in_arrays(expected: NDArray[Any], found: NDArray[Any], where: str) -> str | None:
    if expected.shape != found.shape:
        return f"{where} has the shape {found.shape} against {expected.shape}"
    agrees = _agreeing_elements(expected, found)
    if agrees.all():
        return None
    index = np.unravel_index(agrees.argmin(), agrees.shape)
    if index:
        where = f"{where}[{', '.join(map(str, index))}]"
    return f"{where} is {str(found[index])[:_SHOWN]} against {str(expected[index])[:_SHOWN]}"


def as_builtin_type(array: NDArray[Any]) -> NDArray[Any]:
    """The same values in one of NumPy's own dtypes, which bfloat16 is not."""
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _rounding(dtype: np.dtype[Any]) -> float:
    """The relative spacing of its numbers, which is 0 for a type that is exact."""
    if dtype.name == "bfloat16":
        return _BFLOAT16_ROUNDING
    return float(np.finfo(dtype).eps) if dtype.kind in _INEXACT else 0.0


def _agreeing_elements(expected: NDArray[Any], found: NDArray[Any]) -> NDArray[np.bool_]:
    rounding = max(_rounding(expected.dtype), _rounding(found.dtype))
    expected, found = as_builtin_type(expected), as_builtin_type(found)
    if not rounding or not {expected.dtype.kind, found.dtype.kind} <= _NUMERIC:
        return np.asarray(expected == found)
    half_the_digits = rounding**0.5  # another order of summation loses some, and a wrong algorithm loses all
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    # In a 16-bit type, so many roundings would let anything pass.
    near_zero = min(_CANCELLATION * rounding, half_the_digits) * largest
    return np.asarray(np.isclose(found, expected, rtol=half_the_digits, atol=near_zero, equal_nan=True))
