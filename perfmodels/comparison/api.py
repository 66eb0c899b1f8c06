"""`compare`, for scripts and notebooks."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from perfmodels.catalog.inventory import on_every_host
from perfmodels.catalog.loading import Selection
from perfmodels.common.text import one_or_several, quoted
from perfmodels.comparison.hosts.fleet import Fleet, survey
from perfmodels.errors import DataError, InvalidFitError, PerfModelError
from perfmodels.model.history import History
from perfmodels.store.folder import StorePath

if TYPE_CHECKING:
    from perfmodels.comparison.ranking.rank import Ranking
    from perfmodels.comparison.regression.gate import Changes

Subject = str | os.PathLike[str] | History


@overload
def compare(*what: Subject, baseline: Subject, **options: Any) -> "Changes": ...
@overload
def compare(*what: Subject, hosts: Literal[True], **options: Any) -> Fleet: ...
@overload
def compare(*what: Subject, **options: Any) -> "Ranking": ...
def compare(  # type: ignore[misc]
    *what: Subject,
    with_transfers: bool = False,
    pinned: bool = False,
    at: Mapping[str, float] | None = None,
    baseline: Subject | None = None,
    fail_above: float | None = None,
    hosts: bool = False,
    arch: str | Sequence[str] = (),
    variant: str | Sequence[str] = (),
    store: StorePath = None,
    host: str | None = None,
    revision: str | None = None,
) -> Any:
    """Compare symbols, files or histories, as `perfmodel-compare` does. `fail_above` is a fraction.

    By default it sets their series side by side, and gives a `Ranking`. With a `baseline` it gives their `Changes`,
    and with `hosts` the `Fleet` of one symbol.
    """
    archs, variants = one_or_several(arch, commas=True), one_or_several(variant)
    selection = Selection(None if store is None else os.fspath(store), host, revision, archs, variants)
    for one in what:
        if not isinstance(one, str | os.PathLike | History):
            raise DataError(f"compare() takes symbols, paths or histories, one by one, and not {repr(one)[:40]}.")
    subjects = [one if isinstance(one, History) else os.fspath(one) for one in what]
    if (baseline is not None) + hosts + bool(with_transfers or pinned or at) > 1:
        raise DataError("baseline, hosts, and with_transfers or at each belong to another comparison. Pass one.")
    if baseline is not None:
        from perfmodels.comparison.regression.baselines import against_baseline

        return against_baseline(subjects, baseline, selection, fail_above)
    if fail_above is not None:
        raise DataError("fail_above needs a baseline.")
    if not subjects:
        raise DataError("Name a symbol to compare.")
    return across_hosts(subjects, selection) if hosts else side_by_side(subjects, selection, at, with_transfers, pinned)


def side_by_side(
    subjects: Sequence[str | History],
    selection: Selection,
    at: Mapping[str, float] | None,
    with_transfers: bool,
    pinned: bool,
) -> "Ranking":
    from perfmodels.comparison.ranking.rank import rank
    from perfmodels.comparison.ranking.transfers import Overheads

    histories = [_chosen(subject, selection) for subject in subjects]
    if not (with_transfers or pinned):
        return rank(histories, at)
    return rank(histories, at, lambda history, notes: Overheads(history, selection, pinned, notes))


def _chosen(subject: str | History, selection: Selection) -> History:
    if isinstance(subject, History):
        return subject.select(selection.archs, selection.variants)
    return selection.load(subject)


def across_hosts(subjects: Sequence[str | History], selection: Selection) -> Fleet:
    """A symbol stands for all its hosts; files and histories stand for themselves."""
    problems: list[str] = []

    def histories() -> Iterator[History]:
        symbols = set()
        for subject in subjects:
            many = isinstance(subject, str) and not selection.host
            found = on_every_host(str(subject), selection, problems.append) if many else iter(())
            first = next(found, None) or _chosen(subject, selection)
            symbols.add(first.symbol)
            if len(symbols) > 1:
                raise DataError("These are several symbols. Compare the hosts of one at a time.")
            yield first
            yield from found

    fleet = survey(histories())
    if not fleet.groups:
        reasons = " ".join([*fleet.notes[:2], *problems[:2]])
        error = PerfModelError if problems else InvalidFitError
        raise error(
            f"{quoted(fleet.symbol)} is not on two hosts, GPUs or cores of one kind. {reasons} "
            "Calibrate it on others into the same store, or merge stores with cp -r."
        )
    return dataclasses.replace(fleet, notes=(*fleet.notes, *problems))
