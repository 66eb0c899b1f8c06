"""Every series against its baseline, and the one verdict that a CI job needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from perfmodels.common.notebook import Shown
from perfmodels.common.text import counted, quoted
from perfmodels.common.units import format_bytes, format_percent, format_size
from perfmodels.comparison.curves import bands_of, comparable, is_formula, points_of
from perfmodels.comparison.regression.change import Change, Verdict, assess
from perfmodels.comparison.regression.matching import differences, match
from perfmodels.comparison.regression.pairing import Pairing
from perfmodels.comparison.regression.speeds import AtOneSpeed, at_one_speed
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.model.history import History, Series

FILLED_IN = "The sizes differ, so the models fill in"
_HEAVIER_TAIL = 0.1  # in ln time; a busier machine alone moves a mean by less
_URGENCY = {"regression": 0, "undecided": 1, "slower": 2, "mixed": 3, "unknown": 4, "faster": 5}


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
    """What became slower or faster, the worst first."""

    baseline: str
    fail_above: float | None
    interleaved: bool = False
    changes: tuple[Change, ...]
    skipped: tuple[Skipped, ...]
    errors: tuple[str, ...]
    notes: tuple[str, ...] = ()
    verdict: Verdict | None
    """None without a threshold."""

    @property
    def exit_code(self) -> int:
        """That of `perfmodel-compare`."""
        return 1 if self.errors else {"regression": 3, "undecided": 4}.get(self.verdict or "", 0)


@dataclass(frozen=True)
class Pair:
    symbol: str
    name: str
    old: Series
    new: Series
    pairing: Pairing
    notes: tuple[str, ...]

    def change(self, threshold: float | None, family: int, looks: int = 1) -> Change:
        facts, new = assess(self.pairing, threshold, family, looks), self.new
        notes = [*self.notes, *_on_the_data(self.old, new, self.pairing)]
        if doubt := _gap(self.old, new) or _rare_slow_calls(self.pairing, threshold, facts["verdict"]):
            notes.insert(0, doubt)
            facts["verdict"] = "undecided" if facts["verdict"] == "pass" else facts["verdict"]
        return Change(
            symbol=self.symbol,
            name=self.name,
            arch=new.arch,
            baseline_arch=self.old.arch,
            variant=new.variant_name,
            metric=new.metric,
            size_unit=new.size_unit,
            evidence=_evidence(self.pairing),
            doubt=doubt,
            notes=tuple(notes),
            **facts,
        )


@dataclass
class Gate:
    """Collects the pairs first, since each one's interval depends on how many there are."""

    baseline: str
    fail_above: float | None
    pairs: list[Pair] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    incomplete: bool = False
    """Something that was asked for could not be compared, so the rest is no ground for a pass."""

    def __post_init__(self) -> None:
        limit = self.fail_above
        if limit is not None and (
            isinstance(limit, bool) or not isinstance(limit, int | float) or not 0 <= limit < 100
        ):
            raise DataError(f"fail_above is {limit!r}; it must be a fraction from 0 up, as 0.05 for 5%.")

    def add(self, old: History, new: History, asked: bool) -> None:
        """`asked` says that the symbol was named, so that all of it must be compared."""
        pairs, gone, added = match(old.series, new.series)
        for side, history, alone in (("baseline", old, gone), ("current", new, added)):
            self.skipped += [Skipped(new.symbol, _with_device(history, s), side, only_in(side)) for s in alone]
        for before, after in pairs:
            name = new.name_of(after)
            if before.size_unit != after.size_unit:
                units = [quoted(series.size_unit or "no size") for series in (before, after)]
                self.errors.append(
                    f"{quoted(new.symbol)} on {name} counts size in {units[1]}, and its baseline in {units[0]}, so "
                    "they cannot be compared. Measure both in one unit."
                )
            elif shared := _shared_runs(old, before, new, after):
                self.skipped.append(Skipped(new.symbol, name, None, shared))
                self.incomplete |= asked
            else:
                self.pair(new.symbol, name, before, after, differences(before, after, (old.host, new.host)))

    def pair(
        self, symbol: str, name: str, old: Series, new: Series, notes: Sequence[str], paired: bool = False
    ) -> None:
        before, after = comparable(old), comparable(new)
        try:
            if before is None or after is None:
                raise InvalidFitError(f"{'It' if before else 'Its baseline'} has no time above zero.")
            # Rounds that were measured in turns met the same machine anyway.
            alike = AtOneSpeed(before, after) if paired else at_one_speed(before, after)
            pairing = Pairing(alike.old, alike.new, paired, alike.drift)
            self.pairs.append(Pair(symbol, name, alike.old, alike.new, pairing, (*notes, *alike.notes)))
        except InvalidFitError as error:
            self.skipped.append(Skipped(symbol, name, None, str(error)))
            self.incomplete |= bool(old.entries and new.entries)

    def judge(self, family: int | None = None, looks: int = 1) -> Changes:
        changes = [pair.change(self.fail_above, family or len(self.pairs), looks) for pair in self.pairs]
        changes.sort(key=lambda c: (_URGENCY.get(c.verdict or "", _URGENCY.get(c.direction, 6)), -c.worst.change))
        verdicts = {change.verdict for change in changes}
        verdict: Verdict = "pass" if verdicts == {"pass"} and not (self.incomplete or self.errors) else "undecided"
        return Changes(
            baseline=self.baseline,
            fail_above=self.fail_above,
            interleaved=any(pair.pairing.paired for pair in self.pairs),
            changes=tuple(changes),
            skipped=tuple(self.skipped),
            errors=tuple(dict.fromkeys(self.errors)),
            notes=tuple(dict.fromkeys(self.notes)),
            verdict=None if self.fail_above is None else "regression" if "regression" in verdicts else verdict,
        )


