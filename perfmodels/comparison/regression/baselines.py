"""Finding what `--baseline` names, and each symbol on both sides."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from perfmodels.catalog.inventory import models_in
from perfmodels.catalog.loading import Selection
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.regression.gate import Changes, Gate, Skipped, only_in
from perfmodels.errors import NotFoundError, PerfModelError, PerfModelWarning
from perfmodels.model.history import History
from perfmodels.store.folder import Store
from perfmodels.store.revisions import PREVIOUS, list_revisions, named

Baseline = str | os.PathLike[str] | History


class _Source:
    """Where the old timings come from: an older revision, another store, or one file."""

    def __init__(self, baseline: Baseline, selection: Selection) -> None:
        self.single: History | None = None
        self.selection = dataclasses.replace(selection, archs=(), variants=(), revision=None)
        self.in_place = isinstance(baseline, str) and (baseline == PREVIOUS or _has_revision(selection, baseline))
        if isinstance(baseline, History):
            self.single, self.name = baseline, f"{baseline.symbol} on host {baseline.host}"
            return
        self.name = os.fspath(baseline)
        path = os.path.expanduser(self.name)  # noqa: PTH111
        if self.in_place:
            if self.name == PREVIOUS and selection.revision:
                raise NotFoundError(
                    "'previous' is the revision before the newest. With --revision, name a label or id."
                )
            self.selection = dataclasses.replace(self.selection, revision=self.name)
        elif os.path.isdir(path):  # noqa: PTH112 (Path fails on a label that is too long for a file's name)
            self.selection = dataclasses.replace(self.selection, store=path)
        elif os.path.isfile(path):  # noqa: PTH113
            self.single = dataclasses.replace(self.selection, host=None).load(str(Path(path).absolute()))
        else:
            raise _unknown(self.name, selection)

    def symbols(self, hosts: set[str]) -> list[str]:
        if self.single or self.in_place:
            return [self.single.symbol] if self.single else []
        found = models_in(self.selection.store, None, every_host=True)
        return [symbol for symbol, host in found if host in hosts] or [symbol for symbol, _ in found]

    def load(self, symbol: str, host: str | None) -> History | None:
        """On the same host; failing that, on the only other, since a CI machine's name changes."""
        if self.single:
            return self.single
        with contextlib.suppress(NotFoundError):
            return dataclasses.replace(self.selection, host=host).load(symbol)
        if self.in_place and (self.selection.host or self.name == PREVIOUS):
            return None
        hosts = [name for _, name in models_in(self.selection.store, None, symbol, every_host=True) if name != host]
        if self.in_place:
            store = Store(self.selection.store)
            hosts = [name for name in hosts if named(list_revisions(store.shelf(symbol, name)), self.name)]
        if len(hosts) > 1 and not self.in_place and host is not None:
            raise NotFoundError(
                f"The baseline has {quoted(symbol)} not on host {quoted(host)}, but on {listed(hosts)}. "
                "Name one of its files as the baseline, or set PERFMODELS_HOST to one name on every CI machine."
            )
        return dataclasses.replace(self.selection, host=hosts[0]).load(symbol) if len(hosts) == 1 else None


def _has_revision(selection: Selection, wanted: str) -> bool:
    shelves = Store(selection.store).shelves()
    return any(named(list_revisions(shelf), wanted) for shelf in shelves)


def _unknown(wanted: str, selection: Selection) -> NotFoundError:
    labels: dict[str, str | None] = {}
    for shelf in Store(selection.store).shelves():
        for name in shelf.names():
            if name.label not in labels and len(labels) < 20:
                with contextlib.suppress(PerfModelError):
                    labels[name.label] = shelf.read(name).info.label
    known = sorted(filter(None, labels.values()))
    advice = f"The labels are: {listed(known)}." if known else "Make one with perfmodel-calibrate --label."
    return NotFoundError(f"The baseline {quoted(wanted)} is not a label, a revision, 'previous' or a path. {advice}")


def against_baseline(
    subjects: Sequence[str | History], baseline: Baseline, selection: Selection, threshold: float | None
) -> Changes:
    """Compare these, or with none every symbol. An error with one symbol is kept, and holds back no other."""
    source = _Source(baseline, selection)
    gate = Gate(source.name, threshold)
    if source.single and len(subjects) > 1:
        raise NotFoundError(f"The baseline {source.name} holds one symbol. Name one, or give a folder as the baseline.")
    wanted: list[tuple[str | History, str | None]] = [(subject, selection.host) for subject in subjects]
    if not subjects:
        found = [] if source.single else models_in(selection.store, selection.host)
        if len(hosts := {host for _, host in found}) > 1:
            raise NotFoundError(f"This host has no models there. Choose with --host among: {listed(sorted(hosts))}.")
        symbols = dict.fromkeys([*(symbol for symbol, _ in found), *source.symbols(hosts)])
        wanted = [(symbol, min(hosts, default=selection.host)) for symbol in symbols]
    for subject, host in wanted:
        before = len(gate.pairs)
        try:
            _add(gate, source, subject, dataclasses.replace(selection, host=host), asked=bool(subjects))
        except PerfModelError as error:
            gate.errors.append(str(error))
        gate.incomplete |= bool(subjects) and len(gate.pairs) == before
    return gate.judge()


def _add(gate: Gate, source: _Source, subject: str | History, selection: Selection, asked: bool) -> None:
    whole = dataclasses.replace(selection, archs=(), variants=())
    try:
        new = subject if isinstance(subject, History) else _quietly(gate, lambda: whole.load(subject))
    except NotFoundError:
        if asked and not source.load(str(subject), selection.host):
            raise
        new = None
    if new is None:
        gate.skipped.append(Skipped(str(subject), None, "baseline", only_in("baseline")))
        return
    old = _quietly(gate, lambda: source.load(new.symbol, new.host))
    try:
        chosen = new.select(selection.archs, selection.variants)
    except NotFoundError:
        if asked:
            raise
        return
    if old is None:
        reason = "It has no earlier revision." if source.name == PREVIOUS else only_in("current")
        gate.skipped.append(Skipped(new.symbol, None, "current", reason))
        return
    # The baseline stays whole, since the chosen device may have had another number there.
    count = len(gate.skipped)
    gate.add(old, chosen, asked)
    if old.symbol != new.symbol:
        gate.notes.append(f"{quoted(new.symbol)} is compared with another symbol, {quoted(old.symbol)}.")
    if selection.archs or selection.variants:
        gate.skipped[count:] = [skipped for skipped in gate.skipped[count:] if skipped.side != "baseline"]


def _quietly(gate: Gate, load: Callable[[], History | None]) -> History | None:
    """For a gate, a run that cannot be read is an error: older timings would stand in for it unnoticed."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PerfModelWarning)
        try:
            history = None
            history = load()
        finally:
            serious = gate.fail_above is not None and not (history and history.path)
            (gate.errors if serious else gate.notes).extend(str(warning.message) for warning in caught)
    return history
