"""The time that one job may take."""

from perfmodels.calibration.devices.stopwatch import Clock


class Budget:
    """A number of seconds that start to run when the budget is created.

    Time that the budget does not cover, such as a hang, moves the deadline later.
    """

    def __init__(self, seconds: float, clock: Clock) -> None:
        self.seconds = seconds
        self.clock = clock
        self.deadline = clock() + seconds

    @property
    def left(self) -> float:
        """The seconds until the deadline, which are negative once it has passed."""
        return self.deadline - self.clock()

    @property
    def fraction_spent(self) -> float:
        """How much of the budget is used up, which is at most 1."""
        return min(1 - self.left / self.seconds, 1.0)

    def share(self, fraction: float) -> float:
        """The seconds in this fraction of the whole budget."""
        return fraction * self.seconds

    def extend(self, seconds: float) -> None:
        """Move the deadline later, or earlier if `seconds` is negative."""
        self.deadline += seconds

    def allows(self, seconds: float, reserve: float = 0.0) -> bool:
        """Whether work of so many seconds, begun now, would leave at least `reserve` seconds."""
        return self.clock() + seconds <= self.deadline - reserve
