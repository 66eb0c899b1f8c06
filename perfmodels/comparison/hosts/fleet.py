"""One symbol across machines, and across the GPUs or cores of each: which stand apart."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from perfmodels.common.notebook import Shown
from perfmodels.common.text import listed
from perfmodels.common.units import format_size
from perfmodels.comparison.curves import bands_of, comparable, log_times_at, points_of
from perfmodels.model import architectures
from perfmodels.model.entries import Floats, evenly, plain
from perfmodels.model.history import History, Series, series_order

LEAST_APART = math.log(1.1)
_USUAL_SPREAD, _USUAL_WEIGHT = 0.02, 4  # what is assumed of like machines while there are few to judge by
_FALSE_ALARM = 0.01  # for a whole group
_FEWEST_OF_A_MODEL = 3
_ONE_POINT = math.log(3)  # what a single size must be off by to count alone
_MEDIAN_COST = 1.25
_MOST_POINTS = 48


@dataclass(frozen=True, kw_only=True)
class Member:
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
    symbol: str
    hosts: tuple[str, ...]
    groups: tuple[Group, ...]
    notes: tuple[str, ...]

    @property
    def apart(self) -> list[Member]:
        return [member for group in self.groups for member in group.members if member.apart]


Placed = tuple[str, Series]


def survey(histories: Iterable[History]) -> Fleet:
    """Histories are read one at a time and their samples dropped, so that thousands of hosts fit in memory."""
    kinds: dict[tuple[object, ...], list[Placed]] = {}
    hosts, symbol = list[str](), ""
    for history in histories:
        hosts.append(history.host)
        symbol = history.symbol
        for series in filter(None, map(comparable, history.series)):
            series.entries.packed = None
            variant = tuple(word for word in series.key.variant if word != ("implementation", "impl0"))
            kind = architectures.family(series.arch), variant, series.metric, series.size_unit, tuple(series.axes)
            kinds.setdefault(kind, []).append((history.host, series))
    groups, notes = [], []
    for placed in sorted(kinds.values(), key=lambda placed: series_order(placed[0][1])):
        name = _name(placed[0][1], [other[0][1] for other in kinds.values()])
        for device, members in _by_model(placed):
            group = _group(name, device, members) if len(members) > 1 else None
            seen = {(member.host, member.arch) for member in group.members} if group else set()
            if alone := [f"{series.arch} on {host}" for host, series in members if (host, series.arch) not in seen]:
                notes.append(f"No other {name} has these sizes, so there is nothing to compare: {listed(alone)}.")
            groups += [group] if group else []
    return Fleet(symbol=symbol, hosts=tuple(dict.fromkeys(hosts)), groups=tuple(groups), notes=tuple(notes))


def _name(series: Series, kinds: Sequence[Series]) -> str:
    words = [word for key, word in series.variant.items() if any(k.variant.get(key) != word for k in kinds)]
    words += [series.size_unit or "no size"] * any(kind.size_unit != series.size_unit for kind in kinds)
    words = [word for word in words if word != "impl0"]
    return architectures.family(series.arch) + (f" ({', '.join(words)})" if words else "")


def _by_model(placed: list[Placed]) -> list[tuple[str | None, list[Placed]]]:
    """A cluster's other partition is no anomaly. A model too rare to judge by itself joins the commonest."""
    counts = Counter(series.device.get("name") for _, series in placed)
    common = [name for name, count in counts.most_common() if count >= _FEWEST_OF_A_MODEL or len(counts) == 1]
    groups: dict[str | None, list[Placed]] = {name: [] for name in common or [None]}
    for host, series in placed:
        name = series.device.get("name")
        groups[name if name in groups else next(iter(groups))].append((host, series))
    return list(groups.items())


