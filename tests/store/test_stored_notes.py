import json

import numpy as np

from perfmodels import load
from perfmodels.common.notes import UNCLASSIFIED, Note
from support import save, series

NOISY = Note("noisy", "It varies.", "Raise --budget.", python_advice="Raise budget=.", spread=np.float32(0.5))


def edited(path, edit):
    document = json.loads(path.read_text())
    edit(document["series"][0])
    path.write_text(json.dumps(document))
    return load("k")["cpu"].warnings


def test_a_warning_keeps_its_kind_figures_and_advice():
    save(series(warnings=(NOISY,)))
    (note,) = load("k")["cpu"].warnings
    assert (note, note.kind, note.figures, note.for_python()) == (NOISY, "noisy", {"spread": 0.5}, NOISY.for_python())


def test_a_figure_that_json_cannot_hold_costs_no_timings():
    save(series(warnings=(Note("odd", "Odd.", ratio=float("inf")),)))
    assert load("k")["cpu"].warnings[0].figures == {"ratio": None}


def test_a_released_file_has_only_the_text():
    path = save(series(warnings=("Failed at n=8: boom.", "It varies.")))
    notes = edited(path, lambda stored: stored.pop("warning_details"))
    assert [(note, note.kind) for note in notes] == [("Failed at n=8: boom.", "failed"), ("It varies.", UNCLASSIFIED)]


def test_text_that_was_edited_counts_over_the_details():
    (note,) = edited(save(series(warnings=(NOISY,))), lambda stored: stored.update(warnings=["Checked by hand."]))
    assert (note, note.for_python()) == ("Checked by hand.", "Checked by hand.")
