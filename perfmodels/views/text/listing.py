"""The symbols of a store, for people: a line for each, however many hosts have it."""

from perfmodels.common.text import counted, listed
from perfmodels.measurements.arch import in_order
from perfmodels.views.results import StoreListing
from perfmodels.views.text.page import Page

_MOST_HOSTS = 3
_MOST_ARCHITECTURES = 8


def write(page: Page, listing: StoreListing) -> None:
    hosts: dict[str, list[str]] = {}
    architectures: dict[str, set[str]] = {}
    for row in listing.rows:
        hosts.setdefault(row["symbol"], []).append(row["host"])
        architectures.setdefault(row["symbol"], set()).update(row["architectures"])
    rows = [
        [symbol, _hosts(own), listed(in_order(architectures[symbol]), _MOST_ARCHITECTURES)]
        for symbol, own in hosts.items()
    ]
    page.table(["symbol", "hosts", "architectures"], rows, left=range(3), indented=False)


def _hosts(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= _MOST_HOSTS else counted(len(names), "host")
