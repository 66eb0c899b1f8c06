"""From what the user asked for to a list of jobs. Everything is checked here, before anything is measured."""

import dataclasses
import functools
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from perfmodels.calibration.definition import Traits
from perfmodels.calibration.devices.registry import ACCELERATORS, kind_of
from perfmodels.calibration.devices.sensors import Absent
from perfmodels.calibration.devices.target import Target
from perfmodels.calibration.execution.workers import STARTING_TIMEOUT, call_in_worker
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan import checking, naming
from perfmodels.calibration.plan.grid import choices_for, grid_for
from perfmodels.calibration.plan.job import Job, KernelSource, VisitFailed
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.sources import InModule, traits_of
from perfmodels.calibration.plan.targets import Targets
from perfmodels.common.notes import Note
from perfmodels.common.text import listed, quoted
from perfmodels.errors import CalibrationError, DataError
from perfmodels.measurements.metrics import ENERGY, MEMORY, TIME
from perfmodels.store.folder import Store
from perfmodels.store.revisions import series_at


@dataclass(frozen=True)
class Plan:
    """The jobs of a calibration in their order, and what to tell the user before they start."""

    jobs: list[Job]
    notes: list[Note]
    skipped: tuple[str, ...] = ()
    """The symbols that run on none of the architectures."""


class _FoundKernel(NamedTuple):
    source: KernelSource
    position: int
    """Among the source's kernels."""
    traits: Traits
    own_symbol: str


def make_plan(sources: Sequence[KernelSource], options: Options, accelerators: Sequence[Target] | None = None) -> Plan:
    """One job for each kernel of the sources, on each architecture that suits it, with each dtype.

    `accelerators` are used in place of those that this process finds.

    Raises:
        DataError: An option does not suit a kernel.
        CalibrationError: A kernel cannot be loaded, none can run here, or --check finds that results differ.
    """
    targets = Targets(options.archs, accelerators)
    kernels = _find_kernels(sources, options)
    jobs = [job for kernel in kernels for job in _jobs(kernel, targets, options)]

    measured = {job.traits.symbol for job in jobs}
    symbols = dict.fromkeys(kernel.traits.symbol for kernel in kernels)
    skipped = tuple(symbol for symbol in symbols if symbol not in measured)
    if not jobs:
        raise CalibrationError(f"Nothing to measure: {listed(skipped)} {_why_none_runs(targets.why_missing)}.")
    notes = _really_cpus(jobs) + (_without_graphs(jobs) if options.graph else [])
    if skipped or targets.why_missing:
        notes.append(_left_out(skipped, targets.why_missing, jobs))
    if options.check:
        notes.append(_check_results(jobs, options))
    return Plan(jobs, notes, skipped)


def symbols_of(sources: Sequence[KernelSource], options: Options) -> list[str]:
    """The symbols that a plan would have on a machine with every kind of device."""
    symbols = [options.symbol or traits.symbol for source in sources for traits in _load_traits(source, options)]
    return list(dict.fromkeys(symbols))


def named_as_stored(plan: Plan, store: Store, host: str) -> Plan:
    """The plan, with each implementation under the name that the store has for it.

    A function that was once calibrated beside others got its name as its implementation, and keeps it when alone.
    Otherwise its old timings would stay current beside the new.
    """

    @functools.cache
    def implementations(symbol: str) -> set[str | None]:
        return {
            series.variant.get("implementation") for series in series_at(store.run_folder(symbol, host), strict=False)
        }

    def renamed(job: Job) -> Job:
        return dataclasses.replace(job, traits=naming.named_like(job.traits, implementations(job.traits.symbol)))

    return dataclasses.replace(plan, jobs=[renamed(job) for job in plan.jobs])


def _find_kernels(sources: Sequence[KernelSource], options: Options) -> list[_FoundKernel]:
    found = []
    for source in dict.fromkeys(sources):
        for position, traits in enumerate(_load_traits(source, options)):
            found.append(_FoundKernel(source, position, traits, traits.symbol))
    named = naming.named_apart([kernel.traits for kernel in found], options.symbol)
    return [kernel._replace(traits=traits) for kernel, traits in zip(found, named, strict=True)]


