"""How a run file keeps a series' warnings: as text, and beside the text their kinds, figures and advice."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from perfmodels.common.notes import UNCLASSIFIED, Note, as_note

# Files that hold only the text: how a warning begins, and its kind, for the kinds that code has to recognise.
_RELEASED_KINDS = {
    "Failed at": "failed",
}


def details_of(warnings: Sequence[str]) -> list[dict[str, Any]]:
    """What a file holds under `warning_details`: an object for each warning."""
    return [_details(as_note(warning)) for warning in warnings]


def _details(note: Note) -> dict[str, Any]:
    # A figure that JSON cannot hold must not cost the timings that it is about.
    text = json.dumps(note.figures, default=lambda value: value.item() if isinstance(value, np.generic) else str(value))
    figures = json.loads(text, parse_constant=lambda _: None)
    return {"kind": note.kind, "advice": note.advice, "python_advice": note.python_advice, "figures": figures}


def notes_from(texts: Sequence[str], details: Sequence[Mapping[str, Any]]) -> tuple[Note, ...]:
    """The warnings of a file. The text counts, so details that do not go with it are passed over."""
    if len(details) != len(texts):
        return tuple(map(_from_text, texts))
    return tuple(map(_from_details, texts, details))


def _from_details(text: str, details: Mapping[str, Any]) -> Note:
    advice = details["advice"]
    if advice and not text.endswith(f" {advice}"):
        return _from_text(text)
    finding = text.removesuffix(f" {advice}") if advice else text
    note = Note(details["kind"], finding, advice, python_advice=details["python_advice"])
    note.figures = details["figures"]
    return note


def _from_text(text: str) -> Note:
    for beginning, kind in _RELEASED_KINDS.items():
        if text.startswith(beginning):
            return Note(kind, text)
    return Note(UNCLASSIFIED, text)
