"""What commands print, where that is more than one result of the library. `emit` takes each of these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from perfmodels.comparison.hosts.fleet import Fleet
    from perfmodels.comparison.regression.change import AddedTime
    from perfmodels.comparison.regression.trend import Trend
    from perfmodels.measurements.history import History
    from perfmodels.measurements.profile import Profile
    from perfmodels.prediction.analysis import Analysis
    from perfmodels.store.upkeep import RevisionSummary


class AnalysedHistory(NamedTuple):
    """A history, and the analysis of each of its series."""

    history: History
    analyses: Sequence[Analysis]


@dataclass(frozen=True)
class Models:
    """Histories with their models, as perfmodel-display and perfmodel-calibrate show them."""

    histories: Sequence[History]
    terms: str | None = None
    """The terms to fit, as "m*n*k + m*n". By default they are chosen."""
    counters: bool = False
    """Whether to show what the machine was doing. In CSV that takes the place of the timings."""
    note_absent: bool = False
    """Whether to say so if there are no CPU samples, or no CUDA samples."""
    several: bool = False
    """Whether several symbols were asked for. JSON is then a list, however many were found."""
    brief: bool = False
    """Whether people get only the summary of each series, and the next command."""
    verbose: bool = False
    """Whether they also get the warnings that change no answer."""
    where: Sequence[str] = ()
    """The options that the next command needs to find the store."""

    @cached_property
    def analysed(self) -> list[AnalysedHistory]:
        """The histories with their models, which are fitted on first use."""
        from perfmodels.prediction.analysis import analyse

        return [AnalysedHistory(history, analyse(history, self.terms)) for history in self.histories]


class NetworkModels(Models):
    """What a calibration of the network measured. People get latencies and bandwidths, and programs the models."""


class Fleets(NamedTuple):
    """The comparison of hosts, for each of some symbols."""

    fleets: Sequence[Fleet]
    several: bool = False
    """Whether several symbols were asked for. JSON is then a list, however many were found."""


class Profiles(NamedTuple):
    """The profiles of some program runs. JSON is a list unless there is exactly one."""

    profiles: Sequence[Profile]


class Records(NamedTuple):
    """A plain list, such as that of a store's symbols or of the built-in kernels."""

    rows: Sequence[Mapping[str, Any]]
    columns: Sequence[str]
    """The keys that a table shows. JSON has all keys."""


class StoreListing(Records):
    """A row for each symbol and host of a store. People get a line for each symbol."""


class Revisions(NamedTuple):
    """The revisions of a symbol on a host, newest first."""

    symbol: str
    host: str | None
    summaries: Sequence[RevisionSummary]
    trend: Trend | None = None
    """That of its first series, which gives each revision's change."""


# Calibration lies above the views, so its results are described here instead of imported.


class Bisected(Protocol):
    """A `Bisection`."""

    outcome: str
    symbol: str
    change: float
    low: float | None
    high: float | None
    total: float
    candidates: Sequence[str]
    titles: Mapping[str, str]
    tested: Sequence[tuple[str, float | None]]
    skipped: Mapping[str, str]
    faster: bool
    functions: Sequence[AddedTime]


class NodeOutcome(Protocol):
    """How the calibration of one node ended, and how many series it measured."""

    @property
    def host(self) -> str: ...
    @property
    def state(self) -> str: ...
    @property
    def series(self) -> int: ...


class ClusterOutcome(Protocol):
    """How the calibration of a cluster ended. It is a dataclass, and JSON has all of its fields."""

    @property
    def ranks(self) -> int: ...
    @property
    def symbols(self) -> Sequence[str]: ...
    @property
    def nodes(self) -> Sequence[NodeOutcome]: ...


class ClusterSummary(NamedTuple):
    """The calibration of a cluster, and the comparison of its nodes for each symbol that has one."""

    outcome: ClusterOutcome
    fleets: Sequence[Fleet]
