"""What became of a cluster's calibration. The fields are the keys of its JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field


@dataclass
class NodeResult:
    """How one node's calibration ended, or one rank's part of it."""

    host: str
    state: str = "done"
    """Or `failed`, `interrupted` or `lost`."""
    series: int = 0
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, part: "NodeResult") -> None:
        """Count in what another rank of this node did."""
        if self.state == "done":
            self.state = part.state
        self.series += part.series
        self.errors += [error for error in part.errors if error not in self.errors]
        self.notes += [note for note in part.notes if note not in self.notes]


@dataclass(frozen=True)
class ClusterResult:
    """How the calibration ended on each node."""

    revision: str
    ranks: int
    symbols: list[str]
    nodes: list[NodeResult]
    errors: list[str]
    """Those of the launch as a whole."""

    @property
    def complete(self) -> bool:
        return not self.errors and all(node.state == "done" for node in self.nodes)

    def hosts_in(self, *states: str) -> list[str]:
        return [node.host for node in self.nodes if node.state in states]

    def hosts_by(self, messages_of: Callable[[NodeResult], Sequence[str]]) -> dict[str, list[str]]:
        """Each message once, with the hosts that have it."""
        hosts: dict[str, list[str]] = {}
        for node in self.nodes:
            for message in messages_of(node):
                hosts.setdefault(message, []).append(node.host)
        return hosts
