"""A comparison with a baseline, a bisection and trends, as JSON and CSV."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfmodels.common.notes import as_note
from perfmodels.views.data.encoding import Asides, Encoder, csv_text, json_text
from perfmodels.views.results import Bisected
from perfmodels.views.text.bisection import conclusion
from perfmodels.views.text.changes import conclusions, left_out

if TYPE_CHECKING:
    from perfmodels.comparison.regression.change import Change, Estimate
    from perfmodels.comparison.regression.gate import Changes
    from perfmodels.comparison.regression.trend import Trends

_FIGURES = ("old", "new", "change", "low", "high", "modelled")
_BISECTION_FIELDS = ("commit", "change", "low", "high", "outcome", "symbol", "total")
_TREND_FIELDS = ("revision", "commit", "label", "date", "ratio", "low", "high")


def _changes_json(result: Changes) -> str:
    return json_text({**dataclasses.asdict(result), "conclusions": conclusions(result)})


def _changes_csv(result: Changes) -> str:
    """Return, for each series, one row for its overall change, one for each band of sizes and one for each size."""
    params = list(dict.fromkeys(name for change in result.changes for name in change.sizes[0].params))
    rows = []
    for change in result.changes:
        for scope, estimate in _estimates(change):
            fields = vars(estimate)  # only the estimate at one size has all of them
            point = [fields.get("size"), *(fields.get("params", {}).get(name) for name in params)]
            figures = [fields.get(name) for name in _FIGURES]
            rows.append([change.symbol, change.arch, change.variant, scope, *point, *figures, change.verdict])
    return csv_text(["symbol", "arch", "variant", "scope", "size", *params, *_FIGURES, "verdict"], rows)


def _estimates(change: Change) -> Iterator[tuple[str, Estimate]]:
    """Yield each estimate after the name of its scope."""
    yield "overall", change.overall
    for band in change.bands:
        yield band.band, band
    for point in change.sizes:
        yield "size", point


def _changes_asides(result: Changes) -> Asides:
    of_series = [
        as_note(note).about(f"{change.symbol} on {change.name}") for change in result.changes for note in change.notes
    ]
    general = [as_note(note) for note in [*left_out(result), *result.notes]]
    return Asides([*of_series, *general], " ".join(conclusions(result)))


def _bisection_json(result: Bisected) -> str:
    document = {name: getattr(result, name) for name in (*_BISECTION_FIELDS, "candidates", "skipped")}
    tested = [{"commit": commit, "change": change} for commit, change in result.tested]
    return json_text(
        {**document, "tested": tested, "functions": list(map(vars, result.functions)), "conclusion": conclusion(result)}
    )


def _bisection_csv(result: Bisected) -> str:
    return csv_text(_BISECTION_FIELDS, [[getattr(result, name) for name in _BISECTION_FIELDS]])


def _bisection_asides(result: Bisected) -> Asides:
    return Asides(conclusion=conclusion(result))


def _trends_json(result: Trends) -> str:
    return json_text([dataclasses.asdict(trend) for trend in result.trends])


def _trends_csv(result: Trends) -> str:
    """Return one row for each revision. `change` is filled where a new level begins."""
    rows = []
    for trend in result.trends:
        changes = {change.revision: change.change for change in trend.changes}
        for point in trend.points:
            fields = [getattr(point, name) for name in _TREND_FIELDS]
            rows.append([trend.symbol, trend.host, trend.name, *fields, changes.get(point.revision)])
    return csv_text(["symbol", "host", "name", *_TREND_FIELDS, "change"], rows)


CHANGES = Encoder(_changes_json, _changes_csv, _changes_asides)
BISECTION = Encoder(_bisection_json, _bisection_csv, _bisection_asides)
TRENDS = Encoder(_trends_json, _trends_csv)
