"""`compare`, for scripts and notebooks."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from perfmodels.catalog.selection import Selection
from perfmodels.common.text import one_or_several
from perfmodels.errors import ArgumentError, DataError
from perfmodels.measurements.history import History
from perfmodels.store.folder import StorePath

# Each kind of comparison is imported when it is used, so that none waits for the others' code.
if TYPE_CHECKING:
    from perfmodels.comparison.hosts.fleet import Fleet
    from perfmodels.comparison.ranking.best import Best
    from perfmodels.comparison.ranking.rank import Ranking
    from perfmodels.comparison.regression.gate import Changes

Subject = str | os.PathLike[str] | History


@overload
def compare(*what: Subject, baseline: Subject, **options: Any) -> "Changes": ...
@overload
def compare(*what: Subject, hosts: Literal[True], **options: Any) -> "Fleet": ...
@overload
def compare(*what: Subject, best: str, **options: Any) -> "Best": ...
@overload
def compare(*what: Subject, **options: Any) -> "Ranking": ...
def compare(  # type: ignore[misc]
    *what: Subject,
    with_transfers: bool = False,
    pinned: bool = False,
    launch: bool | None = None,
    at: Mapping[str, float] | None = None,
    best: str | None = None,
    baseline: Subject | None = None,
    fail_above: float | None = None,
    strict: bool = False,
    hosts: bool = False,
    arch: str | Sequence[str] = (),
    variant: str | Sequence[str] = (),
    store: StorePath = None,
    host: str | None = None,
    revision: str | None = None,
    metric: str | None = None,
) -> Any:
    """Compare timings: rivals side by side, a revision with a baseline, or the hosts of one symbol.

    Args:
        what: Symbols, paths or histories. With a `baseline`, none means every symbol of the store.
        with_transfers: Whether to add the time to move the data to each GPU and back.
        pinned: The same, from pinned memory.
        launch: Whether an accelerator's time includes its launch. By default it does if a CPU is among the rivals.
        at: The values at which to hold some parameters, by their names.
        best: A parameter whose best value is wanted at each value of the others.
        baseline: A label, a revision's id, "previous", the path of a store or a file, or a history.
        fail_above: The slowdown from the baseline that counts as a regression, as a fraction: 0.05 for 5%.
        strict: Whether a symbol or a size that the new side lacks makes the verdict undecided.
        hosts: Whether to look for the machines, GPUs and cores that stand apart.
        arch, variant: Only these series, as for `History.select`.
        store, host, revision, metric: Where the symbols are and what is compared, as for `load`.

    Returns:
        By default a `Ranking`, with `best` a `Best`, with a `baseline` the `Changes`, and with `hosts` a `Fleet`.
        Times are in seconds.

    Raises:
        DataError: The arguments belong to different comparisons, or the series cannot be compared.
        NotFoundError: There is no such symbol or baseline.

    Example:
        >>> import perfmodels, perfmodels.sample_models
        >>> ranking = perfmodels.compare("axpy", "copy", arch="cpu", store=perfmodels.sample_models.PATH)
        >>> ranking.fastest(1_000_000)
        'copy'
    """
    archs, variants = one_or_several(arch, commas=True), one_or_several(variant)
    selection = Selection(None if store is None else os.fspath(store), host, revision, archs, variants, metric=metric)
    for one in what:
        if not isinstance(one, str | os.PathLike | History):
            raise DataError(f"compare() takes symbols, paths or histories, one by one, and not {repr(one)[:40]}.")
    subjects = [one if isinstance(one, History) else os.fspath(one) for one in what]
    kinds_asked_for = [baseline is not None, bool(hosts), bool(with_transfers or pinned or at) or launch is not None]
    if best is not None:
        if baseline is not None or hosts or with_transfers or pinned or launch is not None or fail_above is not None:
            raise DataError("Of the other comparisons' arguments, best goes only with at.")
        return best_setting(subjects, selection, best, at)
    if kinds_asked_for.count(True) > 1:
        raise DataError(
            "baseline, hosts, and with_transfers, launch or at each belong to another comparison. Pass one."
        )
    if baseline is not None:
        from perfmodels.comparison.regression.baselines import against_baseline

        return against_baseline(subjects, baseline, selection, fail_above, strict)
    if fail_above is not None:
        raise DataError("fail_above needs a baseline.")
    if not subjects:
        raise DataError("Name a symbol to compare.")
    if hosts:
        from perfmodels.comparison.hosts.api import across_hosts

        return across_hosts(subjects, selection)
    return side_by_side(subjects, selection, at, with_transfers, pinned, launch)


def best_setting(
    subjects: Sequence[str | History], selection: Selection, parameter: str, at: Mapping[str, float] | None
) -> "Best":
    """The best value of one symbol's parameter."""
    from perfmodels.comparison.ranking.best import best_values

    if len(subjects) != 1:
        raise ArgumentError("The best value is found for one symbol. Name exactly one.")
    return best_values(selection.apply(subjects[0]), parameter, at)


def side_by_side(
    subjects: Sequence[str | History],
    selection: Selection,
    at: Mapping[str, float] | None,
    with_transfers: bool,
    pinned: bool,
    launch: bool | None = None,
) -> "Ranking":
    """Rank all the selected series of these subjects."""
    from perfmodels.comparison.ranking.rank import rank
    from perfmodels.comparison.ranking.transfers import Transfers

    transfers = Transfers(selection.store, pinned) if with_transfers or pinned else None
    return rank([selection.apply(subject) for subject in subjects], at, transfers, launch)
