"""The hash by which StarPU looks up a task's entry."""

from collections.abc import Mapping, Sequence
from typing import Any

_POLYNOMIAL = 0x1EDC6F41
_MATRIX, _BLOCK, _VECTOR, _VARIABLE = 0, 1, 2, 5  # StarPU's numbers for its data interfaces


def _hash(value: int, seed: int, length: int = 4) -> int:
    """CRC-32C over a little-endian number, but with the top bit first and no final inversion."""
    for byte in (value % 256**length).to_bytes(length, "little"):
        seed ^= byte << 24
        for _ in range(8):
            seed = (seed << 1 ^ (_POLYNOMIAL if seed >> 31 else 0)) & 0xFFFFFFFF
    return seed


def _buffer_hash(buffer: Mapping[str, Any]) -> int | None:
    # StarPU's nx is the dimension that is contiguous in memory.
    match list(buffer["shape"]) if buffer.get("order") == "F" else buffer["shape"][::-1]:
        case []:
            return _hash(_hash(buffer["itemsize"], 0), _VARIABLE)
        case [nx]:
            return _hash(_hash(nx, 0), _VECTOR)
        case [nx, ny]:
            return _hash(_hash(nx, ny), _MATRIX)
        case [nx, ny, nz]:
            return _hash(_hash(nz, _hash(ny, _hash(nx, 0))), _BLOCK)
    return None


def of_buffers(buffers: Sequence[Mapping[str, Any]]) -> int | None:
    """For a task with these buffers in this order. None if one has more than three dimensions."""
    footprint = 0
    for buffer in buffers:
        hashed = _buffer_hash(buffer)
        if hashed is None:
            return None
        footprint = _hash(hashed, footprint)
    return footprint


def of_size(size: int) -> int:
    """For a model whose `size_base` callback returns `size`."""
    return _hash(size, 0, 8)
