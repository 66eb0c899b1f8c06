"""The keys of a run file and their types, for msgspec to check. docs/file-format.md says what each means."""

from typing import Any, TypedDict

from msgspec import Struct

Column = list[float | None]


class Version(Struct):
    """All that can be expected of a file in any version of the format."""

    format_version: int


class StoredDevice(Struct):
    """The facts of a device by which runs are matched. A file may hold others."""

    name: str | None = None
    uuid: str | None = None


class WarningDetails(TypedDict):
    kind: str
    advice: str
    python_advice: str
    figures: dict[str, Any]


class StoredEntries(Struct):
    time: list[float]
    mean: list[float]
    size: Column | None = None
    stddev: Column | None = None
    samples: Column | None = None
    uncertainty: Column | None = None
    repeats: Column | None = None
    rounding: Column | None = None
    launch: Column | None = None
    flops: Column | None = None
    data_bytes: Column | None = None
    moved_bytes: Column | None = None
    bytes_in: Column | None = None
    bytes_out: Column | None = None
    params: dict[str, Column] = {}
    extra: dict[str, list[Any]] = {}
    raw: list[str | None] | None = None
    conditions: list[str | None] | None = None


class StoredSeries(Struct):
    arch: str
    metric: str
    size_unit: str | None
    finished: bool
    entries: StoredEntries
    variant: dict[str, str] = {}
    device: dict[str, Any] = {}
    planned: list[dict[str, Any]] = []
    warnings: list[str] = []
    warning_details: list[WarningDetails] = []
    extra: dict[str, Any] = {}


class StoredRun(Struct):
    symbol: str
    host: str
    id: str
    revision: str
    sequence: int
    date: str
    source: str
    series: list[StoredSeries]
    label: str | None = None
    commit: str | None = None
    versions: dict[str, str] = {}
    machine: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    counters: dict[str, dict[str, Any]] = {}
    extra: dict[str, Any] = {}
