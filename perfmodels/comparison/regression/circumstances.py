"""What differs between a series and its baseline besides the code."""

from perfmodels.common.notes import Note
from perfmodels.common.text import counted
from perfmodels.comparison.regression.matching import same_card
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.series import RunInfo, Series

_MACHINE_FACTS = ("processor", "cores", "system")


def other_causes(old: Series, new: Series, old_host: str, new_host: str) -> list[Note]:
    """A note for each thing other than the code that may explain a change."""
    notes = [_machine(old, new, old_host, new_host), _threads(old, new) or _arch(old, new), _card(old, new)]
    if old.runs and new.runs:
        notes += [_versions(old.runs[-1], new.runs[-1]), _source(old.runs[-1], new.runs[-1])]
    return [note for note in notes if note]


def _machine(old: Series, new: Series, old_host: str, new_host: str) -> Note | None:
    facts = {"device": (old.device.get("name"), new.device.get("name"))}
    if old.runs and new.runs:
        for name in _MACHINE_FACTS:
            facts[name] = old.runs[-1].machine.get(name), new.runs[-1].machine.get(name)
    # A CPU is both the device and the processor, so equal pairs of values are named once.
    name_of_change = {}
    for name, (then, now) in facts.items():
        if then is not None and now is not None and then != now:
            name_of_change[then, now] = name
    changed = {"host": (old_host, new_host)} if old_host != new_host else {}
    changed |= {name: values for values, name in name_of_change.items()}
    if not changed:
        return None
    return Note("machine-differs", f"The machine differs: {_then_and_now(changed)}.", changed=changed)


def _threads(old: Series, new: Series) -> Note | None:
    then, now = (series.device.get("threads") or Arch(series.arch).threads for series in (old, new))
    if not (isinstance(then, int) and isinstance(now, int)) or then == now:
        return None
    finding = f"The thread count differs: {then} then, {counted(now, 'thread')} now."
    return Note("threads-differ", finding, old=then, new=now)


def _arch(old: Series, new: Series) -> Note | None:
    if old.arch == new.arch:
        return None
    card = ", the same card" if same_card(old, new) else ""
    return Note("arch-differs", f"It is compared with the baseline's {old.arch}{card}.", old=old.arch, new=new.arch)


def _card(old: Series, new: Series) -> Note | None:
    if old.device.get("uuid") and new.device.get("uuid") and not same_card(old, new):
        return Note("card-differs", "The GPU is another card of the same model.")
    return None


def _versions(old: RunInfo, new: RunInfo) -> Note | None:
    changed = {
        library: (old.versions[library], version)
        for library, version in new.versions.items()
        if library in old.versions and old.versions[library] != version
    }
    if not changed:
        return None
    return Note("versions-differ", f"Library versions differ: {_then_and_now(changed)}.", changed=changed)


def _source(old: RunInfo, new: RunInfo) -> Note | None:
    if old.source == new.source:
        return None
    finding = f"The timings were taken in different ways: by {old.source} then, by {new.source} now."
    return Note("source-differs", finding, old=old.source, new=new.source)


def _then_and_now(changed: dict[str, tuple[str, str]]) -> str:
    return "; ".join(f"{name} {then} then, {now} now" for name, (then, now) in changed.items())
