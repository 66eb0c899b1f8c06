"""Which rank measures what: each node's processor once and each of its accelerators once, in turns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.registry import find_accelerators
from perfmodels.calibration.devices.target import Target
from perfmodels.common.text import listed, quoted
from perfmodels.errors import CalibrationError

_ANOTHER_RANKS = -1  # in place of the number of an accelerator that another rank measures


@dataclass(frozen=True)
class Card:
    """An accelerator as one rank sees it."""

    kind: str
    index: int
    """Its number in that rank. A launcher may show each rank another GPU, and call each one `cuda0`."""
    facts: dict[str, Any]

    @property
    def identity(self) -> tuple[str, str]:
        """The same in all the ranks of a node that see this device."""
        return self.kind, str(self.facts.get("uuid") or self.index)


@dataclass(frozen=True)
class Resources:
    """What one rank has."""

    host: str
    node: str
    cores: list[int]
    cards: list[Card]

    @classmethod
    def here(cls, host: str, archs: Sequence[str]) -> Self:
        """This rank's. If any `archs` are named, no other kind of accelerator is looked for."""
        cards = [Card(target.kind, target.index or 0, dict(target.device)) for target in find_accelerators(archs)]
        return cls(host, machine.node(), machine.allowed_cores(), cards)


@dataclass(frozen=True)
class Assignment:
    """What one rank is to do."""

    cores: list[int]
    """Of all the node's ranks, since the others are idle meanwhile."""
    accelerators: list[Target]
    """All the node's, named as the node numbers them."""
    ranks_before: list[int]
    """The node's ranks whose turns come first. The first of all has the processor."""

    def includes(self, target: Target) -> bool:
        if target.is_cpu:
            return not self.ranks_before
        if target.is_group:
            members = [member for member in self.accelerators if member.kind == target.kind]
            return all(member.index == number for number, member in enumerate(members))
        return target.index != _ANOTHER_RANKS


class _Owned(NamedTuple):
    card: Card
    rank: int


def assign(resources: Mapping[int, Resources]) -> dict[int, Assignment]:
    """The assignment of each rank that has something to do."""
    by_host: dict[str, dict[int, Resources]] = {}
    for rank in sorted(resources):
        by_host.setdefault(resources[rank].host, {})[rank] = resources[rank]
    assignments = {}
    for host, ranks in by_host.items():
        nodes = sorted({own.node for own in ranks.values()})
        if len(nodes) > 1:
            raise CalibrationError(
                f"The nodes {listed(nodes, 4)} would all be stored as the host {quoted(host)}. "
                "Drop --host, and unset PERFMODELS_HOST."
            )
        assignments.update(_assign_node(ranks))
    return assignments


def _assign_node(ranks: Mapping[int, Resources]) -> dict[int, Assignment]:
    cards = _cards_of_node(ranks)
    turns = sorted({min(ranks), *(owned.rank for owned in cards)})
    cores = sorted({core for own in ranks.values() for core in own.cores})
    return {rank: Assignment(cores, _targets(cards, rank), turns[:turn]) for turn, rank in enumerate(turns)}


def _cards_of_node(ranks: Mapping[int, Resources]) -> list[_Owned]:
    """Each accelerator once, with the first rank that sees it."""
    cards: dict[tuple[str, str], _Owned] = {}
    for rank, own in ranks.items():
        for card in own.cards:
            cards.setdefault(card.identity, _Owned(card, rank))
    if any(len(own.cards) == len(cards) for own in ranks.values()):
        return list(cards.values())
    # No rank sees them all. In the order of their ids they keep their names, whichever rank gets which next time.
    return [cards[identity] for identity in sorted(cards)]


def _targets(cards: Sequence[_Owned], rank: int) -> list[Target]:
    targets = []
    numbers: Counter[str] = Counter()
    for card, owner in cards:
        index = card.index if owner == rank else _ANOTHER_RANKS
        targets.append(Target.of_accelerator(card.kind, numbers[card.kind], card.facts, index=index))
        numbers[card.kind] += 1
    return targets
