"""A comparison of hosts, and the calibration of a cluster, as JSON and CSV."""

import dataclasses
from typing import Any

from perfmodels.common.notes import as_note
from perfmodels.views.data.encoding import Asides, Encoder, csv_text, json_text
from perfmodels.views.results import ClusterSummary, Fleets
from perfmodels.views.text.fleet import conclusions

_MOST_INDENTED_HOSTS = 100  # JSON with more hosts than this is written on one line
_MEMBER_FIELDS = ("host", "arch", "device", "ratio", "apart", "where", "ratio_there")


def _fleets_json(result: Fleets) -> str:
    documents = [{**dataclasses.asdict(fleet), "conclusions": conclusions(fleet)} for fleet in result.fleets]
    compact = len(result.fleets[0].hosts) > _MOST_INDENTED_HOSTS
    return json_text(documents if result.several else documents[0], compact)


def _fleets_csv(result: Fleets) -> str:
    """Return one row for each device of each host."""
    rows = [
        [fleet.symbol, group.name, *(getattr(member, field) for field in _MEMBER_FIELDS)]
        for fleet in result.fleets
        for group in fleet.groups
        for member in group.members
    ]
    return csv_text(["symbol", "group", *_MEMBER_FIELDS], rows)


def _fleets_asides(result: Fleets) -> Asides:
    return Asides([as_note(note) for fleet in result.fleets for note in fleet.notes])


def _cluster_json(summary: ClusterSummary) -> str:
    outcome: Any = summary.outcome  # a dataclass, which its protocol does not say
    outliers = [
        {"symbol": fleet.symbol, **dataclasses.asdict(member)} for fleet in summary.fleets for member in fleet.apart
    ]
    return json_text({**dataclasses.asdict(outcome), "apart": outliers})


def _cluster_csv(summary: ClusterSummary) -> str:
    rows = [[node.host, node.state, node.series] for node in summary.outcome.nodes]
    return csv_text(["host", "state", "series"], rows)


FLEETS = Encoder(_fleets_json, _fleets_csv, _fleets_asides)
CLUSTER = Encoder(_cluster_json, _cluster_csv)