def only_in(side: str) -> str:
    return "Only the baseline has it." if side == "baseline" else "The baseline does not have it."


def _with_device(history: History, series: Series) -> str:
    device = series.device.get("name") if series.device.get("uuid") else None
    return history.name_of(series) + (f", {device}" if device else "")


def _shared_runs(old: History, before: Series, new: History, after: Series) -> str | None:
    """Timings that are compared with themselves would pass any gate."""
    if old.path and new.path and old.path.resolve() == new.path.resolve():
        return "It is the baseline's own file. Name another copy as the baseline."
    then, now = ({(run.id, run.date) for run in series.runs} for series in (before, after))
    if not then & now:
        return None
    if now <= then:
        return "It has not been measured since the baseline. Run perfmodel-calibrate again, or choose with --revision."
    return "It was appended to the baseline's own revision. Measure it again without --append, or with a new --label."


def _gap(old: Series, new: Series) -> str | None:
    """Why today's timings may not be all of today's code."""
    if new.outdated:
        return "A newer calibration was interrupted, so these are older timings. Calibrate again."
    if not new.finished:
        return "Its calibration was interrupted. Calibrate again."
    refused = new.extra.get("refused")
    for size in refused if isinstance(refused, list) and "size" in old.axes else ():
        if isinstance(size, int) and old.sizes[0] <= size <= old.sizes[-1] and size not in old.extra.get("refused", ()):
            return f"It failed at size {format_size(size)}, within the baseline's range. See perfmodel-display."
    lost = set(points_of(old, list(old.axes))) - set(points_of(new, list(old.axes)))
    if lost and _rows_skipped(new) > _rows_skipped(old):
        return (
            f"Its file had rows with no time, and it lacks {counted(len(lost), 'point')} of the baseline's. "
            "Check that those did not fail."
        )
    missing = len(new.planned) - len(new.entries)
    return f"{counted(missing, 'point')} that it was to measure gave no time." if missing > 0 else None


def _rows_skipped(series: Series) -> int:
    return max((count for run in series.runs if isinstance(count := run.extra.get("skipped"), int)), default=0)


def _rare_slow_calls(pairing: Pairing, threshold: float | None, verdict: str | None) -> str | None:
    count = len(pairing.changes)
    for rows in [np.arange(count), *bands_of(count).values()] if verdict != "regression" else ():
        further, change = pairing.by_the_mean(rows)
        if further > _HEAVIER_TAIL and change > np.log1p(threshold or 0):
            where = "" if len(rows) == count else " at some sizes"
            return (
                f"The mean time is {format_percent(np.expm1(change))} longer{where}, far more than the median that is "
                "compared: some calls have become much slower. Time several calls as one to gate on that."
            )
    return None


def _on_the_data(old: Series, new: Series, pairing: Pairing) -> list[str]:
    notes = []
    if filled := int(pairing.filled.sum()):
        notes.append(f"{FILLED_IN} at {counted(filled, 'size')}, marked with ~.")
    if pairing.axes == ["size"]:
        first, last = pairing.points[[0, -1], 0]
        words = format_bytes if new.size_unit == "bytes" else format_size
        if min(old.sizes[0], new.sizes[0]) < first / 1.5 or max(old.sizes[-1], new.sizes[-1]) > 1.5 * last:
            notes.append(f"Only the sizes {words(first)} to {words(last)} are on both sides.")
    elif (alone := len(old.entries) + len(new.entries) - 2 * len(pairing.points)) > 0:
        notes.append(f"{counted(alone, 'point')} that only one side has: left out.")
    if is_formula(old) or is_formula(new):
        notes.append("A stored formula has no samples, so the change has no interval.")
    elif np.isnan(pairing.each().parts).any():
        notes.append("The timings have no spread, so the change has no interval. Repeat the runs, or add sizes.")
    return notes


def _evidence(pairing: Pairing) -> str:
    old, new = pairing.old.evidence, pairing.new.evidence
    if pairing.by_scatter:
        return "the scatter of the change over the sizes"
    words = [counted(side.units, side.unit, "processes" if side.unit == "process" else None) for side in (old, new)]
    if pairing.paired:
        return f"{words[1]} a side, interleaved"
    return "each entry's deviation" if old.unit == new.unit == "run" else f"{words[0]} then, {words[1]} now"
