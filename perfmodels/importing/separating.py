"""Keeping timings apart, as variants, that would otherwise be pooled although they are no repetitions."""

import os
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import counted, listed
from perfmodels.importing.earlier import Earlier
from perfmodels.importing.placed import Placed, grouped
from perfmodels.store.pooling import FAR_APART


def by_parameters_and_device(group: Sequence[Placed]) -> None:
    """Timings of one symbol with other parameters, or from another model of device, cannot be one series."""
    if not any(one.params or one.timing.device for one in group):
        return
    for members in grouped(group, lambda one: one.key).values():
        if len({frozenset(one.params) for one in members}) > 1:
            for one in members:
                one.variant["parameters"] = f"by {' '.join(sorted(one.params)) or 'size'}"
        if len({one.timing.device.get("name") for one in members}) > 1:
            for one in members:
                one.variant["device"] = _device(one)


def by_circumstances(group: Sequence[Placed], note: Warn) -> None:
    """Reports of one symbol from several commits or machines are variants."""
    for name in dict.fromkeys(name for one in group for name in one.source.report.circumstances):
        if len({one.source.report.circumstances.get(name) for one in group}) > 1:
            for one in group:
                one.variant[name] = one.source.report.circumstances.get(name) or f"unknown {name}"
            advice = "To compare them as revisions, import each with its own --label."
            note(Note("circumstances-apart", f"Results of another {name} are kept apart as variants.", advice))


def from_earlier_devices(placed: Sequence[Placed], earlier_of: Callable[[Placed], Earlier], note: Warn) -> None:
    """Another model of card may have had the same number when the store's earlier imports were made."""
    named = [one for one in placed if one.timing.device.get("name") and "device" not in one.variant]
    for (_, key, device), members in grouped(named, lambda one: (one.symbol, one.key, _device(one))).items():
        if earlier_of(members[0]).needs_device_in_key(key, device):
            for one in members:
                one.variant["device"] = device
            note(Note("devices-apart", f"The store has another device as {key.arch}, so {device} is a variant."))


def _device(one: Placed) -> str:
    return str(one.timing.device.get("name") or "unnamed device")


def by_report(placed: Sequence[Placed], note: Warn) -> None:
    """Several reports in one file may be of other sizes or machines as well as repetitions."""
    numbered = [one for one in placed if one.source.number]
    overlapping: set[tuple[str, int | None]] = set()
    for alike in grouped(numbered, lambda one: (one.source.file, one.symbol, one.key, one.point)).values():
        reports = {(one.source.file, one.source.number) for one in alike}
        if len(reports) > 1:
            overlapping |= reports
    for one in numbered:
        if (one.source.file, one.source.number) in overlapping:
            one.variant["report"] = f"report {one.source.number}"
    if files := Counter(file for file, _ in overlapping):
        count = counted(max(files.values()), "report")
        finding = f"{listed(sorted(files), 3)}: {count} time the same things, and are kept apart as variants."
        advice = "Give each its size with --size N,N,..., or pool them with --repeats."
        note(Note("reports-apart", finding, advice, python_advice="Pass size=[N, N, ...], or repeats=True."))


def by_file(placed: Sequence[Placed], note: Warn) -> None:
    """Files whose times at the same points are far apart are no repetitions, and their mean would be true of none."""
    without_given_size = [one for one in placed if one.timing.is_usable and one.source.given.size is None]
    for members in grouped(without_given_size, lambda one: (one.symbol, one.key)).values():
        if _are_far_apart(members):
            paths = {file: Path(file).absolute() for file in {one.source.file for one in members}}
            common_folder = os.path.commonpath(list(paths.values()))
            for one in members:
                one.variant["file"] = str(paths[one.source.file].relative_to(common_folder))
            finding = f"Files that differ by over {FAR_APART:g}× are kept apart as variants; --repeats pools them."
            note(Note("files-apart", finding))


def _are_far_apart(members: Sequence[Placed]) -> bool:
    ratios = []
    for at_one_point in grouped(members, lambda one: one.point).values():
        if len({one.source.file for one in at_one_point}) > 1:
            means = [one.timing.mean for one in at_one_point]
            ratios.append(max(means) / min(means))
    return bool(ratios) and statistics.median(ratios) > FAR_APART
