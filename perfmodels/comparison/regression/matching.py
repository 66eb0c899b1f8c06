"""Which series of a baseline goes with which of the new ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from perfmodels.measurements.arch import CPU, Arch
from perfmodels.measurements.series import Series

_Rule = Callable[[Series, Series], bool]


class Matched(NamedTuple):
    pairs: list[tuple[Series, Series]]
    """Each is the old and the new series. They are in the order of the new ones."""
    only_old: list[Series]
    only_new: list[Series]


def same_card(old: Series, new: Series) -> bool:
    """Whether both were measured on the very same GPU, whatever its number was."""
    uuid = old.device.get("uuid")
    return uuid is not None and uuid == new.device.get("uuid")


def _same_model(old: Series, new: Series) -> bool:
    """Whether both were measured on accelerators of one model."""
    old_arch, new_arch = Arch(old.arch), Arch(new.arch)
    if not new_arch.is_accelerator or old_arch.family != new_arch.family:
        return False
    model = old.device.get("name")
    return model is not None and model == new.device.get("name")


def _same_model_and_number(old: Series, new: Series) -> bool:
    return old.arch == new.arch and _same_model(old, new)


def _same_arch(old: Series, new: Series) -> bool:
    """An accelerator's number is no identity, so it counts only where the models are not known to differ."""
    if old.arch != new.arch:
        return False
    models = {old.device.get("name"), new.device.get("name")} - {None}
    return len(models) < 2 or not Arch(new.arch).is_accelerator


def _both_cpus(old: Series, new: Series) -> bool:
    """This is wider than `Arch.is_cpu`, since an import may have a name of its own, such as `cpu-avx2`."""
    return all(len(Arch(series.arch).parts) == 1 and series.arch.startswith(CPU) for series in (old, new))


# The surest first.
_RULES: list[_Rule] = [same_card, _same_model_and_number, _same_model, _same_arch, _both_cpus]


def match(old: Sequence[Series], new: Sequence[Series]) -> Matched:
    """Pair the series that do the same work, each with the one on the most alike device."""
    free_old, free_new = dict(enumerate(old)), dict(enumerate(new))
    pairs = {}
    # Series that count size in different units are paired last, so that the caller can refuse them.
    for same_unit in (True, False):
        for rule in _RULES:
            candidates = _candidates(free_old, free_new, rule, same_unit)
            if rule is _both_cpus:
                # Another thread count stands in for a missing one only if there is no choice to make.
                candidates = _unambiguous(candidates)
            for i, j in candidates:
                if i in free_old and j in free_new:
                    pairs[j] = free_old.pop(i), free_new.pop(j)
    return Matched([pairs[j] for j in sorted(pairs)], list(free_old.values()), list(free_new.values()))


def _candidates(
    olds: dict[int, Series], news: dict[int, Series], rule: _Rule, same_unit: bool
) -> list[tuple[int, int]]:
    """The numbers of the old and the new series that the rule lets go together."""
    found = []
    for j, new in news.items():
        for i, old in olds.items():
            if same_unit and old.size_unit != new.size_unit:
                continue
            if _work(old) == _work(new) and rule(old, new):
                found.append((i, j))
    return found


def _unambiguous(candidates: list[tuple[int, int]]) -> list[tuple[int, int]]:
    olds = [i for i, _ in candidates]
    news = [j for _, j in candidates]
    return [(i, j) for i, j in candidates if olds.count(i) == 1 and news.count(j) == 1]


def _work(series: Series) -> tuple[dict[str, str], str]:
    # StarPU numbers a model's implementations only once it has a second.
    return {"implementation": "impl0", **series.variant}, series.metric
