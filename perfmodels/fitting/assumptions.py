"""What a fit may assume of the amounts that it is given. Each metric states its own."""

from typing import NamedTuple


class Assumptions(NamedTuple):
    is_exact: bool = False
    """Whether a size gives the same reading every time, as with memory.

    Such amounts follow a plain law in steps. Otherwise they are like times: noisy, with outliers, and bent by caches.
    """
    resolution: float = 0
    """How far a reading may be off whatever its size, in the amounts' unit."""


NOISY = Assumptions()
