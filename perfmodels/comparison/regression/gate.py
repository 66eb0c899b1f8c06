"""Every series against its baseline, and the one verdict that a CI job needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

import numpy as np

from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note, as_note
from perfmodels.common.text import quoted
from perfmodels.comparison.curves import points_of, repeated
from perfmodels.comparison.regression import caveats
from perfmodels.comparison.regression.assessment import assess
from perfmodels.comparison.regression.change import Change, Verdict
from perfmodels.comparison.regression.circumstances import other_causes
from perfmodels.comparison.regression.matching import match
from perfmodels.comparison.regression.pairing import Pairing
from perfmodels.comparison.regression.speeds import AtOneSpeed, at_one_speed
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.measurements.entries import plain
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series

_EXIT_ERROR = 1
_EXIT_CODES: dict[Verdict | None, int] = {None: 0, "pass": 0, "regression": 3, "undecided": 4}
_RESOLUTIONS_NEEDED = 16
_LARGEST_THRESHOLD = 100  # as a fraction
# Changes are listed in this order: by their verdict if that is no pass, and else by their direction.
_ORDER = ["regression", "undecided", "slower", "mixed", "unknown", "faster", "unchanged"]


@dataclass(frozen=True)
class Skipped:
    """A symbol, or one series of it, that was not compared."""

    symbol: str
    name: str | None
    side: str | None
    """`baseline` or `current` where only that side has it."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Changes(Shown):
    """What became slower or faster than in a baseline. `perfmodels.compare(..., baseline=...)` gives one."""

    baseline: str
    """Its name, for people."""
    fail_above: float | None
    """The slowdown that counts as a regression, as a fraction."""
    interleaved: bool = False
    """Whether the two sides were measured in turns."""
    changes: tuple[Change, ...]
    """One for each series, the worst first."""
    skipped: tuple[Skipped, ...]
    errors: tuple[str, ...]
    """What went wrong with single symbols. The others were still compared."""
    notes: tuple[Note, ...] = ()
    verdict: Verdict | None
    """None without a threshold."""

    @property
    def exit_code(self) -> int:
        """That of `perfmodel-compare`: 1 after an error, else 3 for a regression, 4 if undecided, and 0."""
        return _EXIT_ERROR if self.errors else _EXIT_CODES[self.verdict]


@dataclass(frozen=True)
class Pair:
    """A series and its baseline, ready to be judged."""

    symbol: str
    name: str
    old: Series
    new: Series
    pairing: Pairing
    notes: tuple[Note, ...]
    doubt: Note | None = None
    calls: int | None = None

    def change(self, threshold: float | None, family: int, looks: int) -> Change:
        assessment = assess(self.pairing, family, looks)
        verdict = assessment.verdict(threshold)
        notes = [*self.notes, *caveats.notes_on_the_data(self.old, self.new, self.pairing)]
        doubt = self.doubt or caveats.missing_timings(self.old, self.new)
        if doubt is None and verdict != "regression":
            doubt = caveats.rare_slow_calls(self.pairing, threshold) or caveats.unknown_slowdown(
                self.pairing, threshold
            )
        if doubt:
            notes.insert(0, doubt)
            if verdict == "pass":
                verdict = "undecided"
        return Change(
            symbol=self.symbol,
            name=self.name,
            arch=self.new.arch,
            baseline_arch=self.old.arch,
            variant=self.new.variant_name,
            metric=self.new.metric,
            size_unit=self.new.size_unit,
            overall=assessment.overall,
            bands=assessment.bands,
            sizes=assessment.sizes,
            worst=assessment.worst(threshold),
            exponent=assessment.shifts.exponent,
            fixed_cost=assessment.shifts.fixed_cost,
            direction=assessment.direction,
            verdict=verdict,
            threshold=threshold,
            doubt=doubt,
            evidence=caveats.describe_evidence(self.pairing),
            calls=self.calls or _fewest_samples(self.new),
            notes=tuple(notes),
        )


def _fewest_samples(series: Series) -> int | None:
    return plain(series.entries.column("samples").min())  # type: ignore[no-any-return]


