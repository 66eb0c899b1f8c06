"""A symbol across machines, for people."""

from perfmodels.common.text import counted, listed
from perfmodels.common.units import format_percent
from perfmodels.comparison.hosts.fleet import Fleet, Group, Member
from perfmodels.measurements.metrics import metric_named
from perfmodels.views.results import Fleets
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import point_terms, times
from perfmodels.views.text.table import ABSENT

MOST_ROWS = 20


def write(page: Page, result: Fleets) -> None:
    for fleet in result.fleets:
        page.heading(title(fleet), 1)
        for group in fleet.groups:
            _group(page, group)
        for note in fleet.notes:
            page.line(note)
        for sentence in conclusions(fleet):
            page.paragraph(sentence, close=True)


def title(fleet: Fleet) -> str:
    hosts = counted(len(fleet.hosts), "host") if len(fleet.hosts) > 1 else f"host {fleet.hosts[0]}"
    return f"{fleet.symbol} on {hosts}"


def group_title(group: Group) -> str:
    if group.device:
        return f"{group.name}: {len(group.members):,} × {group.device}"
    return f"{group.name}: {len(group.members):,} devices"


def name_of(member: Member, group: Group) -> str:
    siblings = len({other.arch for other in group.members}) > 1
    return f"{member.arch} on {member.host}" if siblings else member.host


def _group(page: Page, group: Group) -> None:
    page.heading(group_title(group), 2)
    amount, column = metric_named(group.metric).format, _best_known_point(group)
    params = dict(zip(group.axes, group.points[column], strict=True))
    size = params.pop("size", None)
    where = ", ".join(point_terms(size, params, group.size_unit))
    apart = [member for member in group.members if member.apart]
    shown = group.members if len(group.members) <= MOST_ROWS else apart[:MOST_ROWS]

    rows = []
    for member in shown:
        time = member.times[column]
        rows.append(
            [member.host, member.arch, amount(time) if time else ABSENT, times(member.ratio), _remark(member, group)]
        )
    if rows:
        headers = ["host", "architecture", f"at {where}" if where else group.metric, "of typical, over the sizes", ""]
        page.table(headers, rows, left=(0, 1, 4))
    if len(apart) > len(shown):
        page.line(f"{len(apart) - len(shown):,} more stand apart; --format csv lists them all.")

    typical = amount(group.typical[column])
    if where:
        typical += f" at {where}"
    others = [member for member in group.members if not member.apart]
    if len(others) > 1:
        typical += f"; {len(others):,} lie from {times(others[-1].ratio)} to {times(others[0].ratio)}"
    page.line(f"Typical: {typical}.")
    page.line(f"To stand apart takes a difference of {format_percent(group.tolerance)} over all sizes, or 3× at one.")


def _best_known_point(group: Group) -> int:
    """The index of the largest point among those at which the most members have a time."""
    known = [sum(member.times[index] is not None for member in group.members) for index in range(len(group.points))]
    return max(index for index, count in enumerate(known) if count == max(known))


def _distance(member: Member) -> str:
    ratio = member.among_siblings or member.ratio_there or member.ratio
    distance = f"{times(ratio)} slower" if ratio > 1 else f"{times(1 / ratio)} faster"
    if member.among_siblings:
        return f"{distance} than its siblings"
    if member.where is None:
        return distance
    is_band = " " not in member.where  # a point reads "size 4,096"
    return f"{distance} at the {member.where} sizes" if is_band else f"{distance} at {member.where}"


def _remark(member: Member, group: Group) -> str:
    remarks = []
    if member.apart:
        remarks.append(f"stands apart: {_distance(member)}")
    elif max(member.ratio, 1 / member.ratio) > 1 + group.tolerance:
        remarks.append("too noisy to tell")
    if member.device and member.device != group.device:
        remarks.append(member.device)
    return "; ".join(remarks)


def conclusions(fleet: Fleet) -> list[str]:
    sentences = []
    for group in fleet.groups:
        if apart := [member for member in group.members if member.apart]:
            names = listed((f"{name_of(member, group)} ({_distance(member)})" for member in apart), 8)
            verb = "stands" if len(apart) == 1 else "stand"
            sentences.append(f"Of {len(group.members):,} {group.name}, {len(apart):,} {verb} apart: {names}.")
            if len(group.members) == 2:
                sentences.append("With only two, the faster one is taken for typical.")
            elif 2 * len(apart) > len(group.members):
                sentences.append("That is most of them: the fastest that agree with each other are taken for typical.")
    return sentences or ["None stands apart."]
