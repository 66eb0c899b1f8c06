"""A suite on two versions: which benchmarks go together, and what the gate is told of each."""

import os
from collections.abc import Sequence

from perfmodels.calibration.paired.caveats import caveats_about_samples
from perfmodels.calibration.paired.code_check import check_code
from perfmodels.calibration.paired.executor import NEW, OLD, SIDE_NAMES
from perfmodels.calibration.paired.schedule import Subject
from perfmodels.calibration.paired.stopping import LOOKS
from perfmodels.calibration.paired.task import is_settled
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.sampling.pipeline import OnProgress
from perfmodels.calibration.suites.cases import CaseGroup, CaseOutcome, grouped
from perfmodels.calibration.suites.running import SuiteRun
from perfmodels.common.notes import Note
from perfmodels.common.text import listed
from perfmodels.comparison.regression.gate import Changes, Gate, Skipped, only_in

INTERRUPTED = "interrupted"  # the kind of the note that says so

_PASSED = CaseOutcome("passed")


def compare_suite(
    trees: Sequence[InTree],
    gate: Gate,
    budget: float | None,
    timeout: float | None,
    progress: OnProgress | None,
    only: tuple[str, str] | None = None,
) -> Changes:
    """`budget` is in seconds for the whole suite, and `only` is the symbol and the name of one series to measure."""
    run = SuiteRun(trees, budget, timeout, progress)

    def plan() -> list[CaseGroup]:
        return [group for group in _common_groups(run, gate) if only in (None, (group.symbol, group.name))]

    def is_decided(subject: Subject) -> bool:
        alone = gate.emptied()
        _add(run, subject, alone)
        return all(map(is_settled, alone.judge(len(run.groups), LOOKS).changes))

    def check() -> None:
        remarks, doubts = check_code(trees[OLD], trees[NEW], run.executors[OLD], run.executors[NEW])
        gate.notes += [*remarks, *doubts]
        gate.incomplete |= bool(doubts)

    try:
        run.run(plan, is_decided, check)
    except KeyboardInterrupt:
        if not run.schedule.samples[NEW].by_point:
            raise
        gate.notes.append(Note(INTERRUPTED, "It was interrupted. This is what had been measured."))
        gate.incomplete = True
    for subject in run.groups:
        _add(run, subject, gate)
    for point, id in run.ids.items():
        _tell_outcomes(id, *(executor.outcomes.get(id, _PASSED) for executor in run.executors), gate=gate)
        if point in run.schedule.unreached:
            gate.leave_out(Skipped(id, None, None, f"The budget ran out first. All would take about {run.estimate}."))
    return gate.judge(len(run.groups), LOOKS)


def _common_groups(run: SuiteRun, gate: Gate) -> list[CaseGroup]:
    """Those of the cases that both sides have. The gate is told of all others."""
    old, new = (executor.collected for executor in run.executors)
    old_root, new_root = (f"{executor.tree.root}{os.sep}" for executor in run.executors)
    if restored := run.executors[OLD].restored:
        finding = f"The old side cannot import today's {listed(restored)}, and runs its own."
        gate.notes.append(Note("old-benchmarks", finding, files=restored))
    for file, error in new.errors.items():
        gate.errors.append(f"{file.removeprefix(new_root)} could not be collected on the new side:\n{error}")
    for file, error in old.errors.items():
        reason = f"It could not be collected on the old side: {_last_error(error)}"
        gate.leave_out(Skipped(file.removeprefix(old_root), None, "current", reason))
    gate.skipped += [Skipped(symbol, None, None, reason) for symbol, reason in new.left_out.items()]
    old_ids, new_ids = ({case.id for case in side.cases} for side in (old, new))
    gate.skipped += [Skipped(id, None, "baseline", only_in("baseline")) for id in sorted(old_ids - new_ids)]
    gate.skipped += [Skipped(id, None, "current", only_in("current")) for id in sorted(new_ids - old_ids)]
    return grouped([case for case in new.cases if case.id in old_ids])


def _add(run: SuiteRun, subject: Subject, gate: Gate) -> None:
    group, samples = run.groups[subject], [run.samples_of(subject, side) for side in (OLD, NEW)]
    if samples[NEW].by_point:
        old, new = run.series_of(subject, OLD), run.series_of(subject, NEW)
        gate.pair(group.symbol, group.name, old, new, [], paired=True, **caveats_about_samples(*samples))


def _tell_outcomes(id: str, old: CaseOutcome, new: CaseOutcome, *, gate: Gate) -> None:
    if new.status == "failed":
        where = "both sides" if old.status == "failed" else "the new side"
        gate.errors.append(f"{id} failed on {where}:\n{new.message}")
    elif old.status == "failed":
        gate.leave_out(Skipped(id, None, "current", f"It failed on the old side: {_last_error(old.message)}"))
    elif old.status == new.status == "skipped":
        gate.skipped.append(Skipped(id, None, None, "It is skipped on both sides."))
    elif old.status != new.status:
        side = OLD if old.status == "skipped" else NEW
        gate.leave_out(Skipped(id, None, None, f"It is skipped on the {SIDE_NAMES[side]} side only."))


def _last_error(text: str) -> str:
    """The exception's line, which pytest marks."""
    lines = text.strip().splitlines() or [""]
    return next((line[1:].strip() for line in reversed(lines) if line.startswith("E  ")), lines[-1])
