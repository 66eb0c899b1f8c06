import copy
import json
import pickle

import pytest

from perfmodels import PerfModelWarning
from perfmodels.common.notes import UNCLASSIFIED, Note, note_of, warn_user

NOISY = Note("noisy", "It varies.", "Raise --budget.", python_advice="Raise budget=.", spread=0.09)


def test_a_note_is_the_text_that_released_programs_expect():
    assert NOISY == "It varies. Raise --budget."
    assert json.dumps([NOISY]) == '["It varies. Raise --budget."]'


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda note: pickle.loads(pickle.dumps(note))])
def test_a_note_comes_whole_from_another_process(duplicate):
    note = duplicate(NOISY)
    assert (note, vars(note)) == (NOISY, vars(NOISY))


def test_naming_the_subject_keeps_the_kind_and_the_figures():
    note = NOISY.about("cpu")
    assert (note.kind, note.figures, note.for_python()) == ("noisy", {"spread": 0.09}, "cpu: It varies. Raise budget=.")


def test_python_gets_its_own_advice_and_a_command_the_flag():
    with pytest.warns(PerfModelWarning) as caught:
        warn_user(NOISY)
    warning = caught[0].message
    assert (str(warning), note_of(warning)) == ("It varies. Raise budget=.", "It varies. Raise --budget.")


def test_another_librarys_warning_has_no_kind():
    note = note_of(UserWarning("Careful."))
    assert (note, note.kind) == ("Careful.", UNCLASSIFIED)
