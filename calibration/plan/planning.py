"""From what the user asked for to a list of jobs. Everything is checked here, before anything is measured."""

import dataclasses
import functools
import itertools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from perfmodels.calibration.bench.workers import STARTING_TIMEOUT, call_in_worker
from perfmodels.calibration.definition import Point, Sizes, Traits, dtype_name, plain_sizes
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan import checking
from perfmodels.calibration.plan.job import Job, Place, Source, VisitFailed
from perfmodels.calibration.plan.places import Places, check_threads
from perfmodels.calibration.plan.sources import InModule, traits_of
from perfmodels.common.text import listed, one_or_several, quoted
from perfmodels.common.units import LARGEST_SIZE, MOST_SIZES, parse_sizes, parse_values
from perfmodels.errors import CalibrationError, DataError
from perfmodels.store.folder import Store
from perfmodels.store.revisions import check_label, series_at

DEFAULT_BUDGET = 4.0  # with starting and showing the models, the command takes about 5 s
DEFAULT_PRECISION = 0.02


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of a calibration; `calibrate` documents them."""

    sizes: Sizes | None = None
    params: Mapping[str, Sizes] = field(default_factory=dict)
    archs: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    budget: float = DEFAULT_BUDGET
    precision: float | None = None
    cache: str = "warm"
    clock: str = "wall"
    aim: int | str | None = None
    timeout: float | None = None
    symbol: str | None = None
    label: str | None = None
    append: bool = False
    resume: bool = False
    check: bool = False
    workers: bool = False

    def __post_init__(self) -> None:
        """Take the lists in any form that a caller may give."""
        dtypes: Any = self.dtypes
        if not isinstance(dtypes, list | tuple):
            dtypes = [] if dtypes is None else [dtypes]
        words = [
            word for one in dtypes for word in (one_or_several(one, commas=True) if isinstance(one, str) else [one])
        ]
        vars(self).update(
            sizes=plain_sizes(self.sizes),
            params={name: plain_sizes(values) for name, values in (self.params or {}).items()},
            archs=one_or_several(self.archs, commas=True),
            dtypes=tuple(map(dtype_name, words)),
        )
        for name in ("budget", "precision", "timeout"):
            value = getattr(self, name)
            if (value is not None or name == "budget") and not (_is_number(value) and 0 < value < math.inf):
                raise DataError(f"{name} is {value!r}; it must be a finite number above 0.")
        if self.precision is not None and self.precision >= 1:
            raise DataError(f"precision is {self.precision!r}; it must be a fraction, as 0.02 for 2%.")
        if self.cache not in ("warm", "cold"):
            raise DataError(f"cache is {self.cache!r}; it must be 'warm' or 'cold'.")
        if self.clock not in ("wall", "cpu"):
            raise DataError(f"clock is {self.clock!r}; it must be 'wall' or 'cpu'.")
        if self.aim is not None:
            vars(self).update(aim=self._checked_aim(self.aim))
        if self.symbol is not None and not (isinstance(self.symbol, str) and self.symbol):
            raise DataError(f"The symbol is {self.symbol!r}; it must be text, and not empty.")
        check_label(self.label)
        if self.append and self.resume:
            raise DataError("--append adds to everything, and --resume only to what is missing. Give only one.")

    def _checked_aim(self, aim: int | str) -> int:
        if self.sizes is not None:
            raise DataError("--aim chooses the sizes itself. Give either --aim or --sizes.")
        sizes = _whole(_values(aim, "aim"))
        if len(sizes) > 1:
            raise DataError(f"--aim takes one size, and {aim!r} is {len(sizes)}. Name several with --sizes.")
        return sizes[0]


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    notes: list[str]
    skipped: tuple[str, ...] = ()
    """The symbols that run on none of the architectures."""


def symbols_of(sources: Sequence[Source], options: Options) -> list[str]:
    return list(dict.fromkeys(options.symbol or t.symbol for source in sources for t in _traits(source, options)))


def make_plan(sources: Sequence[Source], options: Options, gpus: list[Place] | None = None) -> Plan:
    places = Places(options.archs, gpus)
    jobs: list[Job] = []
    skipped: dict[str, None] = {}
    found = [(s, index, traits) for s in dict.fromkeys(sources) for index, traits in enumerate(_traits(s, options))]
    for source, index, traits in _name_series(found, options.symbol):
        points, params = _points(traits, options)
        where = _clocked(places.of(traits), traits, options)
        if not where:
            skipped[traits.symbol] = None
        if "threads" in options.params and not options.archs:
            where = where[:1]
        for place, dtype in itertools.product(where, _dtypes(traits, options)):
            common: dict[str, Any] = {
                "source": source,
                "index": index,
                "traits": traits,
                "points": points,
                "params": params,
                "aim": options.aim,
                "cpu_clock": options.clock == "cpu",
            }
            jobs.append(Job(place=place, dtype=dtype, cold=options.cache == "cold", **common))
    if not jobs:
        why = f"needs a CUDA device, and {places.no_gpu}" if places.no_gpu else "does not run on that --arch"
        raise CalibrationError(f"Nothing to measure: {listed(skipped)} {why}.")
    unmeasured = [symbol for symbol in skipped if all(job.traits.symbol != symbol for job in jobs)]
    skipping = f" Skipping {listed(unmeasured)}." if unmeasured else ""
    why = f"No GPU is measured: {places.no_gpu}." if places.no_gpu else "Not every kernel runs on that --arch."
    notes = [why + skipping] if places.no_gpu or skipping else []
    return Plan(jobs, [*notes, _check(jobs, options)] if options.check else notes, tuple(unmeasured))


def _clocked(where: list[Place], traits: Traits, options: Options) -> list[Place]:
    """The places at which the chosen clock measures the kernel's work."""
    if options.clock == "wall":
        return where
    if traits.self_timed:
        raise DataError(f"{quoted(traits.symbol)} gives its own time, so --clock cpu cannot apply. Drop it.")
    on_cpu = [place for place in where if place.gpu is None]
    if len(on_cpu) < len(where) and (options.archs or not on_cpu):
        raise DataError("--clock cpu would miss all that a GPU does. Drop it, or choose --arch cpu.")
    return on_cpu


