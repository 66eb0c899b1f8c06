"""A comparison with a baseline as JSON and CSV."""

import dataclasses
from collections.abc import Iterator

from perfmodels.common.notes import as_note
from perfmodels.comparison.regression.change import Change, Estimate
from perfmodels.comparison.regression.gate import Changes
from perfmodels.views.data.encoding import Asides, csv_text, json_text
from perfmodels.views.text.changes import conclusions, left_out

_FIGURES = ("old", "new", "change", "low", "high", "modelled")


def as_json(result: Changes) -> str:
    return json_text({**dataclasses.asdict(result), "conclusions": conclusions(result)})


def as_csv(result: Changes) -> str:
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


def asides(result: Changes) -> Asides:
    of_series = [
        as_note(note).about(f"{change.symbol} on {change.name}") for change in result.changes for note in change.notes
    ]
    general = [as_note(note) for note in [*left_out(result), *result.notes]]
    return Asides([*of_series, *general], " ".join(conclusions(result)))
