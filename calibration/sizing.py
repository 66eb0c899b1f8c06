"""Choosing sizes when the user gave none. These are rules on plain numbers; the sampler does the measuring."""

import math
from collections.abc import Sequence
from typing import NamedTuple

LARGEST = 2**32  # a kernel that is still quick here ignores its size
MEMORY_SHARE = 0.25
ENOUGH_SIZES = 5
FEWEST_KEPT = 8
MOST_SIZES = 13
MOST_ADDED = 4
_STEEP = 3.5  # a local exponent above this may be the start of exponential growth
_BEND = math.log(1.12)

# Round in binary, so that transforms stay fast and two runs mostly choose the same sizes.
LADDER = sorted({(4 + quarter) * 2**k // 4 for k in range(33) for quarter in range(4)})


class Probe(NamedTuple):
    size: int
    time: float
    """Of one call."""
    cost: float
    """The wall seconds of a first visit: setup, warm-up and samples."""
    memory_share: float


def next_size(probes: Sequence[Probe], budget: float, left: float, longest: float = math.inf) -> int | None:
    """The size to try after `probes` (ascending), or None to stop.

    `left` is the time that remains for exploring, and a call that takes `longest` is long enough whatever the budget.
    """
    last = probes[-1]
    # A curve that has not left its fixed cost, or has few sizes, is worth longer calls.
    wanting = len(probes) < ENOUGH_SIZES or last.time < 4 * probes[0].time
    if not wanting and last.time >= min(budget / 50, longest):
        return None
    # The largest size must be affordable in each of several processes.
    limit = left if wanting else min(left, budget / 8)
    if len(probes) < 3:  # fewer give no model
        limit = max(limit, budget / 5, 1.5 * last.cost if last.time < budget / 50 else 0)
    steep = _exponent(probes, "time") > _STEEP
    if last.cost > budget / 100 and last.time < budget / 5000 and not steep:
        # The setup is slow, so few probes can be afforded; where it does not grow, they may be far apart.
        reach = 8.0 if len(probes) < 2 or _exponent(probes, "cost") > 0.2 else 128.0
    elif last.size < 64 and last.cost < budget / 250:
        reach = 1.0  # exponential kernels live at small sizes and can rise out of the fixed cost within a doubling
    else:
        reach = 2.0
    above = [size for size in LADDER if last.size < size <= min(LARGEST, max(last.size * reach, _after(last.size)))]
    if steep:
        above += [last.size + max(1, last.size // part) for part in (8, 16)]
    elif reach > 1:
        above = [size for size in above if size >= 1.45 * last.size]
    affordable = [s for s in above if _cost_at(probes, s) <= limit and _memory_at(probes, s) <= MEMORY_SHARE]
    return max([s for s in affordable if _roundness(s) == 0] or affordable, default=None)


def _after(size: int) -> int:
    return next((above for above in LADDER if above > size), 2 * size)


def _roundness(size: int) -> int:
    return size.bit_count() - 1


def _earlier(probes: Sequence[Probe]) -> Probe:
    """A probe far enough below the last that noise does not decide the slope between them."""
    last = probes[-1]
    return next((p for p in reversed(probes[:-1]) if p.size * 1.4 <= last.size or p.time * 3 <= last.time), probes[0])


def _exponent(probes: Sequence[Probe], quantity: str) -> float:
    last, earlier = probes[-1], _earlier(probes)
    now, then = getattr(last, quantity), getattr(earlier, quantity)
    if earlier.size == last.size or min(now, then) <= 0:
        return 1.0
    return math.log(now / then) / math.log(last.size / earlier.size)


def _cost_at(probes: Sequence[Probe], size: int) -> float:
    last, exponent = probes[-1], _exponent(probes, "time")
    ratio = size / last.size
    if exponent > _STEEP:
        earlier = _earlier(probes)
        # Assume the worse: exponential, with a margin for factorials and for the fixed cost that hides some growth.
        growth = 1.3 * math.log(last.time / earlier.time) * (size - last.size) / (last.size - earlier.size)
    else:
        growth = math.log(ratio) * max(exponent, 0.0)
    calls = 2 * last.time  # the warm-up and one sample
    rest = max(last.cost - calls, 0.0) * ratio ** min(max(_exponent(probes, "cost"), 0.0), 3.0)
    return calls * math.exp(min(growth, 100.0)) + float(rest)


def _memory_at(probes: Sequence[Probe], size: int) -> float:
    exponent = min(max(_exponent(probes, "memory_share"), 1.0), 3.0)
    return float(probes[-1].memory_share * (size / probes[-1].size) ** exponent)


def keep_sizes(probes: Sequence[Probe]) -> list[int]:
    """Thin the probed sizes, dropping first those that are close to their neighbours in both size and time."""
    kept = list(probes)

    def gap(index: int) -> float:
        """How far apart the neighbours would be without this size, in doublings."""
        before, after = kept[index - 1], kept[index + 1]
        rise = abs(math.log2(max(after.time, 1e-12) / max(before.time, 1e-12)))
        # Powers of two are the last to go, as other runs have them too.
        return (math.log2(after.size / before.size) + rise / 3) * (0.5 if _roundness(kept[index].size) else 1)

    while len(kept) > FEWEST_KEPT:
        closest = min(range(1, len(kept) - 1), key=gap)
        if len(kept) <= MOST_SIZES and gap(closest) > 1.1:
            break
        del kept[closest]
    return [probe.size for probe in kept]


def bend_sizes(sizes: Sequence[int], times: Sequence[float]) -> list[int]:
    """Sizes to add in the gaps beside the points where the curve (ascending) leaves a straight line in log-log."""
    x, y = [math.log(size) for size in sizes], [math.log(max(time, 1e-12)) for time in times]
    bends = [0.0] * len(x)
    for i in range(1, len(x) - 1):
        bends[i] = abs(y[i] - y[i - 1] - (y[i + 1] - y[i - 1]) * (x[i] - x[i - 1]) / (x[i + 1] - x[i - 1]))
    added = []
    for i in sorted(range(len(x) - 1), key=lambda i: -bends[i] - bends[i + 1]):
        between = [size for size in LADDER if sizes[i] < size < sizes[i + 1]]
        if between and max(bends[i], bends[i + 1]) > _BEND:
            middle = (x[i] + x[i + 1]) / 2
            added.append(min(between, key=lambda size: abs(math.log(size) - middle)))
    return added[:MOST_ADDED]
