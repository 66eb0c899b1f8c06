"""One link, from its first transfer to its series in the run file."""

import time
from collections.abc import Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.target import Target
from perfmodels.calibration.network.links import Link
from perfmodels.calibration.network.schedule import LinkSchedule
from perfmodels.calibration.network.transfers import DOUBLE_BYTES, TransferBuffers
from perfmodels.calibration.network.world import World
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.sampling.loop import OnVisit, Schedule
from perfmodels.calibration.sampling.output import OpenRun, Output
from perfmodels.calibration.sampling.pipeline import Task
from perfmodels.common.notes import Note
from perfmodels.common.units import format_bytes, format_percent, format_time
from perfmodels.measurements.arch import CPU
from perfmodels.measurements.series import Series

_RANK_0 = Target(CPU)  # whose counters a run records
_NEAR_FLOOR = 2  # times Python's own cost of a call
_TOLERATED = 0.25  # unless a precision was asked for, a median that is known this well draws no warning
_SLOW_SAVE = 0.25  # seconds
_PAUSE_AFTER_SLOW_SAVE = 20  # times as long as it took, so that saving takes a twentieth of the time at most


class NetworkOutput:
    """The runs of the network's symbols, on rank 0."""

    def __init__(self, output: Output, world: World, options: Options) -> None:
        self.output = output
        self._settings = {"budget": options.budget, "ranks": world.size, "sizes": "given"}
        self._versions = {**machine.versions(), "mpi": world.library()}
        self._next_save = 0.0

    def run_of(self, symbol: str) -> OpenRun:
        if symbol not in self.output.runs:
            self.output.open(symbol, self._settings, [_RANK_0]).draft.versions.update(self._versions)
        return self.output.runs[symbol]

    def save(self) -> None:
        for run in self.output.runs.values():
            run.draft.save()

    def save_if_due(self) -> None:
        """At once, since another rank's death ends this one too. With very many links it pauses between saves."""
        began = time.monotonic()
        if began < self._next_save:
            return
        self.save()
        took = time.monotonic() - began
        if took > _SLOW_SAVE:
            self._next_save = began + _PAUSE_AFTER_SLOW_SAVE * took


class LinkTask(Task):
    """Measures a link on rank 0. It is stored whole or not at all, since it may turn out to deliver wrong data."""

    def __init__(
        self, link: Link, sizes: Sequence[int], transfers: TransferBuffers, options: Options, output: NetworkOutput
    ) -> None:
        self.link = link
        self.title = f"{link.symbol} on {link.arch}"
        self._sizes = sizes
        self._transfers = transfers
        self._options = options
        self._output = output

    def prepare(self, on_visit: OnVisit) -> Schedule:
        self._run = self._output.run_of(self.link.symbol)

        def after_round(point: Point | None, fraction: float) -> None:
            on_visit(point, fraction)
            self._run.counters.read(_RANK_0, machine.peak_memory())

        self._schedule = LinkSchedule(self.link, self._sizes, self._transfers, self._options, after_round)
        return self._schedule

    def finish(self) -> None:
        schedule = self._schedule
        self._run.counters.read(_RANK_0, machine.peak_memory(), last=True)
        doubts = [self._near_floor(), self._imprecise(), self._crowded(), self._mixed_operations()]
        series = Series(
            arch=self.link.arch,
            size_unit="bytes",
            entries=schedule.samples.entries(),
            device=self.link.device,
            planned=tuple(point.as_dict() for point in schedule.samples.planned),
            warnings=tuple(filter(None, doubts)),
            extra={"floor": schedule.floor, "calls": list(schedule.calls.values())},
        )
        self._run.draft.put(series)

    def write(self) -> None:
        self._output.save_if_due()

    def _near_floor(self) -> Note | None:
        floor, measured = self._schedule.floor, self._schedule.samples.by_point
        sizes = [point.size or 0 for point, found in measured.items() if found.median < _NEAR_FLOOR * floor]
        if not sizes:
            return None
        finding = (
            f"Python's own cost of a call, {format_time(floor)}, dominates up to {format_bytes(max(sizes))}. "
            "A compiled program is that much quicker."
        )
        return Note("python-overhead", finding, floor=floor, largest=max(sizes))

    def _imprecise(self) -> Note | None:
        worst = max(found.precision() for found in self._schedule.samples.by_point.values())
        if worst <= (self._options.precision or _TOLERATED):
            return None
        finding = f"Some medians are uncertain by up to ±{format_percent(worst)}."
        return Note("imprecise", finding, "Set --precision, or raise --budget.", precision=worst)

    def _crowded(self) -> Note | None:
        if not self._transfers.world.is_crowded():
            return None
        finding = "There are more ranks than cores, so the times include waiting for one."
        return Note("more-ranks-than-cores", finding, "Use fewer ranks.")

    def _mixed_operations(self) -> Note | None:
        adds = self.link.symbol in ("rma_acc", "mpi_allreduce")
        if not adds or all(size % DOUBLE_BYTES == 0 for size in self._sizes):
            return None
        finding = "Sizes that are no multiple of 8 combine bytes by exclusive or, and the others add doubles."
        return Note("mixed-operations", finding)
