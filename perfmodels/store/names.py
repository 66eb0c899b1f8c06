"""What a run file's path says, so that the right files are found without opening the others."""

import hashlib
import json
import os
import re
from datetime import UTC, datetime
from typing import NamedTuple

from perfmodels.model.history import Run

_NAME = re.compile(r"(\d+)-(\d{8}T\d{12})-([a-z0-9]+)-([0-9a-f]+)-([0-9a-f]+)-([a-z0-9]+)\.json", re.ASCII)


class RunName(NamedTuple):
    """A run file's name, taken apart. Names sort from the oldest run to the newest."""

    sequence: int
    stamp: str
    revision: str
    contents: str
    """A digest of the keys of the run's series."""
    label: str
    """A digest of the run's label."""
    id: str
    text: str

    def is_of(self, wanted: str) -> bool:
        """Whether that is its revision, its run or its label."""
        return wanted in (self.revision, self.id) or self.label == digest(wanted)


def _letters(content: bytes) -> str:
    # Letters only, so that no spreadsheet or shell takes it for a number; no vowels, so that it spells nothing.
    return "".join("bcdfghjkmnpqrstvwxz"[byte % 19] for byte in content)


def new_id() -> str:
    return _letters(os.urandom(8))


def id_from(value: object, length: int = 8) -> str:
    """The same for everyone who has that value, so that writers agree on it without meeting."""
    return _letters(bytes.fromhex(digest(value, 2 * length)))


def digest(value: object, length: int = 8) -> str:
    return hashlib.sha256(json.dumps(value).encode("ascii")).hexdigest()[:length]


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40] or "_"


def folder_name(name: str) -> str:
    """A folder name that is safe on every file system, and distinct for distinct names."""
    return f"{slug(name)}-{digest(name, 12)}"


def contents_of(run: Run) -> str:
    return digest(sorted(json.dumps(series.key) for series in run.series))


def name_for(run: Run) -> str:
    info = run.info
    stamp = datetime.fromisoformat(info.date).astimezone(UTC).strftime("%Y%m%dT%H%M%S%f")
    return f"{info.sequence:06}-{stamp}-{info.revision}-{contents_of(run)}-{digest(info.label)}-{info.id}.json"


def parse_name(text: str) -> RunName | None:
    match = _NAME.fullmatch(text)
    return RunName(int(match[1]), match[2], match[3], match[4], match[5], match[6], text) if match else None