@dataclass
class Gate:
    """Collects all pairs before it judges any, since each one's interval depends on how many there are."""

    baseline: str
    fail_above: float | None
    pairs: list[Pair] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    incomplete: bool = False
    """Whether something that was asked for could not be compared, so that the rest is no ground for a pass."""
    strict: bool = False
    """Whether anything that only one side has counts as that."""
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """In place of `fail_above`, for the symbols that match a pattern such as "test_import*". The first match counts."""

    def emptied(self) -> "Gate":
        """One with the same thresholds, to judge something by itself."""
        return Gate(self.baseline, self.fail_above, thresholds=self.thresholds)

    def threshold_of(self, symbol: str) -> float | None:
        names = symbol, re.split(r"::|\.", symbol)[-1]
        own = (limit for pattern, limit in self.thresholds.items() if any(fnmatchcase(name, pattern) for name in names))
        return None if self.fail_above is None else next(own, self.fail_above)

    def leave_out(self, skipped: Skipped) -> None:
        """Record what should have been compared and was not."""
        self.skipped.append(skipped)
        self.incomplete = True

    def __post_init__(self) -> None:
        limit = self.fail_above
        if limit is None:
            return
        is_number = isinstance(limit, int | float) and not isinstance(limit, bool)
        if not (is_number and 0 <= limit < _LARGEST_THRESHOLD):
            raise DataError(f"fail_above is {limit!r}; it must be a fraction from 0 up, as 0.05 for 5%.")

    def add(self, old: History, new: History, required: bool, narrowed: bool = False) -> None:
        """Match the series of two histories, and add each pair.

        Args:
            old: The baseline.
            new: What is compared with it.
            required: Whether the symbol was named, so that all of it must be compared.
            narrowed: Whether `new` holds only chosen series, so that the baseline's others are not missed.
        """
        matched = match(old.series, new.series)
        if not narrowed:
            self._skip_unmatched(new.symbol, "baseline", old, matched.only_old)
        self._skip_unmatched(new.symbol, "current", new, matched.only_new)
        for before, after in matched.pairs:
            name = new.name_of(after)
            if before.size_unit != after.size_unit:
                then, now = (quoted(series.size_unit or "no size") for series in (before, after))
                self.errors.append(
                    f"{quoted(new.symbol)} on {name} counts size in {now}, and its baseline in {then}, so "
                    "they cannot be compared. Measure both in one unit."
                )
            elif reason := _same_file(old, new) or _same_runs(before, after):
                # Timings that are compared with themselves would pass any gate.
                self.skipped.append(Skipped(new.symbol, name, None, reason))
                self.incomplete |= required or after.outdated
            else:
                self.pair(new.symbol, name, before, after, other_causes(before, after, old.host, new.host))

    def _skip_unmatched(self, symbol: str, side: str, history: History, unmatched: list[Series]) -> None:
        for series in unmatched:
            name = history.name_of(series)
            if series.device.get("uuid") and series.device.get("name"):
                name += f", {series.device['name']}"
            self.skipped.append(Skipped(symbol, name, side, only_in(side)))

    def pair(
        self,
        symbol: str,
        name: str,
        old: Series,
        new: Series,
        notes: Sequence[str],
        paired: bool = False,
        doubt: Note | None = None,
        calls: int | None = None,
    ) -> None:
        """Add two series that belong together. `paired` says that they were measured in turns.

        A `doubt` rules out a pass, and `calls` is as in `Change`.
        """
        before, after = repeated(old), repeated(new)
        try:
            if before is None:
                raise InvalidFitError("Its baseline has no time above zero.")
            if after is None:
                raise InvalidFitError("It has no time above zero.")
            if self.strict and list(before.axes) == list(after.axes):
                doubt = doubt or caveats.missing_sizes(before, after)
            before, after = _above_resolution(before, after)
            # Rounds that were measured in turns met the same machine anyway.
            corrected = AtOneSpeed(before, after) if paired else at_one_speed(before, after)
            pairing = Pairing(corrected.old, corrected.new, paired, corrected.drift)
        except InvalidFitError as error:
            self.skipped.append(Skipped(symbol, name, None, str(error)))
            self.incomplete |= bool(old.entries and new.entries)
            return
        all_notes = (*map(as_note, notes), *corrected.notes)
        self.pairs.append(Pair(symbol, name, corrected.old, corrected.new, pairing, all_notes, doubt, calls))

    def judge(self, family: int | None = None, looks: int = 1) -> Changes:
        """Judge all pairs.

        Args:
            family: The number of series that share the chance of a false alarm; by default, that of the pairs.
            looks: How often each may have been judged while it was measured.
        """
        changes = [pair.change(self.threshold_of(pair.symbol), family or len(self.pairs), looks) for pair in self.pairs]
        return Changes(
            baseline=self.baseline,
            fail_above=self.fail_above,
            interleaved=any(pair.pairing.paired for pair in self.pairs),
            changes=tuple(sorted(changes, key=_worst_first)),
            skipped=tuple(self.skipped),
            errors=tuple(dict.fromkeys(self.errors)),
            notes=tuple(dict.fromkeys(map(as_note, self.notes))),
            verdict=self._verdict(changes),
        )

    def _verdict(self, changes: list[Change]) -> Verdict | None:
        if self.fail_above is None:
            return None
        verdicts = {change.verdict for change in changes}
        if "regression" in verdicts:
            return "regression"
        is_incomplete = self.incomplete or (self.strict and bool(self.skipped))
        if verdicts == {"pass"} and not is_incomplete and not self.errors:
            return "pass"
        return "undecided"


def _above_resolution(old: Series, new: Series) -> tuple[Series, Series]:
    """Without the points at which both amounts are so small that their rounding could pass for a change."""
    least = _RESOLUTIONS_NEEDED * new.quantity.assume.resolution
    axes = list(new.axes)
    if not least or list(old.axes) != axes:
        return old, new
    large = {
        point
        for one in (old, new)
        for point, amount in zip(points_of(one, axes), one.times, strict=True)
        if amount > least
    }

    def kept(series: Series) -> Series:
        rows = [row for row, point in enumerate(points_of(series, axes)) if point in large] or [len(series.entries) - 1]
        return replace(series, entries=series.entries.take(np.array(rows)), planned=())

    return kept(old), kept(new)


def only_in(side: str) -> str:
    """The reason for skipping what only the side `baseline` or `current` has."""
    return "Only the baseline has it." if side == "baseline" else "The baseline does not have it."


def _worst_first(change: Change) -> tuple[int, float]:
    outcome = change.verdict if change.verdict in ("regression", "undecided") else change.direction
    return _ORDER.index(outcome), -change.worst.change


def _same_file(old: History, new: History) -> str | None:
    if old.path and new.path and old.path.resolve() == new.path.resolve():
        return "It is the baseline's own file. Name another copy as the baseline."
    return None


def _same_runs(old: Series, new: Series) -> str | None:
    then = {(run.id, run.date) for run in old.runs}
    now = {(run.id, run.date) for run in new.runs}
    if not then & now:
        return None
    if now <= then:
        return "It has not been measured since the baseline. Run perfmodel-calibrate again, or choose with --revision."
    return "It was appended to the baseline's own revision. Measure it again without --append, or with a new --label."
