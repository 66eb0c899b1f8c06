"""What perfmodel-display --profile shows."""

from perfmodels.common.units import format_size, format_time
from perfmodels.measurements.arch import CPU, UNKNOWN
from perfmodels.measurements.profile import Profile, Share
from perfmodels.views.results import Profiles
from perfmodels.views.text.counters import write_counters
from perfmodels.views.text.page import Page
from perfmodels.views.text.table import ABSENT, shortened

_GROUPS = ("regions", "CPU kernels", "GPU kernels", "kernels", "runtime")


def write(page: Page, result: Profiles) -> None:
    for profile in result.profiles:
        page.heading(f"Profile of {profile.title}", 1)
        for group in _GROUPS:
            _timers(page, profile, group)
        _workers(page, profile)
        if profile.counters:
            page.heading("Counters", 2)
            write_counters(page, profile.counters)
        _summary(page, profile)


def _time(seconds: float | None, imprecise: bool = False) -> str:
    if seconds is None:
        return ABSENT
    return f"~{format_time(seconds)}" if imprecise else format_time(seconds)


def _percent(share: float | None) -> str:
    return ABSENT if share is None else f"{100 * share:,.2f}%"


def _timers(page: Page, profile: Profile, group: str) -> None:
    timers = [timer for timer in profile.timers if timer.group == group]
    if not timers:
        return

    def cells(timer: Share) -> dict[str, str]:
        return {
            "name": shortened(timer.name, 100),
            "on": timer.arch,
            "total": _time(timer.total, timer.imprecise),
            "calls": ABSENT if timer.calls is None else format_size(timer.calls),
            "mean": _time(timer.mean, timer.imprecise),
            "of kernel time": _percent(timer.of_kernels),
            "of program time": _percent(timer.of_program),
        }

    rows = list(map(cells, timers))
    says_nothing = (ABSENT, CPU, UNKNOWN)
    headers = [name for name in rows[0] if name == "name" or any(row[name] not in says_nothing for row in rows)]
    page.heading(group[0].upper() + group[1:], 2)
    page.table(headers, [[row[name] for name in headers] for row in rows], left=(0, 1) if "on" in headers else (0,))


def _workers(page: Page, profile: Profile) -> None:
    if not profile.workers:
        return
    page.heading("Workers and devices", 2)
    summed = all(load.total is not None for load in profile.workers)
    rows = [
        [load.name, format_size(load.calls), _time((load.total if summed else load.longest) or None)]
        for load in profile.workers
    ]
    page.table(["name", "calls", "time" if summed else "longest timer"], rows, left=[0])


def _seconds(seconds: float) -> str:
    """As the profilers print it, where that keeps three digits."""
    return f"{seconds:,.5f}".rstrip("0").rstrip(".") + " s" if seconds >= 1e-3 else format_time(seconds)


def _summary(page: Page, profile: Profile) -> None:
    page.heading("Summary", 2)
    if profile.total is not None:
        page.line(f"Total time: {_seconds(profile.total)}")
    if profile.in_kernels is not None:
        share = f" ({_percent(profile.kernel_share)})" if profile.kernel_share is not None else ""
        page.line(f"Time in kernels: {_seconds(profile.in_kernels)}{share}")
    if profile.outside_kernels is not None:
        page.line(f"Time outside kernels: {_seconds(profile.outside_kernels)}")
    page.line(f"Calls to kernels: {profile.calls:,}")
    if any(timer.imprecise or timer.total is None for timer in profile.timers):
        page.line("~ marks a time that the source gave with too few digits, and - one that it rounded to zero.")
    for note in profile.notes:
        page.line(note)
