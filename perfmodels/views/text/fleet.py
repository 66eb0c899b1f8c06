"""A symbol across machines, in each format."""

from perfmodels.common.text import counted, listed
from perfmodels.common.units import format_percent
from perfmodels.comparison.hosts.fleet import Fleet, Group, Member
from perfmodels.views.results import Fleets
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import amount_format, point_cells, times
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
    return (
        f"{group.name}: {len(group.members):,} × {group.device}"
        if group.device
        else f"{group.name}: {len(group.members):,} devices"
    )


def name_of(member: Member, group: Group) -> str:
    siblings = len({other.arch for other in group.members}) > 1
    return f"{member.arch} on {member.host}" if siblings else member.host


def _group(page: Page, group: Group) -> None:
    page.heading(group_title(group), 2)
    amount, members = amount_format(group.metric), group.members
    column = max(range(len(group.points)), key=lambda i: (sum(m.times[i] is not None for m in members), i))
    point = dict(zip(group.axes, group.points[column], strict=True))
    where = ", ".join(f"{k} = {v}" for k, v in point_cells(point.pop("size", None), point, group.size_unit).items())
    usual = [member for member in members if not member.apart]
    shown = list(members) if len(members) <= MOST_ROWS else [m for m in members if m.apart][:MOST_ROWS]
    rows = [
        [
            m.host,
            m.arch,
            amount(time) if (time := m.times[column]) else ABSENT,
            times(m.ratio),
            _remark(m, group),
        ]
        for m in shown
    ]
    if rows:
        page.table(
            ["host", "architecture", f"at {where}" if where else group.metric, "of typical, over the sizes", ""],
            rows,
            (0, 1, 4),
        )
    if (hidden := len(members) - len(usual) - len(shown)) > 0:
        page.line(f"{hidden:,} more stand apart; --format csv lists them all.")
    spread = f"; {len(usual):,} lie from {times(usual[-1].ratio)} to {times(usual[0].ratio)}" if len(usual) > 1 else ""
    page.line(f"Typical: {amount(group.typical[column])}{f' at {where}' * bool(where)}{spread}.")
    page.line(f"To stand apart takes a difference of {format_percent(group.tolerance)} over all sizes, or 3× at one.")


def _distance(member: Member) -> str:
    ratio = member.among_siblings or member.ratio_there or member.ratio
    way = f"{times(ratio)} slower" if ratio > 1 else f"{times(1 / ratio)} faster"
    if member.where is None:
        return way + " than its siblings" * bool(member.among_siblings)
    return f"{way} at {member.where if ' ' in member.where else f'the {member.where} sizes'}"


def _remark(member: Member, group: Group) -> str:
    words = [f"stands apart: {_distance(member)}"] * member.apart
    if not member.apart and max(member.ratio, 1 / member.ratio) > 1 + group.tolerance:
        words = ["too noisy to tell"]
    return "; ".join([*words, *([member.device] if member.device and member.device != group.device else [])])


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