def _traits(source: Source, options: Options) -> list[Traits]:
    if not (options.workers and isinstance(source, InModule | InTree)):
        return traits_of(source)
    # The user's module is imported only by workers, so that not even a crash on import ends the command.
    try:
        return call_in_worker(traits_of, source, timeout=options.timeout or STARTING_TIMEOUT)
    except VisitFailed as failure:
        reason = f"{source.module} could not be loaded: {failure.reason}\n{failure.details}"
        raise CalibrationError(reason if failure.details or failure.crashed else failure.reason) from None


def _check(jobs: list[Job], options: Options) -> str:
    groups = checking.rival_groups(jobs)
    try:
        for group in groups:
            if options.workers:
                call_in_worker(checking.check, group, timeout=options.timeout or STARTING_TIMEOUT)
            else:
                checking.check(group)
    except VisitFailed as failure:
        raise CalibrationError(f"Nothing was timed: {failure.reason}\n{failure.details}".rstrip()) from None
    if not groups:
        return "Nothing to check: no symbol has several implementations or runs on both CPU and GPU."
    return f"The results agree: {listed(job.title for group in groups for job in group)}."


def _name_series(found: list[tuple[Source, int, Traits]], symbol: str | None) -> list[tuple[Source, int, Traits]]:
    """Apply `--as`, and name the implementations of one symbol that would otherwise be taken for one series."""
    kernels = [dataclasses.replace(traits, symbol=symbol or traits.symbol) for _, _, traits in found]
    named: list[Traits] = []
    for traits in kernels:
        alike = [t for t in kernels if (t.symbol, t.variant) == (traits.symbol, traits.variant)]
        if any(t is not traits and _may_meet(t, traits) for t in alike):
            traits = _told_apart(traits)
        if any(
            (other.symbol, other.variant) == (traits.symbol, traits.variant) and _may_meet(other, traits)
            for other in named
        ):
            raise DataError(
                f"Two kernels are both {quoted(traits.symbol)} ({listed(traits.variant.values())}). Tell them "
                "apart with @kernel(implementation=...), or calibrate them one at a time with --as or --label."
            )
        named.append(traits)
    return [(source, index, traits) for (source, index, _), traits in zip(found, named, strict=True)]


def named_as_stored(plan: Plan, store: Store, host: str) -> Plan:
    """A function that was once calibrated beside others got its name as its implementation, and keeps it when alone.

    Otherwise its old timings would stay current beside the new.
    """

    @functools.cache
    def stored(symbol: str) -> set[str | None]:
        return {s.variant.get("implementation") for s in series_at(store.shelf(symbol, host), strict=False)}

    def named(traits: Traits) -> Traits:
        own, known = traits.variant.get("implementation"), stored(traits.symbol)
        name = _told_apart(traits)
        return name if own not in known and name.variant["implementation"] in known else traits

    return dataclasses.replace(plan, jobs=[dataclasses.replace(job, traits=named(job.traits)) for job in plan.jobs])


