"""What a reader must know about the data behind a ranking."""

from collections.abc import Sequence

from perfmodels.common.notes import Note, as_note
from perfmodels.common.text import listed
from perfmodels.common.units import format_size
from perfmodels.comparison.curves import FILLED_IN
from perfmodels.comparison.ranking.candidates import Candidate
from perfmodels.comparison.ranking.table import Row
from perfmodels.prediction.relevance import changes_answer, once_each

_MARKS = {"interpolated": "~ between measured sizes", "extrapolated": "? past them"}
# The variants that change the work itself, and what each is where a series does not say.
_WORK_VARIANTS = {"dtype": None, "cache": "warm"}


def only_in_table(names: Sequence[str]) -> Note:
    finding = f"With too few sizes for a model, these are in the table only: {listed(names)}."
    return Note("table-only", finding, names=list(names))


def several_axes(free: Sequence[str]) -> Note:
    return Note(
        "several-axes",
        f"To find crossovers, hold all but one of {listed(free)} with --at, as --at {free[-1]}=512.",
        axes=list(free),
    )


def notes_on_the_data(candidates: Sequence[Candidate], rows: Sequence[Row]) -> list[Note]:
    """Which times were not measured, how the candidates differ, and what their models warn of."""
    origins = {timing.origin for row in rows for timing in row.timings}
    found = [_filled_in(origins), _stored_formula(origins), _no_overlap(candidates)]
    notes = [note for note in found if note] + _different_work(candidates)
    for candidate in candidates:
        if candidate.model is not None:
            notes += [warning.about(candidate.name) for warning in candidate.model.warnings]
    return notes + caveats_about_measuring(candidates)


def caveats_about_measuring(candidates: Sequence[Candidate]) -> list[Note]:
    """The warnings of their calibrations that can change a ranking."""
    stored = [(candidate, as_note(warning)) for candidate in candidates for warning in candidate.series.warnings]
    return once_each([(candidate.name, note) for candidate, note in stored if changes_answer(note, candidate.series)])


def _filled_in(origins: set[str]) -> Note | None:
    marks = [mark for origin, mark in _MARKS.items() if origin in origins]
    if not marks:
        return None
    return Note(FILLED_IN, f"The sizes do not coincide, so the models fill in: {', '.join(marks)}.")


def _stored_formula(origins: set[str]) -> Note | None:
    if "formula" not in origins:
        return None
    return Note("stored-formula", "A stored formula has no samples, so a lead counts as clear only from about 15%.")


def _no_overlap(candidates: Sequence[Candidate]) -> Note | None:
    ranges = [candidate.series.sizes for candidate in candidates if "size" in candidate.series.axes]
    if not ranges:
        return None
    end = float(min(sizes.max() for sizes in ranges))
    start = float(max(sizes.min() for sizes in ranges))
    if start <= end:
        return None
    return Note(
        "no-overlap",
        f"The measured ranges do not overlap: one ends at {format_size(end)} and another starts at "
        f"{format_size(start)}.",
        "Calibrate them with the same --sizes.",
        python_advice="Calibrate them with the same sizes=.",
        end=end,
        start=start,
    )


def _different_work(candidates: Sequence[Candidate]) -> list[Note]:
    notes = []
    for variant, default in _WORK_VARIANTS.items():
        values = {candidate.series.variant.get(variant, default) for candidate in candidates} - {None}
        if len(values) > 1:
            note = Note(
                "different-work",
                f"These differ in {variant}, so they do not do the same work.",
                "Choose one with --variant.",
                python_advice="Choose one with variant=.",
                variant=variant,
            )
            notes.append(note)
    return notes
