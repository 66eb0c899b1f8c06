"""A result as text, JSON, CSV or Markdown. No other module chooses among the formats.

Each kind of result has two modules: one in `text/` writes it on a page for people, and one in `data/` encodes it for
programs. A new kind is those two modules, a function here that imports them, and a line in `_VIEWS`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.views.data.encoding import Asides
from perfmodels.views.results import Fleets, Models, Profiles
from perfmodels.views.text.page import HtmlPage, MarkdownPage, Page, TextPage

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
        return view.data.as_json(result)
    if format == "csv":
        return view.data.as_csv(result)
    if format not in _PAGES:
        raise DataError(f"{quoted(format)} is not a format. Choose text, markdown, html, json or csv.")
    page = _PAGES[format]()
    view.text.write(page, result)
    return page.text()


def asides(result: object, format: str) -> Asides:
    """Return the warnings and the conclusion that `emit` has no room for in this format. Only CSV has any."""
    if format != "csv":
        return Asides()
    result = _as_printed(result)
    return _view_of(result).data.asides(result)


def is_for_programs(format: str) -> bool:
    """Return whether programs read this format. They expect a document even where there is nothing to list."""
    return format in ("json", "csv")


class _TextView(Protocol):
    def write(self, page: Page, result: Any, /) -> None: ...


class _DataView(Protocol):
    def as_json(self, result: Any, /) -> str: ...
    def as_csv(self, result: Any, /) -> str: ...
    def asides(self, result: Any, /) -> Asides: ...


class _View(NamedTuple):
    """The two modules that show one kind of result."""

    text: _TextView
    data: _DataView


def _models() -> _View:
    from perfmodels.views.data import models as data
    from perfmodels.views.text import models as text

    return _View(text, data)


def _network() -> _View:
    from perfmodels.views.data import models as data
    from perfmodels.views.text import network as text

    return _View(text, data)


def _predictions() -> _View:
    from perfmodels.views.data import predictions as data
    from perfmodels.views.text import predictions as text

    return _View(text, data)


def _totals() -> _View:
    from perfmodels.views.data import totals as data
    from perfmodels.views.text import totals as text

    return _View(text, data)


def _ranking() -> _View:
    from perfmodels.views.data import ranking as data
    from perfmodels.views.text import ranking as text

    return _View(text, data)


def _best() -> _View:
    from perfmodels.views.data import best as data
    from perfmodels.views.text import best as text

    return _View(text, data)


def _changes() -> _View:
    from perfmodels.views.data import changes as data
    from perfmodels.views.text import changes as text

    return _View(text, data)


def _trends() -> _View:
    from perfmodels.views.data import trend as data
    from perfmodels.views.text import trend as text

    return _View(text, data)


def _explanation() -> _View:
    from perfmodels.views.data import explanation as data
    from perfmodels.views.text import explanation as text

    return _View(text, data)


def _bisection() -> _View:
    from perfmodels.views.data import bisection as data
    from perfmodels.views.text import bisection as text

    return _View(text, data)


def _fleet() -> _View:
    from perfmodels.views.data import fleet as data
    from perfmodels.views.text import fleet as text

    return _View(text, data)


def _imported() -> _View:
    from perfmodels.views.data import imported as data
    from perfmodels.views.text import imported as text

    return _View(text, data)


def _profile() -> _View:
    from perfmodels.views.data import profile as data
    from perfmodels.views.text import profile as text

    return _View(text, data)


def _records() -> _View:
    from perfmodels.views.data import records as data
    from perfmodels.views.text import records as text

    return _View(text, data)


def _listing() -> _View:
    from perfmodels.views.data import records as data
    from perfmodels.views.text import listing as text

    return _View(text, data)


def _revisions() -> _View:
    from perfmodels.views.data import revisions as data
    from perfmodels.views.text import revisions as text

    return _View(text, data)


def _cluster() -> _View:
    from perfmodels.views.data import cluster as data
    from perfmodels.views.text import cluster as text

    return _View(text, data)


# The key is the name of the result's class. To import the classes would make each command load all the others' code.
_VIEWS: dict[str, Callable[[], _View]] = {
    "Models": _models,
    "NetworkModels": _network,
    "Predictions": _predictions,
    "Totals": _totals,
    "Ranking": _ranking,
    "Best": _best,
    "Changes": _changes,
    "Trends": _trends,
    "Explanation": _explanation,
    "Bisection": _bisection,
    "Fleets": _fleet,
    "Imported": _imported,
    "Profiles": _profile,
    "Records": _records,
    "Listing": _listing,
    "Revisions": _revisions,
    "ClusterSummary": _cluster,
}

# A result that commands print several of is shown as a list of one.
_LISTS: dict[str, Callable[[list[Any]], object]] = {"History": Models, "Fleet": Fleets, "Profile": Profiles}


def _as_printed(result: object) -> object:
    list_class = _LISTS.get(type(result).__name__)
    return list_class([result]) if list_class else result


def _view_of(result: object) -> _View:
    kind = type(result).__name__
    if kind not in _VIEWS:
        raise TypeError(f"No command prints a {kind}. Pass one of {', '.join([*_LISTS, *_VIEWS])}.")
    return _VIEWS[kind]()