def _told_apart(traits: Traits) -> Traits:
    name = " ".join(filter(None, [traits.variant.get("implementation"), traits.function_name]))
    return dataclasses.replace(traits, variant={**traits.variant, "implementation": name})


def _may_meet(one: Traits, other: Traits) -> bool:
    """Whether two kernels could be asked to run on the same architecture."""
    return one.portable or other.portable or bool(set(one.devices) & set(other.devices))


def _dtypes(traits: Traits, options: Options) -> list[str | None]:
    for dtype in options.dtypes:
        if dtype not in traits.dtypes:
            offer = f"It has: {listed(traits.dtypes)}." if traits.dtypes else "Give its setup an argument named dtype."
            raise DataError(f"{quoted(traits.symbol)} cannot be run with the dtype {quoted(dtype)}. {offer}")
    return list(dict.fromkeys(options.dtypes)) or [traits.dtypes[0] if traits.dtypes else None]


def _points(traits: Traits, options: Options) -> tuple[tuple[Point, ...] | None, tuple[tuple[str, float], ...]]:
    """The points to measure; or None, with the parameters' values, where the sampler is to choose the sizes."""
    symbol = quoted(traits.symbol)
    for name in options.params:
        if name not in (*traits.arguments, *traits.params, "threads"):
            raise DataError(f"{symbol} has no parameter {quoted(name)}. It has: {listed(traits.arguments) or 'none'}.")
    grid = {name: _values(given, name) for name, given in {**traits.params, **options.params}.items()}
    for threads in grid.get("threads", ()):
        check_threads(threads, "The parameter threads")
    given = traits.sizes if options.sizes is None and options.aim is None else options.sizes
    if options.aim is not None and int(options.aim) < traits.smallest:
        raise DataError(f"{symbol} takes sizes from {traits.smallest:,} up. Choose a larger --aim.")
    free = [name for name in traits.arguments if name not in grid]
    needed = [name for name in traits.arguments[: traits.required] if name not in grid]
    if len(needed) > 1:
        raise DataError(
            f"{symbol} takes {listed(needed)}, and only one of them can be the size. Give the others values with "
            f"--param {needed[1]}=64..1024, or build its inputs from the size in @kernel(setup=...)."
        )
    sizes: Sequence[int | None] | None
    if not (needed or (free and (given is not None or options.aim or not grid))):
        if options.sizes is not None or options.aim:
            advice = f"Use --param {next(iter(grid))}=..." if grid else f"Drop --{'aim' if options.aim else 'sizes'}."
            raise DataError(f"{symbol} takes no size. {advice}")
        if list(grid) == list(traits.arguments[:1]) != []:
            return tuple(Point(size) for size in _whole(grid.popitem()[1])), ()  # its one parameter is its size
        sizes = [None]
    else:
        sizes = None if given is None else _whole(_values(given, "sizes"))
    if "size" in grid:
        raise DataError("A parameter cannot be named 'size'. Give the sizes with --sizes.")
    count = len(sizes or [None]) * math.prod(map(len, grid.values()))
    if count > MOST_SIZES:
        raise DataError(f"The grid has {count:,} points, and the limit is {MOST_SIZES:,}. Use fewer values.")
    combinations = [tuple(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    if sizes is not None:
        return tuple(Point(size, params) for size in sizes for params in combinations), ()
    if len(combinations) > 1:
        raise DataError(f"With several values of a parameter, {symbol} needs its sizes too. Give them with --sizes.")
    return None, combinations[0]


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _values(given: Sizes, name: str) -> list[float]:
    values: set[float] = set()
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for position, item in enumerate(items):
        if isinstance(item, str):
            values.update(
                int(v) if v == int(v) else v for v in (parse_sizes if name in ("sizes", "aim") else parse_values)(item)
            )
        elif _is_number(item) and 0 < item <= LARGEST_SIZE:
            values.add(int(item) if item == int(item) else float(item))
        else:
            raise DataError(f"{name}[{position}] is {item!r}; it must be a number above 0, up to 2^53.")
        if len(values) > MOST_SIZES:
            raise DataError(f"{name} has more than {MOST_SIZES:,} values. Use fewer.")
    if not values:
        raise DataError(f"{name} is empty. Give at least one value.")
    return sorted(values)


def _whole(sizes: list[float]) -> list[int]:
    # np.logspace gives 999.9999999999999 for 1000.
    if broken := [size for size in sizes if abs(size - round(size)) > 1e-9 * size]:
        raise DataError(f"The size {broken[0]:g} is not a whole number. Round the sizes.")
    return sorted({round(size) for size in sizes})
