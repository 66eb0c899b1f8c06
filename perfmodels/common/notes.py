"""A warning as data: its kind, its figures and its advice."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

from perfmodels.errors import PerfModelWarning

UNCLASSIFIED = "unclassified"  # the kind of a warning that is known only by its text, as in an older run file


class Note(str):
    """Something to know or to doubt about a result.

    Code tells notes apart by `kind`, never by their English. A note is also a string, the finding followed by the
    advice for the command line, which is how JSON and run files hold it.

    Args:
        kind: A stable name in lower case with hyphens, such as "noisy".
        finding: What was found, in whole sentences.
        advice: What to do about it on the command line.
        python_advice: What to do in Python, where that differs, as when `advice` names a flag.
        figures: The numbers and names in the finding, in seconds, bytes and fractions. They must suit JSON.

    Example:
        >>> note = Note("noisy", "It varies by 9%.", "Raise --budget.", python_advice="Raise budget=.", spread=0.09)
        >>> note.kind, note.figures["spread"], note.for_python()
        ('noisy', 0.09, 'It varies by 9%. Raise budget=.')
    """

    kind: str
    finding: str
    advice: str
    python_advice: str
    figures: Mapping[str, Any]

    def __new__(cls, kind: str, finding: str, advice: str = "", /, *, python_advice: str = "", **figures: Any) -> Self:
        note = super().__new__(cls, _sentences(finding, advice))
        note.kind = kind
        note.finding = finding
        note.advice = advice
        note.python_advice = python_advice or advice
        note.figures = figures
        return note

    def __getnewargs__(self) -> tuple[str, str, str]:  # type: ignore[override]
        # For pickle and copy, which restore the other attributes themselves.
        return self.kind, self.finding, self.advice

    def for_python(self) -> str:
        """The text with the advice for a Python program."""
        return _sentences(self.finding, self.python_advice)

    def about(self, subject: str, separator: str = ": ") -> "Note":
        """The same note, led by the name of what it concerns."""
        finding = f"{subject}{separator}{self.finding}"
        return Note(self.kind, finding, self.advice, python_advice=self.python_advice, **self.figures)


def _sentences(finding: str, advice: str) -> str:
    return f"{finding} {advice}" if advice else finding


Warn = Callable[[Note], None]
"""Hears the notes of work that has no result to carry them."""


def ignore(_note: Note) -> None:
    """A `Warn` for callers that only look whether something is there."""


def as_note(text: str) -> Note:
    """A warning from outside, such as a file's, as a note."""
    return text if isinstance(text, Note) else Note(UNCLASSIFIED, text)


def note_from(error: Exception) -> Note:
    """An error that the work goes on in spite of, as a note."""
    return Note("skipped", str(error), error=type(error).__name__)


def warn_user(note: Note) -> None:
    """Issue a `PerfModelWarning`. It is worded for Python, and the commands print its `note` instead."""
    note = as_note(note)
    warning = PerfModelWarning(note.for_python())
    warning.note = note
    warnings.warn(warning, stacklevel=3)


def note_of(warning: Warning | str) -> Note:
    """The note of a warning that was caught, whoever issued it."""
    return as_note(getattr(warning, "note", None) or str(warning))
