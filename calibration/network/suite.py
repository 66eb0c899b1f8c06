"""Measuring the network: rank 0 decides what is visited next, the others follow, and rank 0 stores the series."""

import dataclasses
import random
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices import machine
from perfmodels.calibration.network.transfers import Transfers
from perfmodels.calibration.network.world import World
from perfmodels.calibration.plan.job import Visit
from perfmodels.calibration.plan.planning import DEFAULT_PRECISION, Options
from perfmodels.calibration.run.resuming import Campaign, campaigns_in, host_marks, newest_series, revision_due
from perfmodels.calibration.run.samples import Record, Tally
from perfmodels.calibration.run.sampling import MOST_ROUNDS, ROUNDS
from perfmodels.common.progress import Progress
from perfmodels.common.text import counted
from perfmodels.common.units import format_bytes, format_percent, format_time
from perfmodels.model.history import History, Run, RunInfo, Series
from perfmodels.store.folder import Store
from perfmodels.store.names import new_id
from perfmodels.store.revisions import assign

SIZES = [2**power for power in range(3, 22)]
LARGEST = 2**30  # MPI counts in 32 bits
USUAL_ROUNDS = 15  # the most, unless a precision was asked for
VISIT_SECONDS = 0.004
_COLLECTIVE = ("mpi_bcast", "mpi_allreduce")
_SLOW_SAVE = 0.25  # seconds
_UNSURE = 0.25


