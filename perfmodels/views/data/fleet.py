"""A comparison of hosts as JSON and CSV."""

import dataclasses

from perfmodels.common.notes import as_note
from perfmodels.views.data.encoding import Asides, csv_text, json_text
from perfmodels.views.results import Fleets
from perfmodels.views.text.fleet import conclusions

_MOST_INDENTED_HOSTS = 100  # JSON with more hosts than this is written on one line
_MEMBER_FIELDS = ("host", "arch", "device", "ratio", "apart", "where", "ratio_there")


def as_json(result: Fleets) -> str:
    documents = [{**dataclasses.asdict(fleet), "conclusions": conclusions(fleet)} for fleet in result.fleets]
    compact = len(result.fleets[0].hosts) > _MOST_INDENTED_HOSTS
    return json_text(documents if result.several else documents[0], compact)


def as_csv(result: Fleets) -> str:
    """Return one row for each device of each host."""
    rows = [
        [fleet.symbol, group.name, *(getattr(member, field) for field in _MEMBER_FIELDS)]
        for fleet in result.fleets
        for group in fleet.groups
        for member in group.members
    ]
    return csv_text(["symbol", "group", *_MEMBER_FIELDS], rows)


def asides(result: Fleets) -> Asides:
    return Asides([as_note(note) for fleet in result.fleets for note in fleet.notes])
