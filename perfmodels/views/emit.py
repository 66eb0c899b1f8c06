"""A result as text, JSON, CSV or Markdown. No other module chooses among the formats.

A new kind of result needs a module in `text/` that writes it on a page for people, an `Encoder` in `data/` for
programs, and a line in `_VIEWS`.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple, cast

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.views.data.encoding import Asides, Encoder
from perfmodels.views.results import Fleets, Models, Profiles
from perfmodels.views.text.page import HtmlPage, MarkdownPage, Page, TextPage


class _View(NamedTuple):
    """Where the code for one kind of result is. It is named and not imported, so that a command loads only its own."""

    text: str
    """A module of `text/` with a function `write`."""
    data: str
    """An `Encoder` in `data/`, or a module there that has the same three functions."""

    def write(self, page: Page, result: object) -> None:
        resolve_name(f"perfmodels.views.text.{self.text}:write")(page, result)

    def encoder(self) -> Encoder:
        return cast(Encoder, resolve_name(f"perfmodels.views.data.{self.data}"))


# By the name of the result's class.
_VIEWS = {
    "Models": _View("models", "models"),
    "NetworkModels": _View("network", "models"),
    "Predictions": _View("predictions", "predictions:PREDICTIONS"),
    "Totals": _View("totals", "predictions:TOTALS"),
    "Ranking": _View("ranking", "ranking:RANKING"),
    "Best": _View("best", "ranking:BEST"),
    "Changes": _View("changes", "changes:CHANGES"),
    "Trends": _View("trend", "changes:TRENDS"),
    "Explanation": _View("explanation", "predictions:EXPLANATION"),
    "Bisection": _View("bisection", "changes:BISECTION"),
    "Fleets": _View("fleet", "hosts:FLEETS"),
    "Imported": _View("imported", "imported"),
    "Profiles": _View("profile", "records:PROFILES"),
    "Records": _View("records", "records:RECORDS"),
    "StoreListing": _View("listing", "records:RECORDS"),
    "Revisions": _View("revisions", "records:REVISIONS"),
    "ClusterSummary": _View("cluster", "hosts:CLUSTER"),
}

# A result that commands print several of is shown as a list of one.
_LISTS: dict[str, Callable[[list[Any]], object]] = {"History": Models, "Fleet": Fleets, "Profile": Profiles}

_PAGES: dict[str, type[Page]] = {"text": TextPage, "markdown": MarkdownPage, "html": HtmlPage}


def emit(result: object, format: str = "text") -> str:
    """Return what a command prints for a result, without the last newline.

    Args:
        result: A `History`, `Ranking`, `Changes`, `Fleet`, `Imported` or `Profile`, or one of the classes in
            `perfmodels.views.results`.
        format: "text", "markdown", "json" or "csv", or "html" for a notebook. JSON and CSV are unrounded, and in
            seconds, bytes and joules.

    Raises:
        DataError: There is no such format.
        TypeError: No command prints such a result.

    Example:
        >>> from perfmodels.views.results import Records
        >>> print(emit(Records([{"kernel": "gemm", "threaded": True}], ["kernel", "threaded"]), "csv"))
        kernel,threaded
        gemm,true
    """
    result = _as_printed(result)
    view = _view_of(result)
    if format == "json":
        return view.encoder().as_json(result)
    if format == "csv":
        return view.encoder().as_csv(result)
    if format not in _PAGES:
        raise DataError(f"{quoted(format)} is not a format. Choose text, markdown, html, json or csv.")
    page = _PAGES[format]()
    view.write(page, result)
    return page.text()


def asides(result: object, format: str) -> Asides:
    """Return the warnings and the conclusion that `emit` has no room for in this format. Only CSV has any."""
    if format != "csv":
        return Asides()
    result = _as_printed(result)
    return _view_of(result).encoder().asides(result)


def is_for_programs(format: str) -> bool:
    """Return whether programs read this format. They expect a document even where there is nothing to list."""
    return format in ("json", "csv")


def _as_printed(result: object) -> object:
    list_class = _LISTS.get(type(result).__name__)
    return list_class([result]) if list_class else result


def _view_of(result: object) -> _View:
    kind = type(result).__name__
    if kind not in _VIEWS:
        raise TypeError(f"No command prints a {kind}. Pass one of {', '.join([*_LISTS, *_VIEWS])}.")
    return _VIEWS[kind]
