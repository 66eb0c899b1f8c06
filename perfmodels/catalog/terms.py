"""Remembering `--terms` with a symbol, so that every later command fits the same law."""

import dataclasses
from pathlib import Path

from perfmodels import sample_models
from perfmodels.common.notes import Note
from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from perfmodels.store.folder import Store, StorePath
from perfmodels.store.terms import remember_terms, remembered_terms

AUTOMATIC = "auto"


def with_remembered_terms(history: History, symbol_folder: Path) -> History:
    terms = remembered_terms(symbol_folder)
    if terms is None:
        return history
    return dataclasses.replace(history, series=tuple(_with_terms(series, terms) for series in history.series))


def _with_terms(series: Series, terms: str) -> Series:
    if not series.quantity.is_duration:
        return series
    try:
        series.fit(terms)
    except DataError as error:
        finding = f"The remembered terms {quoted(terms)} are not used. {error}"
        note = Note("terms-unusable", finding, f"--terms {AUTOMATIC} forgets them.", terms=terms)
        return dataclasses.replace(series, notes=(*series.notes, note))
    return dataclasses.replace(series, terms=terms)


def remember(history: History, terms: str | None, store: StorePath) -> Note | None:
    """Keep terms that suit a stored history, or with None forget them. It gives what to tell the user, if anything."""
    opened = Store(store)
    run_folder = opened.run_folder(history.symbol, history.host)
    if not history.series[0].quantity.is_duration:
        return None  # a law of the memory is no law of the time
    if history.path or not run_folder.has_runs() or opened.path == sample_models.PATH:
        return None
    if terms == remembered_terms(run_folder.path.parent):
        return None
    try:
        remember_terms(run_folder.path.parent, terms)
    except OSError as error:
        return Note("terms-not-remembered", f"The store cannot remember --terms: {error.strerror}.")
    if terms is None:
        return Note("terms-forgotten", f"The terms of {quoted(history.symbol)} are chosen automatically again.")
    finding = f"These terms are remembered for {quoted(history.symbol)}."
    return Note("terms-remembered", finding, f"--terms {AUTOMATIC} forgets them.", terms=terms)
