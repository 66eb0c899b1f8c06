"""A side-by-side comparison as JSON and CSV."""

import dataclasses

from perfmodels.common.notes import as_note
from perfmodels.comparison.ranking.rank import Ranking, Timing
from perfmodels.views.data.encoding import Asides, csv_text, json_text
from perfmodels.views.text.ranking_conclusions import conclusions


def as_json(ranking: Ranking) -> str:
    # The contenders hold whole series and their models, which asdict would copy.
    document = dataclasses.asdict(dataclasses.replace(ranking, contenders=()))
    del document["contenders"]
    return json_text({**document, "conclusions": conclusions(ranking)})


def as_csv(ranking: Ranking) -> str:
    """Return one row for each rival at each point."""
    params = list(ranking.rows[0].params)
    fields = [field.name for field in dataclasses.fields(Timing)]
    rows = [
        [row.size, *row.params.values(), *vars(timing).values(), timing.name == row.fastest]
        for row in ranking.rows
        for timing in row.timings
    ]
    return csv_text(["size", *params, *fields, "fastest"], rows)


def asides(ranking: Ranking) -> Asides:
    return Asides([as_note(note) for note in ranking.notes])
