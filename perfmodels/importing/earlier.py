"""What a store already has of earlier imports."""

import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perfmodels.importing.runs import SAME_REPORT
from perfmodels.importing.sources import Source, digest_of
from perfmodels.measurements.history import Run
from perfmodels.measurements.origin import imported_file
from perfmodels.measurements.series import Series, SeriesKey
from perfmodels.store.folder import RunFolder
from perfmodels.store.names import RunName
from perfmodels.store.revisions import series_at

_FEWEST = 3  # entries; fewer may be equal by chance
_REMEMBERED = 1024  # run folders


class ImportedRun(NamedTuple):
    """What a later import needs to know of a run."""

    origin: tuple[str, str]
    """The file's name, and how it was read."""
    folder: object
    """A digest of the file's folder. Runs stored by 0.1 have none."""
    names: object
    """A digest of --as and --match, where either was given."""
    digest: object
    characters: int
    timings: bytes
    """Equal for runs whose timings agree."""
    devices: dict[SeriesKey, object]
    """The name of each series' device, where it has one."""

    @classmethod
    def of(cls, run: Run) -> "ImportedRun":
        facts = run.info.extra
        return cls(
            origin=(imported_file(run.info), run.info.id[SAME_REPORT:]),
            folder=facts.get("folder"),
            names=facts.get("names"),
            digest=facts.get("digest"),
            characters=length if isinstance(length := facts.get("characters"), int) else 0,
            timings=hashlib.sha256(b"".join(map(_points, run.series))).digest(),
            devices={series.key: series.device["name"] for series in run.series if "name" in series.device},
        )


@functools.lru_cache(_REMEMBERED)
def _summaries_in(run_folder: Path) -> dict[str, ImportedRun]:
    """By file name, as far as they have been read. An imported run's file never changes."""
    return {}


class Earlier:
    """The runs that a run folder has in the revision that an import joins."""

    def __init__(self, run_folder: RunFolder, revision: str) -> None:
        self.run_folder = run_folder
        self.names = [name for name in run_folder.names() if name.revision == revision]
        known = _summaries_in(run_folder.path)
        for name in self.names:
            if name.text not in known and (run := self.run(name)):
                known[name.text] = ImportedRun.of(run)
        self.summaries = [(name, known[name.text]) for name in self.names if name.text in known]
        """Of those that are not damaged."""

    def run(self, name: RunName) -> Run | None:
        return next(self.run_folder.readable([name]), None)

    def of_report(self, run: Run) -> list[RunName]:
        report = run.info.id[:SAME_REPORT]
        return [name for name in self.names if name.id.startswith(report)]

    def _of_file(self, new: ImportedRun) -> dict[RunName, ImportedRun]:
        return {name: old for name, old in self.summaries if old.origin == new.origin}

    def beginnings_of(self, source: Source, new: ImportedRun) -> list[RunName]:
        """The imports of this file from before more lines were added to it."""
        found = []
        for name, old in self._of_file(new).items():
            end = old.characters
            has_grown = 0 < end < source.characters and source.text[end].isspace()
            if has_grown and digest_of(source.text, end) == old.digest:
                found.append(name)
        return found

    def before_correction(self, new: ImportedRun, same_names: bool = False) -> list[RunName]:
        """The imports of other contents from this very path. With `same_names`, under the same --as and --match."""
        return [
            name
            for name, old in self._of_file(new).items()
            if new.folder and old.folder == new.folder and old.digest != new.digest
            if old.names == new.names or not same_names
        ]

    def has(self, run: Run, new: ImportedRun, exported: bool) -> bool:
        """Whether it is the same timings in other words: saved anew by a spreadsheet, or exported from this store."""
        if exported:
            current = {_points(series) for series in series_at(self.run_folder, strict=False)}
            return all(_points(series) in current for series in run.series)
        is_long = sum(len(series.entries) for series in run.series) >= _FEWEST
        return is_long and any(old.timings == new.timings for _, old in self.summaries)

    def needs_device_in_key(self, key: SeriesKey, device: object) -> bool:
        """Whether a series from that device must be named after it, to stay apart from another's or to join its own."""
        known = {pair for _, old in self.summaries for pair in old.devices.items()}
        if (key, device) in known:
            return False
        return any(other == key or "device" in dict(other.variant) for other, _ in known if other.arch == key.arch)


def _points(series: Series) -> bytes:
    """Equal for series whose timings agree to the digits that a spreadsheet keeps."""
    columns = (*series.axes.values(), *map(series.entries.column, ("time", "mean", "samples")))
    return repr(series.key).encode() + np.nan_to_num(np.concatenate(columns)).astype(np.float32).tobytes()