def calls_for(size: int, seconds: float) -> int:
    """Of one visit, where a transfer takes about `seconds`: more for small sizes, and a few on any network."""
    most = 512 if size <= 2048 else 128 if size <= 16384 else 64
    return max(min(most, int(VISIT_SECONDS / max(seconds, 1e-9))), most // 16 if seconds < 0.01 else 1)


class Suite:
    def __init__(
        self,
        world: World,
        symbols: Sequence[str],
        sizes: Sequence[int],
        options: Options,
        store: Store,
        host: str,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self.world, self.symbols, self.sizes, self.options = world, symbols, sizes, options
        self.store, self.host, self.progress = store, host, progress
        self.saved: dict[str, list[Path]] = {}
        self._series: dict[str, list[Series]] = {symbol: [] for symbol in symbols}
        self._revisions: dict[tuple[str, str], tuple[str, int]] = {}
        self._id, self._date = new_id(), datetime.now(UTC).isoformat(timespec="microseconds")
        self._revision = self._id

    def run(self) -> list[History]:
        """Every rank calls it, and rank 0 gets the histories."""
        world = self.world
        if world.rank == 0:
            self.store.check_writable()
        # Rank 0's, in case the ranks were given different ones.
        self.symbols, self.sizes = world.share((self.symbols, self.sizes))
        self._transfers = Transfers(world, max(self.sizes), any(symbol.startswith("rma") for symbol in self.symbols))
        pairs = [
            (symbol, target) for target in range(1, world.size) for symbol in self.symbols if symbol not in _COLLECTIVE
        ]
        jobs = [*pairs, *((symbol, 0) for symbol in self.symbols if symbol in _COLLECTIVE)]
        jobs = world.share(self._left_of(jobs) if self.options.resume and not world.rank else jobs)
        try:
            next_save = 0.0
            for number, (symbol, target) in enumerate(jobs):
                if world.rank:
                    self._follow(symbol, target)
                    continue
                self._series[symbol].append(self._lead(symbol, target, number, len(jobs)))
                # At once, since a rank's death ends this one too; but of very many links, not after each.
                if (began := time.monotonic()) > next_save:
                    self._save()
                    took = time.monotonic() - began
                    next_save = began + 20 * took if took > _SLOW_SAVE else 0
        finally:
            runs = [] if world.rank else self._save()
        self._transfers.close()
        by_symbol: dict[str, list[Series]] = {}
        for run in runs:
            by_symbol.setdefault(run.info.symbol, []).extend(
                dataclasses.replace(s, runs=(run.info,)) for s in run.series
            )
        return [History(symbol, self.host, tuple(series)) for symbol, series in by_symbol.items()]

    def _arch(self, target: int) -> str:
        return f"rank0-rank{target}" if target else f"ranks:{self.world.size}"

    def _left_of(self, jobs: list[tuple[str, int]]) -> list[tuple[str, int]]:
        """A link's series is stored only once it is whole, so it is either there, at these sizes, or missing."""
        done = set()
        campaigns = campaigns_in(self.store, self.symbols, [self.host], self.options.label)
        for symbol in self.symbols:
            since = revision_due(campaigns, symbol, self.host)
            stored = newest_series(self.store.shelf(symbol, self.host), self.options.label, since).values()
            whole = {series.arch: series.device for series in stored if set(self.sizes) <= set(series.sizes.tolist())}
            done |= {(symbol, t) for t in range(self.world.size) if whole.get(self._arch(t)) == self._link(t)}
        self._revision = campaigns[0].revision if campaigns else self._id
        return [job for job in jobs if job not in done]

    def _follow(self, symbol: str, target: int) -> None:
        # A target waits inside MPI, since some transports move one-sided data only while it does.
        involved = target in (0, self.world.rank)
        while (visits := self.world.share(None, eager=involved)) is not None:
            for size, calls in visits if involved and not symbol.startswith("rma") else ():
                getattr(self._transfers, symbol)(size, calls, target)
                self.world.alive()

    def _round(self, symbol: str, target: int, visits: list[tuple[int, int]]) -> dict[int, float]:
        self.world.share(visits)
        seconds = {}
        for size, calls in visits:
            seconds[size] = getattr(self._transfers, symbol)(size, calls, target)
            self.world.alive()
        return seconds

    def _lead(self, symbol: str, target: int, number: int, jobs: int) -> Series:
        arch, options = self._arch(target), self.options
        tally, began = Tally(records={Point(size): Record() for size in self.sizes}), time.monotonic()
        # The first transfers of a size set up buffers and connections, and can be a hundred times slower.
        for _ in range(2):
            rough = self._round(symbol, target, [(size, 2) for size in self.sizes])
        visits = [(size, calls_for(size, rough[size])) for size in self.sizes]
        floor, most = self._transfers.floor(symbol, target), MOST_ROUNDS if options.precision else USUAL_ROUNDS
        for round_number in range(most):
            for size, seconds in self._round(symbol, target, random.sample(visits, len(visits))).items():
                visit = Visit(times=[seconds], facts={"moved_bytes": size})
                tally.records[Point(size)].add(visit, 0, round_number, 0.0)
            spent = (time.monotonic() - began) / options.budget
            if self.progress:
                self.progress(
                    Progress(number, jobs, f"{symbol} on {arch}", "", min(max(spent, round_number / most), 1))
                )
            precise = all(
                record.precision() <= (options.precision or DEFAULT_PRECISION) for record in tally.records.values()
            )
            if (spent >= 1 and round_number >= 2) or (precise and round_number + 1 >= ROUNDS):
                break
        self.world.share(None)
        return Series(
            arch=arch,
            size_unit="bytes",
            entries=tally.entries(),
            device=self._link(target),
            planned=tuple({"size": size} for size in self.sizes),
            warnings=tuple(self._doubts(symbol, tally, floor)),
            extra={"floor": floor, "calls": [calls for _, calls in visits]},
        )

    def _link(self, target: int) -> dict[str, object]:
        world = self.world
        if not target:
            return {"name": f"{world.size} ranks on {counted(len({seat['node'] for seat in world.seats}), 'node')}"}
        same = world.shares_node(target)
        return {
            "name": "within a node" if same else "between nodes",
            "same_node": same,
            "peer": world.seats[target]["host"],
        }

    def _doubts(self, symbol: str, tally: Tally, floor: float) -> list[str]:
        measured, doubts = tally.measured(), []
        if near := [point.size or 0 for point, record in measured if record.median < 2 * floor]:
            doubts.append(
                f"Python's own cost of a call, {format_time(floor)}, dominates up to {format_bytes(max(near))}. "
                "A compiled program is that much quicker."
            )
        if (worst := max(record.precision() for _, record in measured)) > (self.options.precision or _UNSURE):
            doubts.append(
                f"Some medians are uncertain by up to ±{format_percent(worst)}. Set --precision, or raise --budget."
            )
        if self.world.crowded():
            doubts.append("There are more ranks than cores, so the times include waiting for one. Use fewer ranks.")
        if symbol in ("rma_acc", "mpi_allreduce") and any(size % 8 for size in self.sizes):
            doubts.append("Sizes that are no multiple of 8 combine bytes by exclusive or, and the others add doubles.")
        return doubts

    def _save(self) -> list[Run]:
        options, runs = self.options, []
        library = " ".join(self.world.mpi.Get_library_version().strip("\0").split(",")[0].split()[:4])
        settings: dict[str, object] = {"budget": options.budget, "ranks": self.world.size, "sizes": "given"}
        settings |= Campaign(self._revision, self.symbols, host_marks([self.host])).record(options)
        shared = {"host": self.host, "id": self._id, "date": self._date, "label": options.label}
        for symbol, series in self._series.items():
            fresh = [one for one in series if (symbol, one.arch) not in self._revisions]
            places = assign(self.store.shelf(symbol, self.host), fresh, self._revision, options.append, options.label)
            self._revisions |= {(symbol, one.arch): place for one, place in zip(fresh, places, strict=True)}
            groups: dict[tuple[str, int], list[Series]] = {}
            for one in series:
                groups.setdefault(self._revisions[symbol, one.arch], []).append(one)
            own = [
                Run(
                    RunInfo(
                        symbol=symbol,
                        revision=revision,
                        sequence=sequence,
                        machine=machine.describe(),
                        versions={**machine.versions(), "mpi": library},
                        settings=settings,
                        **shared,  # type: ignore[arg-type]
                    ),
                    tuple(members),
                )
                for (revision, sequence), members in groups.items()
            ]
            before, self.saved[symbol] = self.saved.get(symbol, []), list(map(self.store.save_somewhere, own))
            for path in set(before) - set(self.saved[symbol]):  # a further series changes the file's name
                path.unlink(missing_ok=True)
            runs += own
        return runs
