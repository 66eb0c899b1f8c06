"""`measure`: two versions of a kernel against each other, from two files or from a git revision and the checkout."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from perfmodels.calibration.definition import Sizes
from perfmodels.calibration.paired import checkout
from perfmodels.calibration.paired.executor import NEW
from perfmodels.calibration.paired.functions import with_functions
from perfmodels.calibration.paired.matching import match_jobs, series_name
from perfmodels.calibration.paired.stopping import LOOKS
from perfmodels.calibration.paired.subjects import Repository, caveat_about_program, subject_named
from perfmodels.calibration.paired.task import PairedTask
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import KernelSource
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.program import CommandSource
from perfmodels.calibration.plan.sources import InModule
from perfmodels.calibration.sampling.pipeline import carry_out
from perfmodels.calibration.suites.cases import Collected, Suite, with_options
from perfmodels.calibration.suites.comparing import INTERRUPTED, compare_suite
from perfmodels.calibration.suites.running import collected_in
from perfmodels.common.notes import Note
from perfmodels.common.progress import Progress
from perfmodels.common.text import quoted
from perfmodels.comparison.regression.gate import Changes, Gate
from perfmodels.errors import DataError

DEFAULT_BUDGET = 12.0  # seconds


def measure(
    old: str | CommandSource,
    new: str | CommandSource | None = None,
    /,
    *,
    against: str | None = None,
    build: str | None = None,
    fail_above: float | None = None,
    thresholds: Mapping[str, float] | None = None,
    select: str | None = None,
    sizes: Sizes | None = None,
    params: Mapping[str, Sizes] | None = None,
    arch: str | Sequence[str] = (),
    dtype: Any = None,
    metric: str = "time",
    strict: bool = False,
    budget: float | None = None,
    timeout: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Changes:
    """Time two versions of a kernel in turns, in separate processes. Nothing is stored.

    Args:
        old: A kernel as `perfmodel-calibrate` takes it, such as "old.py:solve". With `against`, the only kernel,
            or the path of a pytest or asv suite.
        new: The kernel to compare with it.
        against: A git revision. The kernel as it was there is the old side, and as it is now the new one.
        build: A command to run first in a copy of each side, such as "make". Without one, a project that compiles
            code or generates its version is built with pip.
        fail_above: The slowdown that counts as a regression, as a fraction: 0.05 for 5%.
        thresholds: Others for some benchmarks, by a pattern of their names, as `{"test_import*": 0.25}`.
        select: Only these benchmarks of a suite, as for pytest's -k or asv's --bench.
        sizes: Numbers, or text such as "1k..1M". By default a few quick ones are chosen.
        params: The values of each further axis, by its name.
        arch: One architecture or several. By default all that suit the kernel.
        dtype: One dtype or several, for a kernel that takes one.
        metric: What is compared: "time", "memory" or "energy".
        strict: Whether a kernel that only one side has makes the verdict undecided.
        budget: The most seconds for each kernel and architecture, by default 12; or for a whole suite, by default 2
            for each benchmark and at least 60. It ends sooner once the verdict is clear.
        timeout: The seconds after which a call is given up.
        progress: Is called after each visit to a size.

    Returns:
        How much slower the new side is, as fractions with intervals, and with `fail_above` a verdict.

    Raises:
        DataError: The arguments do not go together.
        CalibrationError: A side cannot be loaded or built.

    Example:
        >>> from perfmodels.calibration import measure
        >>> measure("bench.py:solve", against="main", fail_above=0.05).verdict  # doctest: +SKIP
        'pass'
    """
    if (
        (new is None) == (against is None)
        or not isinstance(old, str | CommandSource)
        or not isinstance(new, str | CommandSource | None)
    ):
        raise DataError("Name two kernels, as old.py:f new.py:f, or one and a git revision with --against.")
    if build and not against:
        raise DataError("--build goes with --against.")
    options = Options(
        sizes=sizes,
        params=params or {},
        archs=arch,
        dtypes=dtype,
        metric=[metric],
        budget=DEFAULT_BUDGET if budget is None else budget,
        timeout=timeout,
        workers=True,
    )
    gate = Gate(against or _name_of(old), fail_above, strict=strict, thresholds=thresholds or {})
    subject = subject_named(old) if isinstance(old, str) else old
    if isinstance(subject, Suite):
        subject = with_options(subject, options, select)
    elif select:
        raise DataError("-k chooses among a suite's benchmarks. Name a kernel as FILE.py:NAME.")
    if against is None:
        other = subject_named(new) if isinstance(new, str) else new
        if other is None or isinstance(subject, Suite) or isinstance(other, Suite):
            raise DataError("A suite is run on two versions of a library. Name one suite, and --against GIT_REV.")
        return compare_sides(subject, other, options, gate, budget, progress)

    repository = Repository(subject, build)
    commit = checkout.commit_of(repository.root, against)
    gate.baseline = against if commit.startswith(against) else f"{against} ({commit[:10]})"
    with repository.at(commit) as then, repository.as_it_is_now() as now:
        if then.lent and isinstance(subject, InModule):
            file = Path(then.lent[0]).name
            finding = f"{against} has no {file}, so both sides run today's, each with its own imports."
            gate.notes.append(Note("new-benchmark", finding, file=file))
        found = compare_sides(then, now, options, gate, budget, progress)
        if any(note.kind == INTERRUPTED for note in found.notes):
            return found
        return dataclasses.replace(found, changes=tuple(with_functions(found.changes, (then, now), options)))


def benchmarks_in(suite: str, select: str | None = None) -> Collected:
    """What a suite has as it is now. Nothing is run."""
    subject = subject_named(suite)
    if not isinstance(subject, Suite):
        raise DataError(f"{quoted(suite)} is no suite of pytest's or asv's. perfmodel-calibrate --list shows kernels.")
    with Repository(dataclasses.replace(subject, pattern=select or ""), None).as_it_is_now() as now:
        return collected_in(now)


def _name_of(what: str | CommandSource) -> str:
    return what if isinstance(what, str) else what.command


def compare_sides(
    old: KernelSource,
    new: KernelSource,
    options: Options,
    gate: Gate,
    suite_budget: float | None,
    progress: Callable[[Progress], None] | None,
    only: tuple[str, str] | None = None,
) -> Changes:
    """Time two sources in turns. `only` is the symbol and the name of the one series that is wanted, if so."""
    if isinstance(old, InTree) and isinstance(new, InTree):
        if isinstance(new.inner, Suite):
            return _with_something(compare_suite((old, new), gate, suite_budget, options.timeout, progress, only))
        if doubt := caveat_about_program(old, Path(old.moved(str(Path.cwd())))):
            gate.notes.append(doubt)
            gate.incomplete = True
    pairs = match_jobs(old, new, options, gate)
    pairs = [jobs for jobs in pairs if only in (None, (jobs[NEW].traits.symbol, series_name(jobs[NEW])))]
    carry_out([PairedTask(*jobs, options, gate, family=len(pairs)) for jobs in pairs], progress)
    return _with_something(gate.judge(len(pairs), LOOKS))


def _with_something(found: Changes) -> Changes:
    """A job must not take it for noise that nothing was compared."""
    if found.changes or found.errors:
        return found
    return dataclasses.replace(found, errors=("Nothing was compared: no benchmark ran on both sides.",))
