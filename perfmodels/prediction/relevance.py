"""Which warnings change an answer. A kind that is not named here always does."""

from collections.abc import Sequence

from perfmodels.common.notes import Note
from perfmodels.measurements.series import Series
from perfmodels.prediction.nearest import nearest_entries
from perfmodels.prediction.results import Point

# These explain how the timings were taken, or name a doubt that the interval holds already.
_BACKGROUND = frozenset(["one-process", "memory-at-fewer-sizes", "no-peaks", "threads-joined", "size-left-out"])
_SERIOUS_FROM = {"noisy": ("spread", 0.5), "drift": ("change", 0.25), "imprecise": ("reached", 0.25)}
_NEIGHBOURS = 2  # the measured points on which an answer mostly rests


def changes_answer(note: Note, series: Series, points: Sequence[Point] | None = None) -> bool:
    """Whether to show a warning unasked, beside answers at these points or, with None, anywhere."""
    if note.kind in _BACKGROUND or _is_slight(note):
        return False
    places = note.figures.get("points")
    if points is None or not series.axes or not isinstance(places, list):
        return True
    nearest = [row for point in points for row in nearest_entries(series, point)[:_NEIGHBOURS]]
    return any({axis: values[row] for axis, values in series.axes.items()} in places for row in nearest)


def _is_slight(note: Note) -> bool:
    if note.kind not in _SERIOUS_FROM or note.figures.get("was_asked_for"):
        return False
    name, least = _SERIOUS_FROM[note.kind]
    figure = note.figures.get(name)
    return isinstance(figure, int | float) and abs(figure) < least


def once_each(notes: Sequence[tuple[str, Note]]) -> list[Note]:
    """Each warning once, led by all the series that it is about. Advice that was given already is not repeated."""
    subjects: dict[Note, list[str]] = {}
    for subject, note in notes:
        subjects.setdefault(note, []).append(subject)
    found, advised = [], set()
    for note, names in subjects.items():
        is_repeated = (note.kind, note.advice) in advised
        advised.add((note.kind, note.advice))
        brief = Note(note.kind, note.finding, **note.figures) if is_repeated else note
        found.append(brief.about(", ".join(dict.fromkeys(names))))
    return found
