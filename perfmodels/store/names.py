"""What a run file's path says, so that the right files are found without opening the others."""

import functools
import hashlib
import json
import os
import re
from datetime import UTC, datetime
from typing import NamedTuple

from perfmodels.measurements.history import Run

_NAME = re.compile(r"(\d+)-(\d{8}T\d{12})-([a-z0-9]+)-([0-9a-f]+)-([0-9a-f]+)-([a-z0-9]+)\.json", re.ASCII)
# Letters only, so that no spreadsheet or shell takes an id for a number; no vowels, so that it spells nothing.
_ID_LETTERS = "bcdfghjkmnpqrstvwxz"


class RunName(NamedTuple):
    """A run file's name, taken apart. Names sort from the oldest run to the newest."""

    sequence: int
    stamp: str
    """When the run began, in UTC, as digits that sort."""
    revision: str
    contents: str
    """A digest of the keys of the run's series."""
    label: str
    """A digest of the run's label."""
    id: str
    text: str
    """The whole name."""

    def is_of(self, wanted: str) -> bool:
        """Whether that is its revision, its run or its label."""
        return wanted in (self.revision, self.id) or self.label == digest(wanted)


def _letters(content: bytes) -> str:
    return "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in content)


def new_id() -> str:
    """A random id for a run or a revision."""
    return _letters(os.urandom(8))


def id_from(value: object, length: int = 8) -> str:
    """An id that is the same for everyone who has that value, so that writers agree on it without meeting."""
    return _letters(bytes.fromhex(digest(value, 2 * length)))


def digest(value: object, length: int = 8) -> str:
    """The first hex digits of the SHA-256 of a value as JSON."""
    return hashlib.sha256(json.dumps(value).encode("ascii")).hexdigest()[:length]


def slug(name: str) -> str:
    """As much of a name as every file system takes, for people to recognise it by."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40] or "_"


def folder_name(name: str) -> str:
    """A folder name that is safe on every file system, and distinct for distinct names."""
    return f"{slug(name)}-{digest(name, 12)}"


def contents_of(run: Run) -> str:
    """A digest of which series a run has."""
    return digest(sorted(json.dumps(series.key) for series in run.series))


def name_for(run: Run) -> str:
    """The name of a run's file."""
    info = run.info
    stamp = datetime.fromisoformat(info.date).astimezone(UTC).strftime("%Y%m%dT%H%M%S%f")
    return f"{info.sequence:06}-{stamp}-{info.revision}-{contents_of(run)}-{digest(info.label)}-{info.id}.json"


@functools.lru_cache(1 << 16)  # a program that saves many runs lists their run folder for each
def parse_name(text: str) -> RunName | None:
    """The inverse of `name_for`; None for another file's name."""
    match = _NAME.fullmatch(text)
    return RunName(int(match[1]), match[2], match[3], match[4], match[5], match[6], text) if match else None
