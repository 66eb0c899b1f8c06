"""Which rank measures what: each node's processor once and each of its GPUs once, in turns."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cuda import Cuda
from perfmodels.calibration.devices.place import Place
from perfmodels.common.text import listed, quoted
from perfmodels.errors import CalibrationError


@dataclass(frozen=True)
class Seat:
    """What one rank has."""

    host: str
    node: str
    cores: list[int]
    gpus: list[dict[str, Any]]

    @classmethod
    def here(cls, host: str, look_for_gpus: bool) -> "Seat":
        with contextlib.suppress(CalibrationError):
            return cls(host, machine.node(), machine.allowed_cores(), Cuda.find() if look_for_gpus else [])
        return cls(host, machine.node(), machine.allowed_cores(), [])


@dataclass(frozen=True)
class Share:
    """What one rank is to do."""

    cores: list[int]
    """Of all the node's ranks, since the others are idle meanwhile."""
    gpus: list[tuple[dict[str, Any], int | None]]
    """The node's, each with its number for this rank if this rank is to measure it."""
    before: list[int]
    """The node's ranks whose turns come first. The first of all has the processor."""

    def places(self) -> list[Place]:
        # -1 stands for a device of another rank's.
        return [Place(f"cuda{i}", facts, index=-1 if own is None else own) for i, (facts, own) in enumerate(self.gpus)]

    def includes(self, place: Place) -> bool:
        if "+" in place.name:
            return all(own == index for index, (_, own) in enumerate(self.gpus))
        return not self.before if place.index is None else place.index >= 0


def divide(seats: Mapping[int, Seat]) -> dict[int, Share]:
    """The ranks that have something to do."""
    hosts: dict[str, dict[int, Seat]] = {}
    for rank, seat in sorted(seats.items()):
        hosts.setdefault(seat.host, {})[rank] = seat
    shares = {}
    for host, own in hosts.items():
        if len(nodes := {seat.node for seat in own.values()}) > 1:
            raise CalibrationError(
                f"The nodes {listed(sorted(nodes), 4)} would all be stored as the host {quoted(host)}. "
                "Drop --host, and unset PERFMODELS_HOST."
            )
        # A launcher may show each rank another GPU, and call each one cuda0.
        cards: dict[object, tuple[dict[str, Any], int, int]] = {}
        for rank, seat in own.items():
            for index, facts in enumerate(seat.gpus):
                cards.setdefault(facts.get("uuid") or index, (facts, rank, index))
        if all(len(seat.gpus) < len(cards) for seat in own.values()):
            cards = dict(sorted(cards.items(), key=lambda card: str(card[0])))  # whichever rank gets which
        turns = sorted({min(own), *(rank for _, rank, _ in cards.values())})
        cores = sorted({core for seat in own.values() for core in seat.cores})
        for turn, rank in enumerate(turns):
            gpus = [(facts, index if owner == rank else None) for facts, owner, index in cards.values()]
            shares[rank] = Share(cores, gpus, turns[:turn])
    return shares
