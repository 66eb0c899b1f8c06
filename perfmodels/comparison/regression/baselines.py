"""Comparing symbols with a baseline: finding each on both sides, and handing the pair to the gate."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

from perfmodels.catalog.selection import Selection
from perfmodels.common.notes import Note, note_of
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.regression.baseline_source import Baseline, BaselineSource
from perfmodels.comparison.regression.gate import Changes, Gate, Skipped, only_in
from perfmodels.errors import NotFoundError, PerfModelError, PerfModelWarning
from perfmodels.model.history import History
from perfmodels.store.revisions import PREVIOUS

_Loaded = TypeVar("_Loaded", History, History | None)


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
