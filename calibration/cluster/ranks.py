"""One rank's part in calibrating a cluster. Rank 0 also hands out the assignments, and collects what became of them.

| message | from | to | says |
|---|---|---|---|
| `arrival` | every other rank | rank 0 | what it has, and a ticket that tells this command from an earlier one |
| `order-TICKET` | rank 0 | each of them | its assignment, if it has one |
| `heard` | each of them | rank 0 | that it has its order, and so needs nothing more from the folder |
| `result-REVISION` | each rank that measured | rank 0, and the node's next rank | how that ended |
"""

import contextlib
import dataclasses
import os
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from perfmodels.calibration.cluster import launch
from perfmodels.calibration.cluster.assignments import Assignment, Resources, assign
from perfmodels.calibration.cluster.rendezvous import Rendezvous
from perfmodels.calibration.cluster.results import ClusterResult, NodeResult
from perfmodels.calibration.devices import machine
from perfmodels.calibration.network.world import start_mpi
from perfmodels.calibration.plan.job import KernelSource
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import Plan, make_plan, named_as_stored, symbols_of
from perfmodels.calibration.sampling.pipeline import OnProgress
from perfmodels.calibration.sampling.resuming import Campaign, campaigns_in, host_digests
from perfmodels.calibration.sampling.runner import Runner
from perfmodels.common.notes import Note
from perfmodels.common.text import counted, listed
from perfmodels.errors import CalibrationError, PerfModelError
from perfmodels.store.folder import Store
from perfmodels.store.names import digest, new_id

_PATIENCE_AT_START = 4  # times the usual, since thousands of interpreters start slowly from one file system

_PATIENCE = 10  # seconds


@dataclass(frozen=True)
class _Arrival:
    ticket: str
    resources: Resources


@dataclass(frozen=True)
class _Order:
    assignment: Assignment
    campaign: Campaign
    resumed: list[Campaign]


