"""A symbol's revisions as JSON and CSV."""

import dataclasses
import itertools

from perfmodels.views.data import records
from perfmodels.views.data.encoding import Asides
from perfmodels.views.results import Records, Revisions

COLUMNS = (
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


def as_json(revisions: Revisions) -> str:
    return records.as_json(as_records(revisions))


def as_csv(revisions: Revisions) -> str:
    return records.as_csv(as_records(revisions))


def asides(_revisions: Revisions) -> Asides:
    return Asides()


def as_records(revisions: Revisions) -> Records:
    """Return one record for each revision."""
    owner = {"symbol": revisions.symbol, "host": revisions.host}
    points = revisions.trend.points if revisions.trend else ()
    changes = {new.revision: new.ratio / old.ratio - 1 for old, new in itertools.pairwise(points)}
    rows = [{**owner, **dataclasses.asdict(one), "change": changes.get(one.revision)} for one in revisions.summaries]
    return Records(rows, COLUMNS)
