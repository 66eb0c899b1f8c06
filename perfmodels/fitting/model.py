"""The questions that every model answers, whether it has one size or several parameters.

Every model takes a mapping from its `names` to values, as in `{"size": 1000}` or `{"m": 64, "n": [8, 16]}`, so code
that is handed a model need not know its type. There are two shorter forms: `predict(m=64, n=8)`, and `predict(1000)`
where only one parameter varies.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike

from perfmodels.common.notes import Note
from perfmodels.errors import DataError
from perfmodels.fitting.inputs import numbers
from perfmodels.fitting.numerics import NORMAL_90, Floats
from perfmodels.fitting.uncertainty import Uncertainty

ONE_SIZE = ("size",)
"""The `names` of a model of time against size alone."""

LEVEL = 0.9  # of the intervals in pictures and comparisons; they are best calibrated there
DEVIATIONS = NORMAL_90  # the standard deviations of normal noise in half of such an interval

Sizes = ArrayLike | Mapping[str, ArrayLike]
"""One size, an array of sizes, or a mapping from each parameter's name to either."""


@runtime_checkable
class Formula(Protocol):
    """What a bare formula can answer. It keeps no measurements, so it has no interval and no measured range."""

    @property
    def names(self) -> Sequence[str]:
        """The names of its parameters."""

    def predict(self, point: Mapping[str, Any], /) -> Any:
        """The time at a point, in the unit of the times fitted: a float for numbers, an array for arrays."""

    def within(self, time: float, *, fixed: Mapping[str, float] | None = None) -> float | None:
        """The largest value of the one parameter that is not `fixed` at which the prediction is at most `time`.

        It is None if no value fits, and infinity if there is no limit.
        """


@runtime_checkable
class Model(Formula, Protocol):
    """A fit that also knows how far it can be trusted. `fit`, `fit_terms` and `Series.fit` each return one.

    Example:
        >>> import perfmodels
        >>> model: perfmodels.Model = perfmodels.fit([100, 200, 400, 800], [1.0, 2.0, 4.0, 8.0])
        >>> round(model.predict(1600), 1), model.extrapolates({"size": 1600}), round(model.within(5.0))
        (16.0, True, 500)
    """

    @property
    def cv_error(self) -> float | None:
        """The mean relative error at points that were left out of the fit, or None if there are too few."""

    @property
    def warnings(self) -> tuple[Note, ...]:
        """What the fit found doubtful in its data."""

    def predict(self, point: Sizes | None = None, /, **named: ArrayLike) -> Any:
        """The typical time at a point."""

    def interval(self, point: Sizes | None = None, /, level: float = LEVEL, **named: ArrayLike) -> tuple[Any, Any]:
        """The bounds between which a new run at a point should fall with probability `level`."""

    def uncertainty(self, point: Sizes | None = None, /, level: float = LEVEL, **named: ArrayLike) -> Uncertainty:
        """The parts of that interval: the curve's, one run's and the machine's."""

    def extrapolates(self, point: Sizes | None = None, /, **named: ArrayLike) -> Any:
        """Whether a point lies outside the measured range: a bool for numbers, an array for arrays."""

    def within(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None
    ) -> float | None:
        """As `Formula.within`. With a `level`, the upper end of that interval has to fit in `time`."""

    def at_least(
        self, time: float, level: float | None = None, *, fixed: Mapping[str, float] | None = None
    ) -> float | None:
        """As `within`, for a parameter along which the time falls: the smallest value that fits, or None."""

    def as_data(self, level: float) -> dict[str, Any]:
        """All that predictions and their intervals at a level rest on, as an exported predictor holds it."""


def checked_sizes(sizes: Sizes | None, named: Mapping[str, ArrayLike] | None = None) -> Floats:
    """The sizes that a model of one size is asked about, as an array. They may be `named` instead."""
    if sizes is None:
        sizes = named or {}
    elif named:
        raise DataError(f"This model takes only a size, and has one already. Drop {min(named)}=.")
    if isinstance(sizes, Mapping):
        require_names(sizes, ONE_SIZE)
        return numbers(sizes["size"], "sizes")
    return numbers(sizes, "sizes")


def require_names(point: Mapping[str, Any], names: Sequence[str]) -> None:
    """Refuse a point that does not have exactly these parameters."""
    mismatched = set(point) ^ set(names)
    if mismatched:
        name = min(mismatched)
        problem = "is missing" if name in names else "is not a parameter"
        raise DataError(f"{name!r} {problem}. This model takes {', '.join(names)}.")
