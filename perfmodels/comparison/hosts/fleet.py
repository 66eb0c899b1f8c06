"""One symbol across machines, and across the GPUs or cores of each: which stand apart."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.common.notebook import Shown
from perfmodels.common.notes import Note
from perfmodels.common.text import listed
from perfmodels.comparison.curves import repeated
from perfmodels.comparison.hosts.outliers import HostOutliers
from perfmodels.comparison.hosts.table import FEWEST_TO_JUDGE, OnHost, TimeTable, tabulate
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.entries import plain
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series, series_order

_FIRST_IMPLEMENTATION = "impl0"  # StarPU names it only in the files that have a second one


@dataclass(frozen=True, kw_only=True)
class Member:
    """One device of one host."""

    host: str
    arch: str
    device: str | None
    ratio: float
    """Its time over the typical one: the median over the sizes."""
    apart: bool
    where: str | None
    """`small`, `middle` or `large`, or one point, if it stands apart only or mostly there."""
    ratio_there: float | None
    among_siblings: float | None
    """Its time over that of its host's other devices, if it stands apart only from those."""
    times: tuple[float | None, ...]
    """At the group's points."""


@dataclass(frozen=True, kw_only=True)
class Group:
    """Devices of one kind, the slowest first."""

    name: str
    device: str | None
    metric: str
    size_unit: str | None
    axes: tuple[str, ...]
    points: tuple[tuple[float, ...], ...]
    typical: tuple[float, ...]
    """The median time of those that do not stand apart, at each point."""
    tolerance: float
    """How far from the typical time, as a fraction, a member may be."""
    members: tuple[Member, ...]


@dataclass(frozen=True, kw_only=True)
class Fleet(Shown):
    """One symbol on several hosts, GPUs or cores. `perfmodels.compare(symbol, hosts=True)` gives one."""

    symbol: str
    hosts: tuple[str, ...]
    groups: tuple[Group, ...]
    notes: tuple[Note, ...]

    @property
    def apart(self) -> list[Member]:
        """The devices that are slower or faster than the others of their group."""
        return [member for group in self.groups for member in group.members if member.apart]


def survey(histories: Iterable[History]) -> Fleet:
    """Histories are read one at a time and their samples dropped, so that thousands of hosts fit in memory."""
    symbol = ""
    hosts: dict[str, None] = {}
    by_kind: dict[tuple[object, ...], list[OnHost]] = {}
    for history in histories:
        symbol = history.symbol
        hosts[history.host] = None
        for series in filter(None, map(repeated, history.series)):
            series.entries.packed = None
            by_kind.setdefault(_kind_of(series), []).append(OnHost(history.host, series))

    examples = [devices[0].series for devices in by_kind.values()]
    groups, notes = [], []
    for kind in sorted(by_kind.values(), key=lambda devices: series_order(devices[0].series)):
        name = _name(kind[0].series, examples)
        for model, devices in _by_model(kind).items():
            table = tabulate(devices) if len(devices) > 1 else None
            if table:
                groups.append(_group(name, model, table))
            if note := _left_alone(name, devices, table):
                notes.append(note)
    return Fleet(symbol=symbol, hosts=tuple(hosts), groups=tuple(groups), notes=tuple(notes))


def _kind_of(series: Series) -> tuple[object, ...]:
    """Only series of one kind are compared."""
    variant = tuple(item for item in series.key.variant if item != ("implementation", _FIRST_IMPLEMENTATION))
    return Arch(series.arch).family, variant, series.metric, series.size_unit, tuple(series.axes)


def _name(series: Series, kinds: Sequence[Series]) -> str:
    """The architecture's family, followed by whatever tells this kind from the others."""
    words = [word for key, word in series.variant.items() if any(kind.variant.get(key) != word for kind in kinds)]
    if any(kind.size_unit != series.size_unit for kind in kinds):
        words.append(series.size_unit or "no size")
    words = [word for word in words if word != _FIRST_IMPLEMENTATION]
    family = Arch(series.arch).family
    return f"{family} ({', '.join(words)})" if words else family


def _by_model(devices: Sequence[OnHost]) -> dict[str | None, list[OnHost]]:
    """A cluster's other partition is no anomaly. A model too rare to judge by itself joins the commonest."""
    counts = Counter(series.device.get("name") for _, series in devices)
    models = [name for name, count in counts.most_common() if count >= FEWEST_TO_JUDGE or len(counts) == 1] or [None]
    groups: dict[str | None, list[OnHost]] = {model: [] for model in models}
    for device in devices:
        model = device.series.device.get("name")
        groups[model if model in groups else models[0]].append(device)
    return groups


def _left_alone(name: str, devices: Sequence[OnHost], table: TimeTable | None) -> Note | None:
    compared = {(host, series.arch) for host, series in table.devices} if table else set()
    alone = [f"{series.arch} on {host}" for host, series in devices if (host, series.arch) not in compared]
    if not alone:
        return None
    finding = f"No other {name} has these sizes, so there is nothing to compare: {listed(alone)}."
    return Note("no-peers", finding, devices=alone)


def _group(name: str, model: str | None, table: TimeTable) -> Group:
    outliers = HostOutliers(table)
    members = [_member(table, outliers, row) for row in range(len(table.devices))]
    first = table.devices[0].series
    return Group(
        name=name,
        device=model,
        metric=first.metric,
        size_unit=first.size_unit,
        axes=tuple(table.axes),
        points=tuple(tuple(map(plain, point)) for point in table.points.tolist()),
        typical=tuple(np.exp(outliers.typical).tolist()),
        tolerance=math.expm1(outliers.overall.tolerance),
        members=tuple(sorted(members, key=lambda member: -(member.ratio_there or member.ratio))),
    )


def _member(table: TimeTable, outliers: HostOutliers, row: int) -> Member:
    host, series = table.devices[row]
    scope = outliers.scope_of(row)
    return Member(
        host=host,
        arch=series.arch,
        device=series.device.get("name"),
        ratio=math.exp(outliers.overall.log_ratios[row]),
        apart=scope is not None or row in outliers.among_siblings,
        where=scope.name if scope else None,
        ratio_there=math.exp(scope.log_ratios[row]) if scope and scope.name else None,
        among_siblings=None if scope else outliers.among_siblings.get(row),
        times=tuple(map(plain, np.exp(table.log_times[row]).tolist())),
    )
