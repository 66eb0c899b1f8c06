"""A symbol's revisions against its first, for people."""

from perfmodels.common.text import short_date
from perfmodels.comparison.regression.trend import Trend, TrendChange, TrendPoint, Trends
from perfmodels.measurements.metrics import metric_named
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import signed
from perfmodels.views.text.table import ABSENT, shortened

_LONGEST_TITLE = 50


def write(page: Page, result: Trends) -> None:
    for trend in result.trends:
        page.heading(f"{trend.symbol} on {trend.name}, host {trend.host}", 1)
        for sentence in conclusions(trend):
            page.line(sentence)
        page.table(*table(trend), left=(0, 1, 2, 5))


def table(trend: Trend) -> tuple[list[str], list[list[str]]]:
    changes = {change.revision: change for change in trend.changes}
    rows = [
        [
            (point.commit_date or "")[:10] or short_date(point.date),
            point.label or point.revision,
            shortened(point.commit_title, _LONGEST_TITLE) if point.commit_title else (point.commit or ABSENT)[:10],
            signed(point.ratio - 1),
            _interval(point),
            _in_words(trend, changes[point.revision].change) if point.revision in changes else "",
        ]
        for point in trend.points
    ]
    return ["date", "revision", "commit", "against the first", "95% interval", ""], rows


def conclusions(trend: Trend) -> list[str]:
    if len(trend.points) < 3:
        return ["It takes three revisions to tell a change from noise. perfmodel-compare --baseline compares two."]
    if trend.gradual:
        return [f"{_in_words(trend, trend.gradual)}, gradually, over its {len(trend.points):,} revisions."]
    titles = {point.revision: point.title for point in trend.points}
    sentences = [
        f"{_in_words(trend, change.change)} since {titles[change.revision]}{_doubt(trend, change)}."
        for change in trend.changes
    ]
    return sentences or [f"No lasting change stands out from the noise of its {len(trend.points):,} revisions."]


def _doubt(trend: Trend, change: TrendChange) -> str:
    if change.revision == trend.points[-1].revision:
        return ", which is the last revision; measure again to be sure"
    return "" if change.confirmed else ", unless the machine was; perfmodel-bisect can tell"


def _in_words(trend: Trend, change: float) -> str:
    metric = metric_named(trend.metric)
    return f"{signed(change).lstrip('+-')} {metric.more if change > 0 else metric.less}"


def _interval(point: TrendPoint) -> str:
    return f"{signed(point.low - 1)} to {signed(point.high - 1)}" if point.low and point.high else ABSENT
