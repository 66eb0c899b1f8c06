"""Plain lists, a symbol's revisions and profiles of program runs, as JSON and CSV."""

from __future__ import annotations

import dataclasses
import itertools
from typing import TYPE_CHECKING, Any

from perfmodels.views.data.encoding import Encoder, csv_text, json_text
from perfmodels.views.results import Profiles, Records, Revisions

if TYPE_CHECKING:
    from perfmodels.measurements.profile import Profile

_REVISION_COLUMNS = (
    "revision",
    "date",
    "labels",
    "architectures",
    "runs",
    "samples",
    "state",
    "commit",
    "host",
    "time",
    "size",
    "change",
)
_TIMER_FIELDS = ("name", "group", "arch", "calls", "total", "mean", "of_kernels", "of_program", "imprecise")


def _records_json(records: Records) -> str:
    return json_text(records.rows)


def _records_csv(records: Records) -> str:
    rows = [[_cell(row[column]) for column in records.columns] for row in records.rows]
    return csv_text(records.columns, rows)


def _cell(value: Any) -> Any:
    return ", ".join(value) if isinstance(value, list) else value


def _revisions_json(revisions: Revisions) -> str:
    return _records_json(revision_records(revisions))


def _revisions_csv(revisions: Revisions) -> str:
    return _records_csv(revision_records(revisions))


def revision_records(revisions: Revisions) -> Records:
    """Return one record for each revision."""
    owner = {"symbol": revisions.symbol, "host": revisions.host}
    points = revisions.trend.points if revisions.trend else ()
    changes = {new.revision: new.ratio / old.ratio - 1 for old, new in itertools.pairwise(points)}
    rows = [{**owner, **dataclasses.asdict(one), "change": changes.get(one.revision)} for one in revisions.summaries]
    return Records(rows, _REVISION_COLUMNS)


def _profiles_json(result: Profiles) -> str:
    documents = [_profile_document(profile) for profile in result.profiles]
    return json_text(documents[0] if len(documents) == 1 else documents)


def _profile_document(profile: Profile) -> dict[str, Any]:
    timers = [{**vars(timer), "group": timer.group} for timer in profile.timers]
    return {**dataclasses.asdict(profile), "timers": timers}


def _profiles_csv(result: Profiles) -> str:
    """Return one row for each timer."""
    rows = [
        [profile.title, *(getattr(timer, field) for field in _TIMER_FIELDS)]
        for profile in result.profiles
        for timer in profile.timers
    ]
    return csv_text(["program", *_TIMER_FIELDS], rows)


RECORDS = Encoder(_records_json, _records_csv)
REVISIONS = Encoder(_revisions_json, _revisions_csv)
PROFILES = Encoder(_profiles_json, _profiles_csv)
