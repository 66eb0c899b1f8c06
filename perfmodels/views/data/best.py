"""The best value of a parameter, as JSON and CSV."""

import dataclasses

from perfmodels.comparison.ranking.best import Best
from perfmodels.views.data.encoding import Asides, csv_text, json_text


def as_json(result: Best) -> str:
    return json_text(dataclasses.asdict(result))


def as_csv(result: Best) -> str:
    """Return one row for each point. The tied values share a cell, with semicolons between."""
    params = list(dict.fromkeys(name for setting in result.best for name in setting.params))
    rows = []
    for one in result.best:
        point, tied = [one.size, *map(one.params.get, params)], ";".join(map(str, one.tied))
        rows.append([one.series, *point, one.value, one.time, one.gain, one.origin, tied])
    return csv_text(["series", "size", *params, "value", "time", "gain", "origin", "tied"], rows)


def asides(result: Best) -> Asides:
    return Asides(result.notes)