class Rank:
    """This process, as one of those that a launcher has started."""

    def __init__(
        self,
        launched: launch.Launch,
        sources: Sequence[KernelSource],
        options: Options,
        store: Store,
        host: str,
        progress: OnProgress | None,
    ) -> None:
        self.number = launched.rank
        self.size = launched.size
        self.sources = sources
        self.options = options
        self.store = store
        self.host = host
        self.progress = progress if self.number == 0 else None
        launch_id = digest([launched.token or shared_token(), launched.size], 16)
        self.rendezvous = Rendezvous(store.path / ".jobs" / launch_id, self.number)
        launch.leave_the_launch()

    def run(self) -> ClusterResult | None:
        """The result on rank 0, and None on the others, which report to it and so never make a launcher end the job."""
        self.store.check_writable()
        resources = Resources.here(self.host, self.options.archs)
        if self.number != 0:
            if order := self._ask_for_order(resources):
                with self.rendezvous.heartbeat():
                    self._work(order)
            return None
        try:
            with self.rendezvous.heartbeat():
                return self._lead(resources)
        finally:
            self.rendezvous.clear()

    # Rank 0

    def _lead(self, own: Resources) -> ClusterResult:
        others = range(1, self.size)
        messages = self.rendezvous.gather_in_time("arrival", others, _PATIENCE_AT_START)
        arrivals = msgspec.convert(messages, dict[int, _Arrival])
        resources = {0: own} | {rank: arrival.resources for rank, arrival in arrivals.items()}
        orders: dict[int, _Order] = {}
        try:
            orders = self._make_orders(resources)
        finally:
            # After an error too, so that the others leave at once and it is told only here.
            self._send_orders(orders, arrivals)
        self._work(orders[0])

        campaign = orders[0].campaign
        nodes = self._collect_results(campaign, {rank: resources[rank].host for rank in orders})
        absent = [str(rank) for rank in others if rank not in arrivals]
        errors = []
        if absent:
            errors.append(
                f"{counted(len(absent), 'rank')} never reported ({listed(absent)}). "
                f"Check that the store {self.store.path} is on a file system that all nodes share."
            )
        return ClusterResult(campaign.revision, self.size, list(campaign.symbols), nodes, errors)

    def _make_orders(self, resources: Mapping[int, Resources]) -> dict[int, _Order]:
        symbols = symbols_of(self.sources, self.options)
        assignments = assign(resources)
        hosts = {own.host for own in resources.values()}
        resumed = campaigns_in(self.store, symbols, hosts, self.options.label) if self.options.resume else []
        campaign = Campaign(new_id(), symbols, host_digests(hosts))
        return {rank: _Order(assignment, campaign, resumed) for rank, assignment in assignments.items()}

    def _send_orders(self, orders: Mapping[int, _Order], arrivals: Mapping[int, _Arrival]) -> None:
        for rank, arrival in arrivals.items():
            message = dataclasses.asdict(orders[rank]) if rank in orders else {}
            self.rendezvous.post(f"order-{arrival.ticket}", rank, message)
        self.rendezvous.gather_in_time("heard", arrivals)

    def _collect_results(self, campaign: Campaign, hosts: Mapping[int, str]) -> list[NodeResult]:
        """Wait for each of these ranks while it lives, and add up those of one host."""
        results = self.rendezvous.gather(_result_topic(campaign), hosts, self.rendezvous.is_alive)
        nodes = {host: NodeResult(host) for host in sorted(set(hosts.values()))}
        for rank, host in hosts.items():
            nodes[host].add(NodeResult(**results[rank]) if rank in results else NodeResult(host, "lost"))
        return list(nodes.values())

    # The other ranks

    def _ask_for_order(self, resources: Resources) -> _Order | None:
        """None if there is nothing for this rank to do."""
        rendezvous, arrival = self.rendezvous, _Arrival(new_id(), resources)

        def keep_asking(_rank: int) -> bool:
            # An earlier command of the same launch may still be at work, and clears the folder when it ends.
            posted = rendezvous.read("arrival", self.number) or {}
            if posted.get("ticket") != arrival.ticket:
                rendezvous.post("arrival", self.number, dataclasses.asdict(arrival))
            return rendezvous.is_alive(0, _PATIENCE_AT_START)

        messages = rendezvous.gather(f"order-{arrival.ticket}", [self.number], keep_asking)
        if self.number not in messages:
            raise CalibrationError(
                f"Rank {self.number} on {self.host} hears nothing from rank 0. Every rank must run this command, "
                f"with a --store on a file system that they share; here it is {self.store.path}."
            )
        rendezvous.post("heard", self.number, True)
        message = messages[self.number]
        return msgspec.convert(message, _Order) if message else None

    # Every rank with an order

    def _work(self, order: _Order) -> None:
        result, runner = NodeResult(self.host, "interrupted"), None
        topic = _result_topic(order.campaign)
        try:
            self.rendezvous.gather(topic, order.assignment.ranks_before, self.rendezvous.is_alive)
            with contextlib.suppress(OSError, AttributeError):  # a control group may hold each rank to its own
                os.sched_setaffinity(0, order.assignment.cores)
            plan = self._plan(order.assignment)
            runner = Runner(plan, self.options, self.store, self.host, campaign=order.campaign, resuming=order.resumed)
            result.notes = list(runner.plan.notes)
            runner.run(self.progress)
            result.errors = list(map(str, runner.failures))
            result.state = "done" if runner.succeeded else "failed"
        except PerfModelError as error:
            result.state, result.errors = "failed", [str(error)]
        finally:
            result.series = runner.series_measured if runner else 0
            self.rendezvous.post(topic, self.number, vars(result))

    def _plan(self, assignment: Assignment) -> Plan:
        """This rank's part of the node's plan."""
        whole = make_plan(self.sources, self.options, assignment.accelerators or None)
        whole = named_as_stored(whole, self.store, self.host)
        jobs = [job for job in whole.jobs if assignment.includes(job.target)]
        notes = list(whole.notes)
        wants_threads = not self.options.archs and any(job.traits.threaded and job.target.is_cpu for job in jobs)
        cores = os.cpu_count() or 1
        if wants_threads and cores > 1 and machine.core_limit() == 1:
            finding = f"The launcher gave it 1 of its {cores} cores, so no threaded architecture is measured."
            advice = "Use mpirun --bind-to none, or srun --cpus-per-task."
            notes.append(Note("bound-to-one-core", finding, advice, cores=cores))
        return Plan(jobs, notes)


def _result_topic(campaign: Campaign) -> str:
    """It names the revision, since an earlier command of this launch may have left results."""
    return f"result-{campaign.revision}"


def shared_token() -> str:
    with contextlib.suppress(KeyError, ValueError, OSError):
        return _name_of_key_value_space(int(os.environ["PMI_FD"]))
    mpi = start_mpi()
    token: str = mpi.COMM_WORLD.bcast(new_id())
    mpi.Finalize()
    return token


def _name_of_key_value_space(descriptor: int) -> str:
    """Ask the launcher over PMI-1, the protocol of lines that MPICH, Intel MPI and Flux speak. It needs no MPI."""
    with socket.socket(fileno=os.dup(descriptor)) as launcher, launcher.makefile("rw", newline="\n") as lines:
        launcher.settimeout(_PATIENCE)

        def ask(request: str) -> dict[str, str]:
            print(request, file=lines, flush=True)
            return dict(word.partition("=")[::2] for word in lines.readline().split())

        ask("cmd=init pmi_version=1 pmi_subversion=1")
        name = ask("cmd=get_my_kvsname")["kvsname"]
        ask("cmd=finalize")
    return name
