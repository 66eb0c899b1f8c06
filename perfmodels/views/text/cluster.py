"""The calibration of a cluster for people."""

from collections import Counter

from perfmodels.common.text import counted, listed
from perfmodels.views.results import ClusterOutcome, ClusterSummary
from perfmodels.views.text.fleet import conclusions
from perfmodels.views.text.page import Page

_MOST_NODES = 20  # rows of the table; of a larger cluster it has only the nodes that did not finish


def write(page: Page, summary: ClusterSummary) -> None:
    page.heading(_title(summary.outcome), 1)
    nodes = summary.outcome.nodes
    if len(nodes) > _MOST_NODES:
        nodes = [node for node in nodes if node.state != "done"][:_MOST_NODES]
    if nodes:
        rows = [[node.host, node.state, str(node.series)] for node in nodes]
        page.table(["host", "state", "series measured"], rows, left=(0, 1))
    for fleet in summary.fleets:
        page.paragraph(f"{fleet.symbol}: {' '.join(conclusions(fleet))}", close=True)
    if summary.fleets:
        page.paragraph("'perfmodel-compare SYMBOL --hosts' sets them side by side.")
    else:
        page.paragraph("perfmodel-display shows the models.")


def _title(outcome: ClusterOutcome) -> str:
    states = Counter(node.state for node in outcome.nodes)
    counts = listed(f"{count:,} {state}" for state, count in states.items())
    where = f"{counted(len(outcome.nodes), 'node')} ({counted(outcome.ranks, 'rank')})"
    return f"Calibrated {listed(outcome.symbols)} on {where}: {counts}"
