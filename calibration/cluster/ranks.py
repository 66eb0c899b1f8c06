"""One rank's part in calibrating a cluster. Rank 0 also hands out the shares, and collects what became of them."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.cluster.assignments import Seat, Share, divide
from perfmodels.calibration.cluster.rendezvous import Board
from perfmodels.calibration.devices import machine
from perfmodels.calibration.plan.job import Source
from perfmodels.calibration.plan.planning import Options, Plan, make_plan, named_as_stored, symbols_of
from perfmodels.calibration.run.resuming import Campaign, campaigns_in, host_marks, what_is_left
from perfmodels.calibration.run.runner import Runner
from perfmodels.common.notes import Note
from perfmodels.common.progress import Progress
from perfmodels.common.text import counted, listed
from perfmodels.errors import CalibrationError, PerfModelError
from perfmodels.store.folder import Store
from perfmodels.store.names import digest, new_id

_STARTING = 4  # times the patience: thousands of interpreters start slowly from one file system
_BOUND = (
    "The launcher gave it 1 of its {} cores, so no threaded architecture is measured. Use mpirun --bind-to none, or "
    "srun --cpus-per-task."
)


@dataclass
class NodeResult:
    host: str
    state: str = "done"
    """Or `failed`, `interrupted` or `lost`."""
    series: int = 0
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ClusterResult:
    revision: str
    ranks: int
    symbols: list[str]
    nodes: list[NodeResult]
    errors: list[str]

    @property
    def complete(self) -> bool:
        return not self.errors and all(node.state == "done" for node in self.nodes)


class Rank:
    def __init__(
        self,
        where: launch.Launch,
        sources: Sequence[Source],
        options: Options,
        store: Store,
        host: str,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self.where, self.sources, self.options, self.store, self.host = where, sources, options, store, host
        self.progress = progress if where.rank == 0 else None
        self.board = Board(store.path / ".jobs" / digest([where.token or _token_by_mpi(), where.size], 16), where.rank)
        launch.leave_the_launch()

    def run(self) -> ClusterResult | None:
        """The result on rank 0, and None on the others, which report to it and so never make a launcher end the job."""
        self.store.check_writable()
        wants_gpus = not self.options.archs or any("cuda" in arch.lower() for arch in self.options.archs)
        seat = Seat.here(self.host, wants_gpus)
        if self.where.rank:
            if (order := self._ask_for_order(seat)).get("share"):
                with self.board.beating():
                    self._work(order)
            return None
        try:
            with self.board.beating():
                return self._lead(seat)
        finally:
            self.board.clear()

    def _ask_for_order(self, seat: Seat) -> dict[str, Any]:
        board, rank, ticket = self.board, self.where.rank, new_id()

        def keep_asking(_: int) -> bool:
            # An earlier command of the same launch may still be at work, and clears the board when it ends.
            if (board.read(f"seat-{rank}") or {}).get("ticket") != ticket:
                board.post(f"seat-{rank}", {"ticket": ticket, "seat": dataclasses.asdict(seat)})
            return board.alive(0, _STARTING)

        order: dict[str, Any] | None = board.gather(f"order-{ticket}", [rank], keep_asking).get(rank)
        if order is None:
            raise CalibrationError(
                f"Rank {rank} on {self.host} hears nothing from rank 0. Every rank must run this command, with a "
                f"--store on a file system that they share; here it is {self.store.path}."
            )
        board.post(f"heard-{rank}", True)
        return order

    def _lead(self, seat: Seat) -> ClusterResult:
        board, others = self.board, range(1, self.where.size)
        deadline = time.monotonic() + _STARTING * board.patience
        arrived = board.gather("seat", others, lambda _: time.monotonic() < deadline)
        seats = {0: seat, **{rank: Seat(**message["seat"]) for rank, message in arrived.items()}}
        orders: dict[int, dict[str, Any]] = {}
        revision = new_id()
        try:
            symbols, shares = symbols_of(self.sources, self.options), divide(seats)
            hosts = {one.host for one in seats.values()}
            resumed = campaigns_in(self.store, symbols, hosts, self.options.label) if self.options.resume else []
            common = {
                "campaign": vars(Campaign(revision, symbols, host_marks(hosts))),
                "resumed": list(map(vars, resumed)),
            }
            orders = {rank: {**common, "share": vars(share)} for rank, share in shares.items()}
        finally:
            # After an error too, so that the others leave at once and it is told only here.
            for rank, message in arrived.items():
                board.post(f"order-{message['ticket']}-{rank}", orders.get(rank, {}))
            deadline = time.monotonic() + board.patience
            board.gather("heard", arrived, lambda _: time.monotonic() < deadline)
        self._work(orders[0])
        results = board.gather(f"result-{revision}", shares, board.alive)
        nodes = {host: NodeResult(host) for host in sorted(hosts)}
        for rank in shares:
            node, part = nodes[seats[rank].host], NodeResult(**results.get(rank, {"host": "", "state": "lost"}))
            node.state = part.state if node.state == "done" else node.state
            node.series += part.series
            node.errors += [error for error in part.errors if error not in node.errors]
            node.notes += [note for note in part.notes if note not in node.notes]
        absent = [str(rank) for rank in others if rank not in arrived]
        missing = (
            f"{counted(len(absent), 'rank')} never reported ({listed(absent)}). Check that the store {self.store.path} "
            "is on a file system that all nodes share."
        )
        return ClusterResult(revision, self.where.size, symbols, list(nodes.values()), [missing] * bool(absent))

    def _work(self, order: dict[str, Any]) -> None:
        share, result, runner = Share(**order["share"]), NodeResult(self.host, "interrupted"), None
        topic = f"result-{order['campaign']['revision']}"  # an earlier command of this launch may have left some
        try:
            self.board.gather(topic, share.before, self.board.alive)
            with contextlib.suppress(OSError, AttributeError):  # a control group may hold each rank to its own
                os.sched_setaffinity(0, share.cores)
            plan = self._plan(share, [Campaign(**one) for one in order["resumed"]])
            result.notes = list(plan.notes)
            runner = Runner(
                plan, self.options, self.store, self.host, self.progress, campaign=Campaign(**order["campaign"])
            )
            runner.run()
            result.errors = list(map(str, runner.failures))
            result.state = "failed" if runner.failures or runner.rescued else "done"
        except PerfModelError as error:
            result.state, result.errors = "failed", [str(error)]
        finally:
            result.series = runner.series_measured if runner else 0
            self.board.post(f"{topic}-{self.where.rank}", vars(result))

    def _plan(self, share: Share, resumed: list[Campaign]) -> Plan:
        whole = named_as_stored(make_plan(self.sources, self.options, share.places() or None), self.store, self.host)
        plan = Plan([job for job in whole.jobs if share.includes(job.place)], list(whole.notes))
        threaded = not self.options.archs and any(job.traits.threaded and job.place.is_cpu for job in plan.jobs)
        if threaded and machine.core_limit() == 1 < (os.cpu_count() or 1):
            plan.notes.append(Note("bound-to-one-core", _BOUND.format(os.cpu_count())))
        return what_is_left(plan, self.store, self.host, self.options.label, resumed) if self.options.resume else plan


def _token_by_mpi() -> str:
    """For a launcher that gives its ranks nothing in common."""
    from perfmodels.calibration.network.world import start_mpi

    mpi = start_mpi()
    token: str = mpi.COMM_WORLD.bcast(new_id())
    mpi.Finalize()
    return token
