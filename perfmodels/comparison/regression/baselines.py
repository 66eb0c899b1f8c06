"""Comparing symbols with a baseline: finding each on both sides, and handing the pair to the gate."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from perfmodels.catalog.selection import Selection
from perfmodels.common.notes import Note, note_of
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.regression.gate import Changes, Gate, Skipped, only_in
from perfmodels.errors import NotFoundError, PerfModelError, PerfModelWarning
from perfmodels.measurements.history import History
from perfmodels.store.revisions import PREVIOUS

Baseline = str | os.PathLike[str] | History

_Loaded = TypeVar("_Loaded", History, History | None)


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


def against_baseline(
    subjects: Sequence[str | History],
    baseline: Baseline,
    selection: Selection,
    threshold: float | None,
    strict: bool = False,
) -> Changes:
    """Compare these, or with none every symbol. An error with one symbol is kept, and holds back no other."""
    source = BaselineSource(baseline, selection)
    gate = Gate(source.name, threshold, strict=strict)
    if source.single and len(subjects) > 1:
        raise NotFoundError(f"The baseline {source.name} holds one symbol. Name one, or give a folder as the baseline.")
    named = bool(subjects)
    if not named:
        subjects, host = _every_symbol(source, selection)
        selection = dataclasses.replace(selection, host=host)
    for subject in subjects:
        pairs_before = len(gate.pairs)
        try:
            _add(gate, source, subject, selection, named)
        except PerfModelError as error:
            gate.errors.append(str(error))
        if named and len(gate.pairs) == pairs_before:
            gate.incomplete = True
    return gate.judge()


def _every_symbol(source: BaselineSource, selection: Selection) -> tuple[list[str], str | None]:
    """The symbols that either side has, and the host of the current side."""
    current = [] if source.single else selection.catalog.local_contents(selection.host)
    hosts = {held.host for held in current}
    if len(hosts) > 1:
        raise NotFoundError(f"This host has no models there. Choose with --host among: {listed(sorted(hosts))}.")
    symbols = [*(held.symbol for held in current), *source.symbols(hosts)]
    return list(dict.fromkeys(symbols)), min(hosts, default=selection.host)


def _add(gate: Gate, source: BaselineSource, subject: str | History, selection: Selection, named: bool) -> None:
    """Add one symbol's pairs, or the reason why it has none. What a `named` symbol lacks is an error."""
    whole = dataclasses.replace(selection, archs=(), variants=())
    try:
        new = subject if isinstance(subject, History) else _load_for(gate, lambda: whole.load(subject))
    except NotFoundError:
        if named and not source.load(str(subject), selection.host):
            raise
        gate.skipped.append(Skipped(str(subject), None, "baseline", only_in("baseline")))
        return
    # The baseline stays whole, since the chosen device may have had another number there.
    old = _load_for(gate, lambda: source.load(new.symbol, new.host))
    try:
        chosen = new.select(selection.archs, selection.variants)
    except NotFoundError:
        if named:
            raise
        return
    if old is None:
        reason = "It has no earlier revision." if source.name == PREVIOUS else only_in("current")
        gate.skipped.append(Skipped(new.symbol, None, "current", reason))
        return
    gate.add(old, chosen, required=named, narrowed=bool(selection.archs or selection.variants))
    if old.symbol != new.symbol:
        finding = f"{quoted(new.symbol)} is compared with another symbol, {quoted(old.symbol)}."
        gate.notes.append(Note("other-symbol", finding, symbol=new.symbol, baseline=old.symbol))


def _load_for(gate: Gate, load: Callable[[], _Loaded]) -> _Loaded:
    """Load a history, and put the warnings into the gate.

    With a threshold, a run that cannot be read is an error: older timings would stand in for it unnoticed.
    """
    is_one_file = False
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PerfModelWarning)
        try:
            history = load()
            is_one_file = history is not None and history.path is not None
        finally:
            notes = [note_of(warning.message) for warning in caught]
            if gate.fail_above is None or is_one_file:
                gate.notes += notes
            else:
                gate.errors += map(str, notes)
    return history
