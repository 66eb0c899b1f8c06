"""What `--baseline` names: an older revision in the same store, another store, or one file."""

import contextlib
import dataclasses
import os
from pathlib import Path

from perfmodels.catalog.selection import Selection
from perfmodels.common.text import listed, quoted
from perfmodels.errors import NotFoundError
from perfmodels.model.history import History
from perfmodels.store.revisions import PREVIOUS

Baseline = str | os.PathLike[str] | History


class BaselineSource:
    """Where the old timings come from. `current` selects the new ones, and a label goes before a path of that name."""

    def __init__(self, baseline: Baseline, current: Selection) -> None:
        self.single: History | None = None
        """The baseline itself, if it is one file or history."""
        self._selection = dataclasses.replace(current, archs=(), variants=(), revision=None)
        self._is_revision = False
        if isinstance(baseline, History):
            self.name = f"{baseline.symbol} on host {baseline.host}"
            self.single = baseline
            return
        self.name = os.fspath(baseline)
        if isinstance(baseline, str) and (baseline == PREVIOUS or current.catalog.has_revision(baseline)):
            self._use_revision(current)
        else:
            self._use_path(current)

    def _use_revision(self, current: Selection) -> None:
        if self.name == PREVIOUS and current.revision:
            raise NotFoundError("'previous' is the revision before the newest. With --revision, name a label or id.")
        self._is_revision = True
        self._selection = dataclasses.replace(self._selection, revision=self.name)

    def _use_path(self, current: Selection) -> None:
        # Not through Path, which fails on a label that is too long for a file's name.
        path = os.path.expanduser(self.name)  # noqa: PTH111
        if os.path.isdir(path):  # noqa: PTH112
            self._selection = dataclasses.replace(self._selection, store=path)
        elif os.path.isfile(path):  # noqa: PTH113
            self.single = dataclasses.replace(self._selection, host=None).load(str(Path(path).absolute()))
        else:
            labels = current.catalog.labels()
            advice = f"The labels are: {listed(labels)}." if labels else "Make one with perfmodel-calibrate --label."
            raise NotFoundError(
                f"The baseline {quoted(self.name)} is not a label, a revision, 'previous' or a path. {advice}"
            )

    def symbols(self, hosts: set[str]) -> list[str]:
        """Those that it may have beside the current side's: on these hosts, or if it has none there, on any."""
        if self.single:
            return [self.single.symbol]
        if self._is_revision:
            return []
        contents = self._selection.catalog.contents()
        return [held.symbol for held in contents if held.host in hosts] or [held.symbol for held in contents]

    def load(self, symbol: str, host: str | None) -> History | None:
        """On the same host; failing that, on the only other, since a CI machine's name changes."""
        if self.single:
            return self.single
        with contextlib.suppress(NotFoundError):
            return self._load_on(host, symbol)
        others = self._other_hosts(symbol, host)
        if len(others) == 1:
            return self._load_on(others[0], symbol)
        if others and host is not None and not self._is_revision:
            raise NotFoundError(
                f"The baseline has {quoted(symbol)} not on host {quoted(host)}, but on {listed(others)}. "
                "Name one of its files as the baseline, or set PERFMODELS_HOST to one name on every CI machine."
            )
        return None

    def _load_on(self, host: str | None, symbol: str) -> History:
        return dataclasses.replace(self._selection, host=host).load(symbol)

    def _other_hosts(self, symbol: str, host: str | None) -> list[str]:
        """Those whose timings may stand in for this host's."""
        if self._is_revision and (self._selection.host or self.name == PREVIOUS):
            return []
        catalog = self._selection.catalog
        others = [held.host for held in catalog.contents(symbol) if held.host != host]
        if self._is_revision:
            return [other for other in others if catalog.has_revision(self.name, symbol, other)]
        return others
