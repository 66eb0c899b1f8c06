"""--terms, which is remembered with the symbol."""

import dataclasses
from typing import TYPE_CHECKING

from perfmodels.cli.base import tell

if TYPE_CHECKING:
    from perfmodels.measurements.history import History


def with_terms(history: "History", terms: str | None, store: str | None) -> "History":
    """The history with the terms that were typed, which are remembered if they can be fitted."""
    if terms is None:
        return history
    from perfmodels.catalog.terms import AUTOMATIC, remember
    from perfmodels.prediction.analysis import Invalid, analyse

    chosen = None if terms == AUTOMATIC else terms
    can_be_fitted = chosen is None or any(not isinstance(one.model, Invalid) for one in analyse(history, chosen))
    if can_be_fitted and (note := remember(history, chosen, store)):
        tell(note)
    return dataclasses.replace(history, series=tuple(dataclasses.replace(one, terms=chosen) for one in history.series))
