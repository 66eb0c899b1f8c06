"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass

from perfmodels.fitting.assumptions import NOISY, Assumptions

Meter = Callable[[Callable[[], object]], float]
"""Makes the call once, and gives how much of the metric that took, in the metric's unit."""


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A quantity that a call costs, of which less is better. Entries hold it in their `time` column, in `unit`."""

    name: str
    """As series and files have it, and as it heads a column: "time"."""
    unit: str
    """The symbol of the unit in files, JSON and Python: "s"."""
    format: Callable[[float], str]
    """An amount for people, in a unit that suits it: "1.50 ms"."""
    parse: Callable[[str], float]
    """An amount as people type it. It raises `DataError`."""
    tick: Callable[[float], str] | None = None
    """A round amount on an axis, if `format` would give it too many digits: "1 ms"."""
    formula_unit: tuple[str, float] | None = None
    """The symbol of the unit in which display writes formulas, and how many of it make one `unit`."""
    unit_name: str = "its own unit"
    """The unit in a sentence: "seconds"."""
    best: str = "lowest"
    """What the rival with the least is called."""
    more: str = "higher"
    less: str = "lower"
    """What a change is called."""
    assume: Assumptions = NOISY
    """What fits and comparisons may assume of its readings."""
    is_duration: bool = False
    """Whether it follows the machine's speed, is shared among workers, and varies from call to call."""
    adds_up: bool = True
    """Whether two calls in a row cost the sum of their amounts."""
    meter: Meter | None = None
    """How a calibration measures it, outside the timed calls. Those that depend on the device have none."""

    def label(self, amount: float) -> str:
        """For a tick of an axis."""
        return (self.tick or self.format)(amount)
