"""The calibration of a cluster as JSON and CSV."""

import dataclasses
from typing import Any

from perfmodels.views.data.encoding import Asides, csv_text, json_text
from perfmodels.views.results import ClusterSummary


def as_json(summary: ClusterSummary) -> str:
    outcome: Any = summary.outcome  # a dataclass, which its protocol does not say
    outliers = [
        {"symbol": fleet.symbol, **dataclasses.asdict(member)} for fleet in summary.fleets for member in fleet.apart
    ]
    return json_text({**dataclasses.asdict(outcome), "apart": outliers})


def as_csv(summary: ClusterSummary) -> str:
    rows = [[node.host, node.state, node.series] for node in summary.outcome.nodes]
    return csv_text(["host", "state", "series"], rows)


def asides(_summary: ClusterSummary) -> Asides:
    return Asides()
