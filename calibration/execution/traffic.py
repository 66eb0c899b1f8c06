"""The bytes that a call works on, and those that would travel to an accelerator and back."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from perfmodels.calibration.definition import Kernel
from perfmodels.calibration.definition.inputs import OpaqueView, is_array
from perfmodels.calibration.definition.pytorch import is_opaque_tensor


def traffic_facts(kernel: Kernel, inputs: list[Any], changed: list[Any], result: Any) -> dict[str, Any]:
    """The fields of an entry that describe a call's arrays. There are none unless its data is all in arrays.

    `inputs` are the mutable parts of its arguments, and `changed` are those that it was seen to change.
    """
    arrays = [part for part in inputs if is_array(part) and not isinstance(part, np.generic)]
    if not arrays or any(map(_holds_other_data, inputs)):
        return {}
    read, written = [], []
    for array, mode in zip(arrays, _access_modes(kernel, arrays, changed), strict=False):
        if "r" in mode:
            read.append(array)
        if "w" in mode:
            written.append(array)
    results = result if isinstance(result, tuple) else (result,)
    # By identity, since a call may return the array that it wrote to.
    outputs = {id(value): value for value in [*results, *written] if is_array(value)}
    knows_writes = (kernel.access or kernel.mutates is None) and not any(map(is_opaque_tensor, results))
    return {
        "data_bytes": _total_bytes(arrays),
        "bytes_in": _total_bytes(read),
        "bytes_out": _total_bytes(outputs.values()) if knows_writes else None,
        "extra": {"buffers": [_layout(array) for array in arrays]},
    }


def _holds_other_data(part: Any) -> bool:
    """Beside a list of numbers, for example, the arrays are only a part of the data."""
    if isinstance(part, OpaqueView):
        return is_array(part.value)
    return isinstance(part, list | set | bytearray) and not all(map(is_array, part))


def _access_modes(kernel: Kernel, arrays: list[Any], changed: list[Any]) -> list[str]:
    """The declared mode of each array, and for any beyond those the mode that was observed."""
    declared = (kernel.access or "").split()
    changed_ids = set(map(id, changed))
    observed = ["rw" if id(array) in changed_ids else "r" for array in arrays]
    return declared + observed[len(declared) :]


def _total_bytes(arrays: Iterable[Any]) -> int:
    return sum(int(array.nbytes) for array in arrays)


def _layout(array: Any) -> dict[str, Any]:
    shape = [int(extent) for extent in array.shape]
    flags = getattr(array, "flags", None)
    by_columns = flags is not None and flags.f_contiguous and not flags.c_contiguous
    itemsize = int(array.nbytes) // max(math.prod(shape), 1)
    return {"shape": shape, "itemsize": itemsize, "order": "F" if by_columns else "C"}
