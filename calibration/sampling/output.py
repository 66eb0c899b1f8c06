"""The run files of one calibration, with the circumstances that each of them records."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.counters import Counters
from perfmodels.calibration.devices.stopwatch import Clock
from perfmodels.calibration.devices.target import Target
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.sampling.resuming import Campaign, host_digests
from perfmodels.measurements.history import History
from perfmodels.store.folder import Store
from perfmodels.store.writer import Draft, RunWriter


class OpenRun(NamedTuple):
    """One symbol's run while it is being measured."""

    draft: Draft
    counters: Counters
    """Whoever measures reads them between visits. Each save of the draft stores their summary."""


class Output:
    """Opens a run for each symbol, which records the commit, the machine, the settings and the counters.

    Args:
        store: None builds the runs without saving them.
        symbols: All that the calibration sets out to measure.
        campaign: The larger calibration that this one is a part of. By default it is its own, and starts a revision.
    """

    def __init__(
        self,
        store: Store | None,
        host: str,
        options: Options,
        symbols: Sequence[str],
        clock: Clock,
        campaign: Campaign | None = None,
    ) -> None:
        self.writer = RunWriter.for_calibration(
            store, host, label=options.label, append=options.append, revision=campaign.revision if campaign else None
        )
        campaign = campaign or Campaign(self.writer.revision, symbols, host_digests([host]))
        self.runs: dict[str, OpenRun] = {}
        """By symbol, in the order in which they were opened."""
        self._campaign_settings = campaign.as_settings(options)
        self._clock = clock
        self._extra: dict[str, Any] = {}

    def attribute_to(self, commit: str, facts: Mapping[str, Any]) -> None:
        """For code in a copy that git does not know. `facts` are the commit's title, date and depth."""
        self.writer.commit = commit
        self._extra = {"commit": facts}

    def histories(self) -> list[History]:
        histories = (run.draft.history() for run in self.runs.values())
        return [history for history in histories if history is not None]

    def open(self, symbol: str, settings: Mapping[str, Any], targets: Sequence[Target], code: Path = Path()) -> OpenRun:
        """Begin a symbol's run. Its counters watch `targets`, and its commit is that of the folder `code`."""
        draft = self.writer.draft(symbol, code)
        draft.extra = dict(self._extra)
        draft.machine = machine.describe()
        draft.settings = {**settings, **self._campaign_settings}
        counters = Counters(targets, self._clock)
        draft.counters = counters.summary
        self.runs[symbol] = OpenRun(draft, counters)
        return self.runs[symbol]