def _group(name: str, device: str | None, placed: list[Placed]) -> Group | None:
    first = placed[0][1]
    axes = list(first.axes)
    counts = Counter(point for _, series in placed for point in set(points_of(series, axes)))
    # Sizes that most have measured need no interpolating.
    usual = sorted([point for point, count in counts.items() if count > len(placed) / 2] or counts)
    if len(usual) < min(len(counts), 3):
        usual = sorted(counts)
    elif axes == ["size"]:  # past those, a few are enough to judge each other
        beyond = [p for p, count in counts.items() if count >= _FEWEST_OF_A_MODEL and not usual[0] <= p <= usual[-1]]
        usual = sorted(usual + beyond)
    usual = [usual[i] for i in evenly(len(usual), _MOST_POINTS)]
    points = np.array(usual, dtype=float).reshape(len(usual), len(axes))
    logs = np.array([log_times_at(series, axes, points) for _, series in placed])
    shared = np.isfinite(logs).sum(axis=0) > 1
    points, logs = points[shared], logs[:, shared]
    present = np.flatnonzero(np.isfinite(logs).any(axis=1))
    if not shared.any():
        return None
    placed, logs = [placed[row] for row in present], logs[present]
    if axes != ["size"]:
        order = _median(logs, 0).argsort()
        points, logs = points[order], logs[:, order]
    typical = _median(logs, 0)
    noise = np.array([_noise(series) for _, series in placed])
    # What noise alone does to a member's median over so many sizes.
    blur = float(np.median(noise)) * _MEDIAN_COST
    usual_ones = _usual(_median(logs - typical, 1), blur=blur / math.sqrt(len(points)))[0]
    typical = np.where(np.isfinite(refined := _median(logs[usual_ones], 0)), refined, np.nanmin(logs, axis=0))
    measured = [set(points_of(series, axes)) for _, series in placed]
    verdicts = {}
    for band, columns in [(None, np.arange(len(points))), *bands_of(len(points)).items()]:
        away = _median((logs - typical)[:, columns], 1)
        # A few sizes scatter more than the whole curve does.
        tolerance = max(_usual(away, blur=blur / math.sqrt(len(columns)))[1], LEAST_APART * (1 if band is None else 2))
        verdicts[band] = away, np.abs(away) > np.maximum(tolerance, 2 * noise), tolerance
    for column in range(len(points)) if len(points) > 1 else ():
        # Between its own sizes a member is a straight line, which may miss a cliff by much.
        away = np.where([tuple(points[column]) in own for own in measured], (logs - typical)[:, column], np.nan)
        if (np.abs(away) > _ONE_POINT).any():
            where = ", ".join(f"{a} {format_size(v)}" for a, v in zip(axes, points[column], strict=True))
            verdicts[where] = away, np.abs(away) > max(_usual(away)[1], _ONE_POINT), 0.0
    members, odd_siblings = [], _odd_siblings(placed, verdicts[None][0])
    for row, (host, series) in enumerate(placed):
        found = [band for band, (_, apart, _) in verdicts.items() if apart[row]]
        found = [band for band in found if verdicts[band][0][row] > 0] or found  # being slow matters more
        # The widest scope that holds, unless a narrower one is far worse.
        distances = [abs(verdicts[band][0][row]) for band in found]
        scope = next((band for band, far in zip(found, distances, strict=True) if 1.5 * far >= max(distances)), None)
        members.append(
            Member(
                host=host,
                arch=series.arch,
                device=series.device.get("name"),
                ratio=math.exp(verdicts[None][0][row]),
                ratio_there=None if scope is None else math.exp(verdicts[scope][0][row]),
                apart=bool(found) or row in odd_siblings,
                among_siblings=None if found else odd_siblings.get(row),
                where=scope,
                times=tuple(map(plain, np.exp(logs[row]).tolist())),
            )
        )
    return Group(
        name=name,
        device=device,
        metric=first.metric,
        size_unit=first.size_unit,
        axes=tuple(axes),
        points=tuple(tuple(map(plain, point)) for point in points.tolist()),
        typical=tuple(np.exp(typical).tolist()),
        tolerance=math.expm1(verdicts[None][2]),
        members=tuple(sorted(members, key=lambda member: -(member.ratio_there or member.ratio))),
    )


def _odd_siblings(placed: list[Placed], away: Floats) -> dict[int, float]:
    """Among unlike hosts the tolerance is wide, and would hide a bad device beside good ones."""
    families: dict[tuple[str, object], list[int]] = {}
    for row, (host, series) in enumerate(placed):
        families.setdefault((host, series.device.get("name")), []).append(row)
    odd: dict[int, float] = {}
    for rows in families.values():
        if 1 < len(rows) < len(placed):
            usual, tolerance = _usual(away[rows], len(placed))
            apart = away[rows] - np.median(away[rows][usual])
            far = [(row, off) for row, off in zip(rows, apart, strict=True) if abs(off) > 2 * tolerance]
            odd |= {row: math.exp(off) for row, off in far}
    return odd


def _median(values: Floats, axis: int) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a member may have none of a band's sizes
        medians: Floats = np.nanmedian(values, axis=axis)
    return medians


def _noise(series: Series) -> float:
    errors = np.sort(np.nan_to_num(series.entries.column("uncertainty") / series.times))
    return float(errors[len(errors) // 2])


def _usual(values: Floats, among: int = 0, blur: float = 0) -> tuple[NDArray[np.bool_], float]:
    """Which values belong to the pack, and how far from its middle one may be.

    The pack grows from the fastest quarter that is close together, so it is found even if most are slow. `blur` is
    the error of each value.
    """
    ordered = np.sort(values[np.isfinite(values)])
    core = max(math.ceil(len(ordered) / 4), 2 if len(ordered) > 2 else 1)
    widths = ordered[core - 1 :] - ordered[: len(ordered) - core + 1]
    start = int(np.argmax(widths <= widths.min() + LEAST_APART))
    usual = (values >= ordered[start]) & (values <= ordered[start + core - 1])
    deviations = max(-NormalDist().inv_cdf(_FALSE_ALARM / 8 / max(len(ordered), among)), 3.5)
    while True:
        away = values - np.median(values[usual])
        squares = _USUAL_WEIGHT * (_USUAL_SPREAD**2 + blur**2) + (away[usual] ** 2).sum()
        tolerance = max(deviations * math.sqrt(squares / (_USUAL_WEIGHT + usual.sum() - 1)), LEAST_APART)
        grown = usual | (np.abs(away) <= tolerance)
        if grown.sum() == usual.sum():
            return usual, tolerance
        usual = grown
