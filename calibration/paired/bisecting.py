"""Finding the commit that made a kernel slower, by paired measurements."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from perfmodels.calibration.definition import Sizes
from perfmodels.calibration.paired import checkout
from perfmodels.calibration.paired.api import compare_sides
from perfmodels.calibration.paired.functions import with_functions
from perfmodels.calibration.paired.subjects import Repository, subject_named
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.program import CommandSource
from perfmodels.calibration.sampling.pipeline import OnProgress
from perfmodels.calibration.suites.cases import Suite, with_options
from perfmodels.calibration.suites.comparing import INTERRUPTED
from perfmodels.comparison.regression.change import AddedTime, Change, Estimate
from perfmodels.comparison.regression.gate import Changes, Gate
from perfmodels.errors import CalibrationError, DataError

DEFAULT_BUDGET = 5.0  # seconds for one comparison
DEFAULT_THRESHOLD = 0.05

_BUDGETS = (1, 3, 8)  # the multiples of the budget with which a comparison is tried until it is decided
_MOST_OF_IT = 0.7  # of the whole slowdown in ln time; a commit that made less is not the only cause
_SIZES_KEPT = 2
_MOST_SEARCHES = 2

Outcome = Literal["found", "spread", "among-skipped", "unsure", "none"]
Compare = Callable[[str, str, float], Change | None]
"""Takes an old commit, a new one and a threshold. It gives None if the new one cannot be measured."""


class Tested(NamedTuple):
    """A commit's change from GOOD, which is None if it was skipped."""

    commit: str
    change: float | None


