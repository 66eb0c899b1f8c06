"""Rivals side by side, and the best value of a parameter, as JSON and CSV."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from perfmodels.common.notes import as_note
from perfmodels.comparison.ranking.rank import Ranking, Timing
from perfmodels.views.data.encoding import Asides, Encoder, csv_text, json_text
from perfmodels.views.text.ranking_conclusions import conclusions

if TYPE_CHECKING:
    from perfmodels.comparison.ranking.best import Best


def _ranking_json(ranking: Ranking) -> str:
    # The candidates hold whole series and their models, which asdict would copy.
    document = dataclasses.asdict(dataclasses.replace(ranking, candidates=()))
    del document["candidates"]
    return json_text({**document, "conclusions": conclusions(ranking)})


def _ranking_csv(ranking: Ranking) -> str:
    """Return one row for each rival at each point."""
    params = list(ranking.rows[0].params)
    fields = [field.name for field in dataclasses.fields(Timing)]
    rows = [
        [row.size, *row.params.values(), *vars(timing).values(), timing.name == row.fastest]
        for row in ranking.rows
        for timing in row.timings
    ]
    return csv_text(["size", *params, *fields, "fastest"], rows)


def _ranking_asides(ranking: Ranking) -> Asides:
    return Asides([as_note(note) for note in ranking.notes])


def _best_json(result: Best) -> str:
    return json_text(dataclasses.asdict(result))


def _best_csv(result: Best) -> str:
    """Return one row for each point. The tied values share a cell, with semicolons between."""
    params = list(dict.fromkeys(name for setting in result.best for name in setting.params))
    rows = []
    for one in result.best:
        point, tied = [one.size, *map(one.params.get, params)], ";".join(map(str, one.tied))
        rows.append([one.series, *point, one.value, one.time, one.gain, one.origin, tied])
    return csv_text(["series", "size", *params, "value", "time", "gain", "origin", "tied"], rows)


def _best_asides(result: Best) -> Asides:
    return Asides(result.notes)


RANKING = Encoder(_ranking_json, _ranking_csv, _ranking_asides)
BEST = Encoder(_best_json, _best_csv, _best_asides)
