"""The best value of a parameter, for people."""

import itertools
from collections.abc import Sequence

from perfmodels.comparison.ranking.best import Best, Setting, Value
from perfmodels.measurements.metrics import metric_named
from perfmodels.views import winners
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import joined, point_cells, times
from perfmodels.views.winners import value_text

_MARKS = {"interpolated": "~", "extrapolated": "?"}


def title(result: Best) -> str:
    return f"The best {result.parameter} for {result.symbol} {result.origin}"


def by_series(result: Best) -> dict[str, list[Setting]]:
    return {name: list(group) for name, group in itertools.groupby(result.best, lambda setting: setting.series)}


def write(page: Page, result: Best) -> None:
    page.heading(title(result), 1)
    for name, settings in by_series(result).items():
        page.heading(name, 2)
        if sentence := _one_value_for_all(result, settings):
            page.paragraph(sentence)
        _table(page, result, settings)
        if found := winners.winner_map(settings, result.size_unit):
            winners.write(page, found)
    if any(setting.origin in _MARKS for setting in result.best):
        page.paragraph("A time with ~ is predicted between the measurements, and one with ? past them.")
    for note in result.notes:
        page.line(f"Warning: {note}")


def _table(page: Page, result: Best, settings: Sequence[Setting]) -> None:
    amount = metric_named(result.metric).format
    axes = list(point_cells(settings[0].size, settings[0].params, result.size_unit))
    rows = [
        [
            *point_cells(setting.size, setting.params, result.size_unit).values(),
            value_text(setting.value),
            _MARKS.get(setting.origin, "") + amount(setting.time),
            times(setting.gain),
            "; ".join(map(value_text, setting.tied)),
        ]
        for setting in settings
    ]
    headers = [*axes, result.parameter, result.metric, "gain over the worst", "too close to tell"]
    page.table(headers, rows, left=[len(headers) - 1])


def _one_value_for_all(result: Best, settings: Sequence[Setting]) -> str | None:
    """The value whose worst loss against the best is least."""
    if len(settings) == 1:
        values = joined([value_text(value) for value in (settings[0].value, *settings[0].tied)])
        return f"{result.parameter} = {values} " + (
            "are best; the data cannot tell them apart." if settings[0].tied else "is best."
        )
    losses: dict[Value, list[float]] = {}
    for setting in settings:
        for value, time in setting.times:
            losses.setdefault(value, []).append(time / setting.time)
    worst = {value: max(found) for value, found in losses.items() if len(found) == len(settings)}
    if not worst:
        return None
    value = min(worst, key=lambda value: worst[value])
    chosen = f"{result.parameter} = {value_text(value)}"
    if all(value in (setting.value, *setting.tied) for setting in settings):
        return f"{chosen} is nowhere clearly beaten."
    return f"If one value must do everywhere, take {chosen}: it is at most {times(worst[value])} off the best."
