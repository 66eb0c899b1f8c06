"""`measure`: two versions of a kernel against each other, from two files or from a git revision and the checkout."""

import contextlib
import dataclasses
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from perfmodels.calibration.bench.workers import WorkerBench
from perfmodels.calibration.definition import Point, Sizes
from perfmodels.calibration.paired import checkout, trees
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.paired.turns import LOOKS, Duel
from perfmodels.calibration.plan import sources
from perfmodels.calibration.plan.job import Job, Source, VisitFailed
from perfmodels.calibration.plan.planning import Options, make_plan
from perfmodels.calibration.plan.sources import InModule
from perfmodels.calibration.run.runner import Failure, group_failures, timeout_for
from perfmodels.common.progress import Progress
from perfmodels.common.text import listed, quoted
from perfmodels.comparison.regression.gate import Changes, Gate, Skipped, only_in
from perfmodels.errors import CalibrationError, DataError

DEFAULT_BUDGET = 12.0
_SHARP = 0.01  # with no threshold to decide on, an overall interval this narrow is the end


def measure(
    old: str,
    new: str | None = None,
    /,
    *,
    against: str | None = None,
    build: str | None = None,
    fail_above: float | None = None,
    sizes: Sizes | None = None,
    params: Mapping[str, Sizes] | None = None,
    arch: str | Sequence[str] = (),
    dtype: Any = None,
    budget: float = DEFAULT_BUDGET,
    timeout: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Changes:
    """Time two versions in turns, in separate processes, and give their `Changes`. Nothing is stored.

    Name two kernels as `perfmodel-calibrate` takes them, or one and a git revision to measure it `against`.
    """
    if (new is None) == (against is None) or not isinstance(old, str) or not isinstance(new, str | None):
        raise DataError("Name two kernels, as old.py:f new.py:f, or one and a git revision with --against.")
    if build and not against:
        raise DataError("--build goes with --against.")
    options = Options(
        sizes=sizes,
        params=params or {},
        archs=arch,
        dtypes=dtype,
        budget=budget,
        timeout=timeout,
        workers=True,
    )
    gate = Gate(against or old, fail_above)
    with contextlib.ExitStack() as stack:
        if new is None:
            sides = stack.enter_context(_with_revision(sources.find(old), str(against), build, gate))
        else:
            sides = sources.find(old), sources.find(new)
        matches = _match(sides, options, gate)
        for number, jobs in enumerate(matches):
            _Contest(jobs, options, gate, number, len(matches), progress).run()
    return gate.judge(len(matches), LOOKS)


@contextlib.contextmanager
def _with_revision(source: Source, revision: str, build: str | None, gate: Gate) -> Iterator[tuple[Source, Source]]:
    if not isinstance(source, InModule):
        raise DataError("--against takes a kernel of your own, as bench.py:f. A built-in one has no revisions.")
    root = checkout.repository_of(source.folder)
    commit = checkout.commit_of(root, revision)
    gate.baseline = revision if commit.startswith(revision) else f"{revision} ({commit[:10]})"
    with checkout.copy_of(root, commit) as copy:
        folder = copy / source.folder.resolve().relative_to(root)
        folder.mkdir(parents=True, exist_ok=True)
        module = folder / source.module.name if isinstance(source.module, Path) else source.module
        lent = []
        if isinstance(module, Path) and not module.exists():
            lent.append(str(module.relative_to(copy)))
            shutil.copy(source.module, module)
            gate.notes.append(f"{revision} has no {module.name}, so both sides run today's, each with its own imports.")
        if build:
            checkout.build(build, copy)
        yield InTree(InModule(module, source.name, folder), copy, root, tuple(lent)), InTree(source, root, root)


def _match(sides: tuple[Source, Source], options: Options, gate: Gate) -> list[tuple[Job, Job]]:
    """Two kernels go together whatever their names; the kernels of two whole files go by name."""
    new_plan = make_plan([sides[1]], options)
    try:
        old_plan = make_plan([sides[0]], options)
    except CalibrationError as error:
        advice = "\nIf it needs files that git does not hold, make them with --build." * isinstance(sides[0], InTree)
        raise CalibrationError(f"On the old side, {gate.baseline}: {error}{advice}") from None
    gate.notes += new_plan.notes if new_plan.skipped else []
    single = all(len({job.index for job in plan.jobs}) == 1 for plan in (old_plan, new_plan))
    named = all(getattr(getattr(side, "inner", side), "name", True) for side in sides)

    def key(job: Job) -> tuple[object, ...]:
        return job.place.name, job.dtype, None if single and named else (job.traits.symbol, *job.variant.items())

    olds, news = ({key(job): job for job in plan.jobs} for plan in (old_plan, new_plan))
    for side, ours, theirs in (("baseline", olds, news), ("current", news, olds)):
        gate.skipped += [
            Skipped(j.traits.symbol, _name(j), side, only_in(side)) for k, j in ours.items() if k not in theirs
        ]
    matches = [(olds[k], job) for k, job in news.items() if k in olds]
    for old, new in matches:
        if isinstance(old.source, InTree) and old.traits.gets_size != new.traits.gets_size:
            raise CalibrationError(
                f"Only one version of {quoted(new.traits.symbol)} has a @kernel(setup=...), so they would not be "
                "timed on the same input. Commit that change by itself first."
            )
        if old.traits.size_unit != new.traits.size_unit:
            raise CalibrationError(
                f"{quoted(new.traits.symbol)} counts size in {quoted(new.traits.size_unit)}, and its old version in "
                f"{quoted(old.traits.size_unit)}, so they cannot be compared. Give both one unit."
            )
    return [(dataclasses.replace(old, points=new.points, params=new.params), new) for old, new in matches]


def _name(job: Job) -> str:
    return job.place.name + (f" ({', '.join(job.variant.values())})" if job.variant else "")


@dataclasses.dataclass
class _Contest:
    """One pair of jobs, from starting their workers to their place in the gate."""

    jobs: tuple[Job, Job]
    options: Options
    gate: Gate
    number: int
    total: int
    progress: Callable[[Progress], None] | None
    notes: list[str] = dataclasses.field(default_factory=list)

    def run(self) -> None:
        new = self.jobs[1]
        self.benches = [WorkerBench(job) for job in self.jobs]
        self.duel = Duel(
            self.benches,
            clock=time.perf_counter,
            budget=self.options.budget,
            timeout=timeout_for(new, self.options),
            on_visit=self._report,
        )
        try:
            self._report(None, 0)
            self.duel.run(new.points, new.traits.smallest, new.params, self._decided, self._check_code)
        except VisitFailed as failure:
            self.gate.errors.append(str(Failure(new.title, (), failure.reason, failure.details)))
            return
        self.gate.errors += map(str, group_failures(new, self.duel.failures))
        self._enter(self.gate)

    def _report(self, point: Point | None, fraction: float) -> None:
        if self.progress:
            self.progress(Progress(self.number, self.total, self.jobs[1].title, str(point or ""), fraction))

    def _enter(self, gate: Gate) -> None:
        tallies = self.duel.tallies
        if not tallies[1].records:
            return
        old, new = (
            dataclasses.replace(job.series, entries=self.duel.entries(side), planned=(), finished=True)
            for side, job in enumerate(self.jobs)
        )
        last = [tally.measured()[-1][1].visits[-1] for tally in tallies]
        notes = [*self.notes, *dict.fromkeys(note for visit in last for note in visit.notes)]
        gate.pair(self.jobs[1].traits.symbol, _name(self.jobs[1]), old, new, notes, paired=True)

    def _decided(self) -> bool:
        trial = Gate(self.gate.baseline, self.gate.fail_above)
        self._enter(trial)
        return all(
            change.verdict != "undecided"
            if change.verdict
            else (change.overall.high or 1) - change.overall.change < _SHARP
            for change in trial.judge(self.total, LOOKS).changes
        )

    def _check_code(self) -> None:
        """Make sure that each side ran its own."""
        old = self.jobs[0].source
        if not isinstance(old, InTree):
            return
        borrowed = self.benches[0].call(trees.loaded_from, old.checkout) or {}
        if compiled := sorted(filter(trees.is_compiled, borrowed)):
            raise VisitFailed(
                f"the old side loaded {listed(compiled)} from your checkout, so it would time today's code. Load it "
                "by a path relative to the kernel's file, and build the old one with --build."
            )
        own = self.benches[0].call(trees.loaded_from, old.root)
        if own is None:
            return
        revision = own.keys() - set(old.lent)
        doubts = []
        # A new benchmark may bring helpers of its own.
        if any(Path(name).parent not in [Path(lent).parent for lent in old.lent] for name in borrowed):
            doubts.append(f"The old side imports {listed(sorted(borrowed))} from your checkout. Try --build.")
        elif borrowed:
            self.notes.append(f"The old side imports {listed(sorted(borrowed))} from your checkout, as it has none.")
        if not revision:
            doubts.append("The old side ran no file of its revision, so today's code was timed on both sides.")
        if shadowed := _shadowed(old, self.benches[0].call(trees.installed_modules, old.root) or []):
            doubts.append(
                f"Both sides ran an installed copy of {listed(shadowed, 3)}. Install the project with pip -e."
            )
        if not doubts and {**borrowed, **own} == self.benches[1].call(trees.loaded_from, old.checkout):
            self.notes.append(f"Both sides loaded the same code from the repository: {listed(sorted(own), 5)}.")
        self.notes += doubts
        self.gate.incomplete |= bool(doubts)


def _shadowed(old: InTree, installed: list[str]) -> list[str]:
    """The files that differ between the revisions, and of which an installed namesake was loaded instead."""
    found, names = [], set(installed)
    for path in old.root.rglob("*.py"):
        relative = path.relative_to(old.root)
        # A tail counts only from a top package down: mylib/numpy/__init__.py is no copy of NumPy.
        tops = [
            i for i in range(len(relative.parts)) if not old.root.joinpath(*relative.parts[:i], "__init__.py").exists()
        ]
        if any("/".join(relative.parts[i:]) in names for i in tops):
            today = old.checkout / relative
            found += [str(relative)] * (today.is_file() and today.read_bytes() != path.read_bytes())
    return found
