"""A bisection as JSON and CSV."""

from perfmodels.views.data.encoding import Asides, csv_text, json_text
from perfmodels.views.results import Bisected
from perfmodels.views.text.bisection import conclusion

_FIELDS = ("commit", "change", "low", "high", "outcome", "symbol", "total")


def as_json(result: Bisected) -> str:
    document = {name: getattr(result, name) for name in (*_FIELDS, "candidates", "skipped")}
    tested = [{"commit": commit, "change": change} for commit, change in result.tested]
    return json_text(
        {**document, "tested": tested, "functions": list(map(vars, result.functions)), "conclusion": conclusion(result)}
    )


def as_csv(result: Bisected) -> str:
    return csv_text(_FIELDS, [[getattr(result, name) for name in _FIELDS]])


def asides(result: Bisected) -> Asides:
    return Asides(conclusion=conclusion(result))
