"""The plan of a network calibration: which kind of transfer is timed between which ranks."""

from collections.abc import Sequence
from dataclasses import dataclass

from perfmodels.calibration.network import COLLECTIVE, ONE_SIDED
from perfmodels.calibration.network.world import World
from perfmodels.calibration.sampling.resuming import Campaign, newest_series, revision_due
from perfmodels.common.text import counted
from perfmodels.measurements.arch import Arch
from perfmodels.store.folder import Store

ALL_RANKS = 0  # the target of a collective; rank 0 is never a target otherwise


@dataclass(frozen=True)
class Link:
    """One kind of transfer from rank 0 to one other rank, or among all. It becomes one series."""

    symbol: str
    target: int
    arch: str
    device: dict[str, object]

    def needs_calls_from(self, rank: int) -> bool:
        """Whether that rank has to make MPI calls of its own for each transfer."""
        return self.involves(rank) and self.symbol not in ONE_SIDED

    def involves(self, rank: int) -> bool:
        return self.target in (ALL_RANKS, rank)


def links_of(symbols: Sequence[str], world: World) -> list[Link]:
    """All the links to time: target by target, and then the collectives."""
    pairwise = [symbol for symbol in symbols if symbol not in COLLECTIVE]
    links = [_to_one(symbol, target, world) for target in range(1, world.size) for symbol in pairwise]
    return links + [_among_all(symbol, world) for symbol in symbols if symbol in COLLECTIVE]


def _to_one(symbol: str, target: int, world: World) -> Link:
    same_node = world.shares_node(target)
    device: dict[str, object] = {
        "name": "within a node" if same_node else "between nodes",
        "same_node": same_node,
        "peer": world.members[target].host,
    }
    return Link(symbol, target, Arch.rank_link(0, target).name, device)


def _among_all(symbol: str, world: World) -> Link:
    nodes = {member.node for member in world.members}
    name = f"{world.size} ranks on {counted(len(nodes), 'node')}"
    return Link(symbol, ALL_RANKS, Arch.ranks(world.size).name, {"name": name})


def missing_links(
    links: Sequence[Link], sizes: Sequence[int], store: Store, host: str, label: str | None, resumed: Sequence[Campaign]
) -> list[Link]:
    """Those that `--resume` has to measure. A link is stored only once it is whole, so none is measured in part."""
    stored = {}
    for symbol in {link.symbol for link in links}:
        since = revision_due(resumed, symbol, host)
        for series in newest_series(store.run_folder(symbol, host), label, since).values():
            if set(sizes) <= set(series.sizes.tolist()):
                stored[symbol, series.arch] = series.device
    return [link for link in links if stored.get((link.symbol, link.arch)) != link.device]
