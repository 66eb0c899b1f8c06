"""Which series of a baseline goes with which of today's, and what differs between them besides the code."""

from collections.abc import Callable, Sequence

from perfmodels.common.text import counted
from perfmodels.model import architectures
from perfmodels.model.history import Series

_MACHINE = ("processor", "cores", "system")


def _kind(series: Series) -> object:
    # StarPU numbers a model's implementations only once it has a second.
    return sorted({"implementation": "impl0", **series.variant}.items()), series.metric


def _fact(series: Series, name: str) -> object:
    return series.device.get(name)


def _same_card(old: Series, new: Series) -> bool:
    return _fact(old, "uuid") is not None and _fact(old, "uuid") == _fact(new, "uuid")


def _same_model(old: Series, new: Series) -> bool:
    alike = architectures.family(old.arch) == architectures.family(new.arch) and architectures.is_device(new.arch)
    return alike and _fact(old, "name") is not None and _fact(old, "name") == _fact(new, "name")


def _same_place(old: Series, new: Series) -> bool:
    """An index is no identity, so it counts only where the devices are not known to differ."""
    names = {_fact(old, "name"), _fact(new, "name")} - {None}
    return old.arch == new.arch and (len(names) < 2 or not architectures.is_device(new.arch))


def _both_cpus(old: Series, new: Series) -> bool:
    return all(series.arch.startswith("cpu") and "+" not in series.arch for series in (old, new))


def match(
    old: Sequence[Series], new: Sequence[Series]
) -> tuple[list[tuple[Series, Series]], list[Series], list[Series]]:
    """The pairs, in the order of `new`; then what is left of the old, and of the new."""
    olds, news = dict(enumerate(old)), dict(enumerate(new))
    pairs: dict[int, tuple[Series, Series]] = {}
    rules: list[Callable[[Series, Series], bool]] = [
        _same_card,
        lambda a, b: _same_model(a, b) and a.arch == b.arch,
        _same_model,
        _same_place,
        _both_cpus,
    ]
    for same_unit in (True, False):
        for rule in rules:
            fitting = [
                (i, j)
                for j, b in news.items()
                for i, a in olds.items()
                if _kind(a) == _kind(b) and rule(a, b) and (a.size_unit == b.size_unit or not same_unit)
            ]
            for i, j in fitting:
                # Another thread count stands in for a missing one only if there is no choice to make.
                rivals = rule is _both_cpus and sum(i == a or j == b for a, b in fitting) > 1
                if i in olds and j in news and not rivals:
                    pairs[j] = olds.pop(i), news.pop(j)
    return [pairs[j] for j in sorted(pairs)], list(olds.values()), list(news.values())


def differences(old: Series, new: Series, hosts: tuple[str, str]) -> list[str]:
    """What else than the code may explain a change."""
    then, now = (series.runs[-1] if series.runs else None for series in (old, new))
    machine = [f"host {hosts[0]} then, {hosts[1]} now"] if hosts[0] != hosts[1] else []
    facts = [("device", _fact(old, "name"), _fact(new, "name"))]
    if then and now:
        facts += [(name, then.machine.get(name), now.machine.get(name)) for name in _MACHINE]
    changed = {(a, b): name for name, a, b in facts if a is not None and b is not None and a != b}
    machine += [f"{name} {a} then, {b} now" for (a, b), name in changed.items()]
    found = [f"The machine differs: {'; '.join(machine)}."] if machine else []
    threads = [_fact(series, "threads") or architectures.threads(series.arch) for series in (old, new)]
    if all(isinstance(count, int) for count in threads) and threads[0] != threads[1]:
        found.append(f"The thread count differs: {threads[0]} then, {counted(int(str(threads[1])), 'thread')} now.")
    elif old.arch != new.arch:
        found.append(f"It is compared with the baseline's {old.arch}{', the same card' * _same_card(old, new)}.")
    if _fact(old, "uuid") and _fact(new, "uuid") and not _same_card(old, new):
        found.append("The GPU is another card of the same model.")
    if then and now:
        versions = [
            f"{name} {then.versions[name]} then, {version} now"
            for name, version in now.versions.items()
            if then.versions.get(name, version) != version
        ]
        if versions:
            found.append(f"Library versions differ: {'; '.join(versions)}.")
        if then.source != now.source:
            found.append(f"The timings were taken in different ways: by {then.source} then, by {now.source} now.")
    return found