def _load_traits(source: KernelSource, options: Options) -> list[Traits]:
    if not (options.workers and isinstance(source, InModule | InTree)):
        return traits_of(source)
    # The user's module is imported only by workers, so that not even a crash on import ends the command.
    try:
        return call_in_worker(traits_of, source, timeout=options.timeout or STARTING_TIMEOUT)
    except VisitFailed as failure:
        if failure.details or failure.crashed:
            message = f"{source.module} could not be loaded: {failure.reason}\n{failure.details}"
            raise CalibrationError(message) from None
        raise CalibrationError(failure.reason) from None


def _jobs(kernel: _FoundKernel, targets: Targets, options: Options) -> list[Job]:
    traits = options.input.traits_with(kernel.traits) if options.input else kernel.traits
    grid = grid_for(traits, options)
    if options.at_most and grid.points and not 1 < len(grid.points) == len({point.size for point in grid.points}):
        raise DataError(
            f"Growth is judged along one size, and {quoted(traits.symbol)} has none, or further parameters that vary."
        )
    suitable = targets.of(traits)
    if options.clock == "cpu":
        suitable = _on_cpu_clock(suitable, traits, options)
    if "threads" in options.params and not options.archs:
        suitable = suitable[:1]  # the parameter sets the threads, so one series covers them all
    job_at = functools.partial(
        Job,
        source=kernel.source,
        index=kernel.position,
        traits=traits,
        own_symbol=kernel.own_symbol,
        picks_points=options.design == "auto" and len(grid.points or ()) > 1,
        cold=options.cache == "cold",
        cpu_clock=options.clock == "cpu",
        aim=None if options.aim is None else int(options.aim),
        input=options.input,
        points=grid.points,
        params=grid.params,
    )
    jobs = []
    for target, dtype, choices in itertools.product(suitable, _dtypes(traits, options), choices_for(traits, options)):
        graph = options.graph and kind_of(target).has_graphs and traits.timed_by_events and traits.fits_a_graph
        jobs += jobs_for(
            job_at(target=target, dtype=dtype, graph=graph, single_calls=options.single_calls, choices=choices),
            options.metric,
        )
    return jobs


def _on_cpu_clock(targets: list[Target], traits: Traits, options: Options) -> list[Target]:
    """The targets on which CPU time measures the kernel's work. Default ones that it would miss are just left out."""
    if traits.self_timed:
        raise DataError(f"{quoted(traits.symbol)} gives its own time, so --clock cpu cannot apply. Drop it.")
    cpus = [target for target in targets if target.is_cpu]
    has_accelerator = len(cpus) < len(targets)
    if has_accelerator and (options.archs or not cpus):
        raise DataError("--clock cpu would miss all that a GPU does. Drop it, or choose --arch cpu.")
    return cpus


def _dtypes(traits: Traits, options: Options) -> Sequence[str | None]:
    """The dtypes that were asked for, or else the kernel's default, which is None if it takes none."""
    for dtype in options.dtypes:
        if dtype not in traits.dtypes:
            offer = f"It has: {listed(traits.dtypes)}." if traits.dtypes else "Give its setup an argument named dtype."
            raise DataError(f"{quoted(traits.symbol)} cannot be run with the dtype {quoted(dtype)}. {offer}")
    if options.dtypes:
        return list(dict.fromkeys(options.dtypes))
    return traits.dtypes[:1] or [None]


def _why_none_runs(why_missing: Mapping[str, str]) -> str:
    if not why_missing:
        return "does not run on that --arch"
    return "; or ".join(f"needs {_a_device_of(kind)}, and {why}" for kind, why in why_missing.items())


def _a_device_of(kind: str) -> str:
    title = ACCELERATORS[kind].title
    return f"{'an' if title[0] in 'AEIOU' else 'a'} {title} device"


def _really_cpus(jobs: Sequence[Job]) -> list[Note]:
    names = {job.target.name: job.target.device["name"] for job in jobs if job.target.device.get("is_cpu")}
    return [Note("device-is-cpu", f"{arch} is a CPU ({name}), and no GPU.", arch=arch) for arch, name in names.items()]


