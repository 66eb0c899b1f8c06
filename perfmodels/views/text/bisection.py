"""What a bisection found, for people."""

from perfmodels.views.results import Bisected
from perfmodels.views.text.changes import added_time
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import signed

_SHORT = 10  # digits of a commit


def write(page: Page, result: Bisected) -> None:
    page.paragraph(conclusion(result))
    for commit in result.candidates:
        page.line(f"{commit[:_SHORT]} {result.titles.get(commit, '')}")
    for function in result.functions:
        page.line(added_time(function))
    if result.tested:
        rows = [
            [commit[:_SHORT], "skipped" if change is None else signed(change), result.skipped.get(commit, "")]
            for commit, change in result.tested
        ]
        page.table(["tested", "against the good commit", ""], rows, left=(0, 2))


def conclusion(result: Bisected) -> str:
    change, total = signed(result.change), signed(result.total)
    kind, way = ("speed-up", "faster") if result.faster else ("slowdown", "slower")
    if result.low is not None and result.high is not None:
        change += f" ({signed(result.low)} to {signed(result.high)})"
    if result.outcome == "found":
        return f"This commit changed {result.symbol} by {change} against its parent, of {total} over the whole range:"
    if result.outcome == "among-skipped":
        return f"One of these commits changed {result.symbol} by {change}. All but the last could not be measured:"
    if result.outcome == "spread":
        return (
            f"The {kind} of {total} in {result.symbol} is spread over several commits; perfmodel-calibrate --commits "
            f"and perfmodel-trend show them all. Half of it is reached here, with a step of {change}:"
        )
    if result.outcome == "none":
        return f"There is no {kind} in this range: {result.symbol} changed by {change}."
    if result.candidates:
        return f"UNSURE: the search ended here, but its change of {change} does not confirm it. Raise --budget."
    return f"UNSURE whether {result.symbol} is {way} at all: it changed by {change}. Raise --budget."
