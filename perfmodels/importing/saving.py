"""Putting imported runs into the store: all or none, and each only once."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from perfmodels.errors import DataError
from perfmodels.history import Run
from perfmodels.importing.placing import UNKNOWN
from perfmodels.importing.runs import SAME_REPORT
from perfmodels.store import runfile
from perfmodels.store.folder import Shelf, Store
from perfmodels.store.names import RunName
from perfmodels.store.revisions import sequence_for


@dataclass
class Delivery:
    """What saving would do. Working it out writes nothing."""

    store: Store
    new: list[Run] = field(default_factory=list)
    known: list[Run] = field(default_factory=list)
    replaced: list[tuple[Shelf, RunName]] = field(default_factory=list)
    doubled: list[Run] = field(default_factory=list)
    """New, though the store has the same report under another size or architecture."""
    joined: set[str] = field(default_factory=set)
    """The symbols whose revision already has other runs."""

    @classmethod
    def of(cls, runs: Sequence[Run], store: Store, replace: bool) -> "Delivery":
        delivery = cls(store)
        shelves: dict[tuple[str, str], list[Run]] = {}
        for run in runs:
            shelves.setdefault((run.info.symbol, run.info.host), []).append(run)
        for (symbol, host), own in shelves.items():
            delivery._sort(store.shelf(symbol, host), own, replace)
        return delivery

    def _sort(self, shelf: Shelf, runs: list[Run], replace: bool) -> None:
        names, revision = shelf.names(), runs[0].info.revision
        earlier: dict[str, list[RunName]] = {}
        for name in names:
            if name.revision == revision:
                earlier.setdefault(name.id[:SAME_REPORT], []).append(name)
        ids, before = {run.info.id for run in runs}, len(self.new)
        for run in runs:
            same, stale, other = _relatives(shelf, run, earlier.get(run.info.id[:SAME_REPORT], []), ids, replace)
            self.replaced += [(shelf, name) for name in stale]
            self.doubled += [run] * (other and not same)
            placed = Run(dataclasses.replace(run.info, sequence=sequence_for(names, revision)), run.series)
            (self.known if same else self.new).append(placed)
        if len(self.new) > before and earlier.keys() - {run.info.id[:SAME_REPORT] for run in runs}:
            self.joined.add(runs[0].info.symbol)

    def save(self) -> None:
        written: list[Path] = []
        try:
            for run in self.new:
                written.append(self.store.save(run))
        except BaseException:
            for path in written:
                path.unlink(missing_ok=True)
            raise
        for shelf, name in self.replaced:
            shelf.remove([name])


def _relatives(
    shelf: Shelf, run: Run, names: list[RunName], ids: set[str], replace: bool
) -> tuple[bool, list[RunName], bool]:
    """Of the earlier imports of its report: whether one is equal, those that it corrects, and whether others remain."""
    same, stale, other = False, [], False
    for name in names:
        try:
            old = shelf.read(name)
        except DataError:
            stale += [name] * (name.id == run.info.id)
            continue
        if list(map(runfile.series_fields, old.series)) == list(map(runfile.series_fields, run.series)):
            same = True
        elif name.id == run.info.id or (name.id not in ids and (replace or _says_more(run, old))):
            stale.append(name)
        else:
            other |= name.id not in ids
    return same, stale, other


def _says_more(new: Run, old: Run) -> bool:
    """Whether it only adds the size or the architecture that the earlier import lacked."""
    then, now = ({(s.arch, *s.sizes[s.sizes >= 0].tolist()) for s in run.series} for run in (old, new))
    return then != now and all(any(a[0] in (UNKNOWN, b[0]) and a[1:] in ((), b[1:]) for b in now) for a in then)
