"""Triton compiles from a function's source, and looks its names up in the module."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def _add(x, y, total, n, block: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    tl.store(total + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def add(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    total = torch.empty_like(x)
    _add[(triton.cdiv(len(x), BLOCK),)](x, y, total, len(x), BLOCK)
    return total


@triton.jit
def _square(x, y):
    offsets = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tile = tl.load(x + offsets)
    tl.store(y + offsets, tl.dot(tile, tile))


def square(x: torch.Tensor, y: torch.Tensor) -> None:
    """Of a matrix of 32 by 32."""
    _square[(1,)](x, y)
