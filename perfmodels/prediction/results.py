"""What a prediction gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from perfmodels.common.notes import Note
from perfmodels.fitting.uncertainty import Uncertainty
from perfmodels.measurements.history import History

Point = Mapping[str, float]
"""The values of `size` and of any other parameters."""

_WIDEST_ANSWER = 10  # the upper end of an interval over the lower


def is_known(low: float | None, high: float | None) -> bool:
    return not (low and high) or high <= _WIDEST_ANSWER * low


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """One series at one point. `time` and its interval from `low` to `high` are in the unit of the series' metric."""

    arch: str
    variant: str | None
    name: str
    size: float | None
    params: Point
    time: float | None
    low: float | None
    high: float | None
    extrapolated: bool
    fastest: bool = False
    """Among the predictions for the same point. With a time limit: it fits the largest size."""
    clear: bool = False
    """Whether it is the fastest by more than the uncertainty of the typical times."""
    advice: str | None = None
    """What to know about this size, such as a quicker one close by."""
    memory: float | None = None
    memory_low: float | None = None
    memory_high: float | None = None
    """The peak bytes of the inputs and one call, with their interval, where those were measured."""
    memory_extrapolated: bool = False
    """Whether the point lies outside those at which the memory was measured."""
    speedup: float | None = None
    """Where a parameter counts workers: over the fewest that were measured."""
    efficiency: float | None = None
    """The speed-up as a share of the ideal one."""
    transfers: float | None = None
    """The part of the time that is the copies to a GPU and back, if those were added."""
    typical: float | None = None
    """The typical time, where `time` is a quantile."""
    uncertainty: Uncertainty | None = field(default=None, repr=False, compare=False)
    """The parts of the model's interval."""

    @property
    def known(self) -> bool:
        """False if the interval spans over tenfold. Then only `low` is worth quoting."""
        return is_known(self.low, self.high)

    @property
    def memory_known(self) -> bool:
        """The same for the memory."""
        return is_known(self.memory_low, self.memory_high)

    @property
    def point(self) -> Point:
        """The size, if there is one, and the parameters."""
        return self.params if self.size is None else {"size": self.size, **self.params}


@dataclass(frozen=True, kw_only=True)
class Reach(Prediction):
    """The prediction at the largest value of `axis` that fits a time. With none, or no largest, the time is None."""

    axis: str
    largest: int | None
    safe: int | None
    """The largest at which the interval's upper end fits too; where the time falls, the smallest."""
    unlimited: bool
    smallest: int | None = None
    """Where the time falls as the size grows: the least that fits, at which the prediction then is."""
    limit: str = "time"
    """The metric whose limit decides the answer."""


@dataclass(frozen=True, kw_only=True)
class ScalingLimits:
    """Where more workers stop paying for the series `name`, at these other `params`. The rest is as in `Scaling`."""

    name: str
    params: Point
    axis: str
    base: float
    most_measured: float
    weak: bool
    pays_up_to: int | None
    fastest_at: int | None


@dataclass(frozen=True)
class Suggestion:
    """The measurements of one series that would most narrow its predictions."""

    name: str
    points: Sequence[Point]
    time: float
    """The predicted seconds of one call at each, together."""
    command: str | None
    """For a shell. It is None if the timings were not calibrated."""


@dataclass(frozen=True)
class Predictions:
    """A history's predictions, with what was asked for."""

    history: History
    rows: Sequence[Prediction]
    level: float
    model: str
    within: float | None
    """The time limit in seconds, if there is one."""
    warnings: Sequence[Note]
    scaling: Sequence[ScalingLimits] = ()
    suggestions: Sequence[Suggestion] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    """All the limits, by metric. If there are any, the rows are `Reach`es."""
    quantile: float | None = None
    """The quantile of single calls that each time is, if not the typical one."""
    minor_warnings: Sequence[Note] = ()
    """Those about the timings that do not change these answers."""