@dataclass(frozen=True, kw_only=True)
class Bisection:
    """What `bisect` found. Changes are fractions, and 0.2 is 20% slower."""

    outcome: Outcome
    """`found`; `spread` over several commits; `among-skipped` ones; `unsure`; or `none` if nothing is slower."""
    commit: str | None
    """The guilty commit. It is None unless that was found and confirmed against its parent."""
    change: float
    low: float | None
    high: float | None
    """The change by the guilty commit or the `candidates`, or with neither over the whole range."""
    total: float
    """The change from GOOD to BAD."""
    symbol: str
    candidates: tuple[str, ...] = ()
    """The commit at which half of the slowdown is reached, after any skipped ones just before it."""
    titles: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """The first line of each candidate's message."""
    tested: tuple[Tested, ...] = ()
    skipped: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Why each commit that could not be built or run was passed over."""
    faster: bool = False
    """Whether a speed-up was looked for."""
    functions: tuple[AddedTime, ...] = ()
    """Those to which the guilty commit has added the time."""

    @property
    def exit_code(self) -> int:
        return 0 if self.outcome in ("found", "none") else 4


def search(commits: Sequence[str], compare: Compare, threshold: float, symbol: str) -> Bisection:
    """Among `commits`, which begin with a good one and end with one that is known to be slower."""
    tested: list[Tested] = []
    whole = compare(commits[0], commits[-1], threshold)
    if whole is None:
        raise CalibrationError(f"{commits[-1][:10]} could not be measured a second time.")
    total = whole.overall
    common = {"total": total.change, "symbol": symbol}
    if whole.verdict != "regression":
        return Bisection(outcome="unsure", commit=None, **vars(total), **common)  # type: ignore[arg-type]
    half = math.sqrt(1 + total.change) - 1
    for _ in range(_MOST_SEARCHES):
        good, bad, was_sure = _narrow(commits, compare, half, tested)
        step = compare(commits[good], commits[bad], min(threshold, half))
        outcome = _outcome(step, total, has_skipped=bad - good > 1)
        if outcome in ("found", "among-skipped") or (was_sure and step and step.verdict != "pass"):
            break  # otherwise one wrong turn may have led astray
    return Bisection(
        outcome=outcome,
        commit=commits[bad] if outcome == "found" else None,
        **vars(step.overall if step else total),
        candidates=tuple(commits[good + 1 : bad + 1]),
        tested=tuple(sorted(tested, key=lambda one: commits.index(one.commit))),
        **common,  # type: ignore[arg-type]
    )


def _narrow(commits: Sequence[str], compare: Compare, half: float, tested: list[Tested]) -> tuple[int, int, bool]:
    """The last commit below half of the slowdown, the first above it, and whether every step was clear."""
    good, bad, was_sure = 0, len(commits) - 1, True
    skipped = {commits.index(one.commit) for one in tested if one.change is None}
    while between := [index for index in range(good + 1, bad) if index not in skipped]:
        middle = between[len(between) // 2]
        change = compare(commits[0], commits[middle], half)
        tested.append(Tested(commits[middle], change.overall.change if change else None))
        if change is None:
            skipped.add(middle)
            continue
        was_sure &= change.verdict != "undecided"
        good, bad = (good, middle) if change.overall.change > half else (middle, bad)
    return good, bad, was_sure


def _outcome(step: Change | None, total: Estimate, has_skipped: bool) -> Outcome:
    if step is None:
        return "unsure"
    most = math.expm1(_MOST_OF_IT * math.log1p(total.change))
    if step.verdict == "regression" and step.overall.change >= most:
        return "among-skipped" if has_skipped else "found"
    return "spread" if step.overall.high is not None and step.overall.high < total.change else "unsure"


class _Measurer:
    """Compares commits, of which it keeps the built copies that are still needed."""

    def __init__(self, repository: Repository, options: Options, progress: OnProgress | None, faster: bool) -> None:
        """With `faster` the sides are swapped, so that a speed-up is measured as a slowdown."""
        self.options = options
        self._faster = faster
        self.skipped: dict[str, str] = {}
        self.followed: Change | None = None
        """The series that slowed down most. Later comparisons are of it alone."""
        self.root = repository.root
        self._repository = repository
        self._progress = progress
        self._copies: dict[str, tuple[InTree, contextlib.ExitStack]] = {}

    def _tree(self, commit: str) -> InTree:
        if commit not in self._copies:
            stack = contextlib.ExitStack()
            self._copies[commit] = stack.enter_context(self._repository.at(commit)), stack
        return self._copies[commit][0]

    def close(self, but: Sequence[str] = ()) -> None:
        for commit in self._copies.keys() - set(but):
            self._copies.pop(commit)[1].close()

    def everything(self, old: str, new: str, threshold: float) -> Changes:
        """It is repeated with more time if the first try cannot decide."""
        self.close(but=[old, new])
        sides = (self._tree(new), self._tree(old)) if self._faster else (self._tree(old), self._tree(new))
        only = (self.followed.symbol, self.followed.name) if self.followed else None
        for factor in _BUDGETS:
            options = dataclasses.replace(self.options, budget=factor * self.options.budget)
            is_suite = isinstance(self._repository.subject, Suite)
            budget = None if is_suite else options.budget
            changes = compare_sides(*sides, options, Gate(old[:10], threshold), budget, self._reporter(new), only)
            if any(note.kind == INTERRUPTED for note in changes.notes):
                raise KeyboardInterrupt
            if changes.errors or not any(change.verdict == "undecided" for change in changes.changes) or is_suite:
                break
        return changes

    def compare(self, old: str, new: str, threshold: float) -> Change | None:
        try:
            changes = self.everything(old, new, threshold)
        except (CalibrationError, KeyError, DataError) as error:
            self.skipped[new] = str(error).splitlines()[0]
            return None
        if changes.errors or not changes.changes:
            self.skipped[new] = (changes.errors or ("It lacks the benchmark.",))[0].splitlines()[0]
            return None
        self._last = changes.changes[0], old, new
        return changes.changes[0]

    def functions(self) -> tuple[AddedTime, ...]:
        """Those of the last comparison."""
        change, *commits = self._last
        trees = list(map(self._tree, commits))
        return () if self._faster else with_functions([change], trees, self.options)[0].functions

    def _reporter(self, commit: str) -> OnProgress | None:
        progress = self._progress
        return progress and (lambda now: progress(dataclasses.replace(now, title=f"{commit[:10]}: {now.title}")))


def bisect(
    what: str | CommandSource,
    commits: str,
    /,
    *,
    fail_above: float = DEFAULT_THRESHOLD,
    faster: bool = False,
    build: str | None = None,
    sizes: Sizes | None = None,
    params: Mapping[str, Sizes] | None = None,
    arch: str | Sequence[str] = (),
    metric: str = "time",
    budget: float = DEFAULT_BUDGET,
    timeout: float | None = None,
    progress: OnProgress | None = None,
) -> Bisection:
    """Find the commit that made a kernel slower. It works in temporary copies, and stores nothing.

    Args:
        what: A kernel such as "bench.py:solve", or the path of a suite.
        commits: The range, as "GOOD..BAD". A merge that is found is searched in turn.
        fail_above: The least slowdown to look for, as a fraction.
        faster: Look for the commit that made it faster instead.
        build: A command to run first in each copy. A commit at which it fails is skipped.
        sizes, params, arch, metric, timeout, progress: As for `measure`.
        budget: The most seconds for one comparison. One that is undecided is repeated with more.

    Returns:
        The commit and its change, or why no single commit is named.

    Raises:
        DataError: The range is not one of this repository.
        CalibrationError: GOOD or BAD cannot be built or measured.

    Example:
        >>> from perfmodels.calibration import bisect
        >>> bisect("bench.py:solve", "v1.0..main").outcome  # doctest: +SKIP
        'found'
    """
    settings = {"archs": arch, "metric": [metric], "budget": budget, "timeout": timeout, "workers": True}
    options = Options(sizes=sizes, params=params or {}, **settings)  # type: ignore[arg-type]
    subject = subject_named(what) if isinstance(what, str) else what
    repository = Repository(with_options(subject, options, None) if isinstance(subject, Suite) else subject, build)
    line = checkout.commits_in(repository.root, commits)
    measurer = _Measurer(repository, options, progress, faster)
    with contextlib.closing(measurer):
        ends = measurer.everything(line[0], line[-1], fail_above)
        if ends.errors or not ends.changes:
            reasons = [*ends.errors, *(skipped.reason for skipped in ends.skipped)]
            raise CalibrationError("\n".join(["The two ends of the range cannot be compared.", *reasons]))
        worst = ends.changes[0]
        if ends.verdict != "regression":
            outcome: Outcome = "none" if ends.verdict == "pass" else "unsure"
            total = worst.overall.change
            found = Bisection(outcome=outcome, commit=None, **vars(worst.overall), total=total, symbol=worst.symbol)
        else:
            _follow(measurer, worst)
            found = _into_merges(search(line, measurer.compare, fail_above, worst.symbol), measurer, fail_above)
    titles = {commit: checkout.title_of(repository.root, commit) for commit in found.candidates}
    found = dataclasses.replace(found, titles=titles, skipped=measurer.skipped)
    return _as_speed_up(found) if faster else found


def _into_merges(found: Bisection, measurer: _Measurer, threshold: float) -> Bisection:
    """A merge stays the answer unless one commit of its branch is found in turn."""
    while found.commit:
        branch = checkout.merged_by(measurer.root, found.commit)
        found = dataclasses.replace(found, functions=measurer.functions())
        if len(branch) < 2 or measurer.compare(branch[0], branch[-1], threshold) is None:
            break
        inner = search(branch, measurer.compare, threshold, found.symbol)
        if not inner.commit:
            break
        found = dataclasses.replace(inner, total=found.total, tested=found.tested + inner.tested)
    return found


def _as_speed_up(found: Bisection) -> Bisection:
    """From the slowdown that swapped sides gave."""

    def inverse(change: float) -> float:
        return 1 / (1 + change) - 1

    return dataclasses.replace(
        found,
        faster=True,
        change=inverse(found.change),
        low=found.high and inverse(found.high),
        high=found.low and inverse(found.low),
        total=inverse(found.total),
        tested=tuple(Tested(commit, change and inverse(change)) for commit, change in found.tested),
    )


def _follow(measurer: _Measurer, worst: Change) -> None:
    """From here on, measure only that series, at the sizes at which its slowdown is surest."""
    measurer.followed = worst
    points = sorted(worst.sizes, key=lambda point: point.low or 0, reverse=True)
    sizes = [point.size for point in points if point.size and point.params == points[0].params][:_SIZES_KEPT]
    params = {**measurer.options.params, **{name: [value] for name, value in points[0].params.items()}}
    measurer.options = dataclasses.replace(measurer.options, sizes=sizes or None, params=params)