def _without_graphs(jobs: Sequence[Job]) -> list[Note]:
    """For --graph, which some built-in kernels cannot follow."""
    plain = {job.traits.symbol: None for job in jobs if kind_of(job.target).has_graphs and not job.traits.fits_a_graph}
    cannot = f"{listed(plain)} cannot be captured into a CUDA graph, since CuPy calls a library for it"
    if any(job.graph for job in jobs):
        return [Note("no-graph", f"{cannot}. It is timed without one.", symbols=list(plain))] if plain else []
    if plain:
        raise DataError(f"{cannot}. Drop --graph.")
    raise DataError("--graph needs a kernel that is timed by events on a CUDA device. Drop it, or use --arch cuda0.")


def _left_out(skipped: Sequence[str], why_missing: Mapping[str, str], jobs: Sequence[Job]) -> Note:
    if why_missing:
        what = "GPU"
        if not all(job.target.is_cpu for job in jobs):
            what = " or ".join(ACCELERATORS[kind].title for kind in why_missing) + " device"
        kind, finding = "no-accelerator", f"No {what} is measured: {'; '.join(why_missing.values())}."
    else:
        kind, finding = "kernels-skipped", "Not every kernel runs on that --arch."
    if skipped:
        finding += f" Skipping {listed(skipped)}."
    return Note(kind, finding, skipped=list(skipped), missing=dict(why_missing))


def _check_results(jobs: list[Job], options: Options) -> Note:
    """Carry out --check: of rival implementations and devices or, with none, of the values of the parameters."""
    rivals = checking.rival_groups(jobs)
    groups = rivals or checking.settings_of(jobs)
    check: Callable[[list[Job]], int | None] = checking.check if rivals else checking.check_settings
    timeout = options.timeout or STARTING_TIMEOUT
    try:
        compared = [call_in_worker(check, one, timeout=timeout) if options.workers else check(one) for one in groups]
    except VisitFailed as failure:
        raise CalibrationError(f"Nothing was timed: {failure.reason}\n{failure.details}".rstrip()) from None
    if not (rivals or any(compared)):
        finding = "Nothing to check: no symbol has several implementations, devices or settings for one input."
        return Note("nothing-to-check", finding)
    titles = list(dict.fromkeys(job.title for group in groups for job in group))
    return Note("results-agree", f"The results agree: {listed(titles)}.", jobs=titles)


def jobs_for(job: Job, metrics: Sequence[str]) -> list[Job]:
    """A job for each metric, but that memory goes along with time. With no metrics, it does so if it can."""
    why_no_memory = _why_no_memory(job)
    if not metrics:
        return [dataclasses.replace(job, with_memory="no" if why_no_memory else "where easy")]
    if MEMORY.name in metrics and why_no_memory:
        raise CalibrationError(f"The memory of {job.title} cannot be measured: {why_no_memory}.")
    if ENERGY.name in metrics:
        _require_energy_counter(job)
    if {TIME.name, MEMORY.name} <= set(metrics):
        others = [dataclasses.replace(job, metric=name) for name in metrics if name not in (TIME.name, MEMORY.name)]
        return [dataclasses.replace(job, with_memory="all"), *others]
    return [dataclasses.replace(job, metric=name) for name in metrics]


def _why_no_memory(job: Job) -> str | None:
    if not kind_of(job.target).has_memory_gauge or job.target.is_group:
        return "that takes the CPU, or one CUDA or OpenCL device"
    if job.traits.is_program:
        if sys.platform != "linux":
            return "a program's memory is read only on Linux"
        return None if job.target.is_cpu else "a program's memory on a GPU cannot be seen from outside; use --arch cpu"
    if job.traits.self_timed:
        return "a kernel that times itself may do its work anywhere"
    return None


def _require_energy_counter(job: Job) -> None:
    try:
        kind_of(job.target).energy_counter(job.target)
    except Absent as reason:
        raise CalibrationError(
            f"Energy cannot be measured on {job.target.name}: {reason}. It is never estimated from time."
        ) from None
