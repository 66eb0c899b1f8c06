"""Taking the machine's changes of speed out of timings, with the probes that were read beside them.

A visit is one stay at one size, which gives a few samples, and a round is one pass over the sizes. A visit's ln time is
taken to be its size's own, plus a weighted sum of the ln probes, plus what it lost in waiting for a core. The weights
are fitted for each series, since kernels follow the probes differently, and one that sleeps does not follow them at
all. Nothing here changes what is stored; docs/measuring.md has the method.
"""

from perfmodels.measurements.speed.correction import Speed
from perfmodels.measurements.speed.states import RUNS_KEPT, STATES_KEPT, State, states_from

__all__ = ["RUNS_KEPT", "STATES_KEPT", "Speed", "State", "states_from"]
