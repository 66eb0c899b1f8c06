import errno
import shutil
import subprocess
import tempfile

import pytest

from perfmodels import PerfModelError, load
from perfmodels.store import folder
from perfmodels.store.folder import Store
from perfmodels.store.writer import RunWriter, save_all_or_none
from support import need, series


def calibrated(*some, warn=pytest.fail, **options):
    draft = RunWriter.for_calibration(Store(None, warn), "here", **options).draft("k")
    draft.put(*some)
    draft.save()
    return draft


def test_saving_along_the_way_leaves_one_file_with_the_latest_of_everything(store):
    draft = calibrated(series(sizes=[1], finished=False))
    assert not load("k")["cpu"].finished
    draft.counters = lambda: {"load": {"mean": 2}}
    draft.put(series(sizes=[1, 2]), series("cuda0"))
    draft.save()
    history = load("k")
    assert list(store.rglob("*.json")) == list(draft.writer.saved)
    assert len(draft.writer.saved) == 1
    assert (history.architectures, history["cpu"].sizes.tolist()) == (["cpu", "cuda0"], [1, 2])
    assert history.runs[0].counters == {"load": {"mean": 2}}


def test_a_run_without_samples_is_not_stored(store):
    assert calibrated(series(sizes=[])).history() is None
    assert not list(store.rglob("*.json"))


def test_a_calibration_has_the_commit_of_its_code(tmp_path):
    need(shutil.which("git"), "git")
    git = ["git", "-C", "code", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    (tmp_path / "code").mkdir()
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "First"], check=True)
    head = subprocess.run([*git, "rev-parse", "HEAD"], check=True, capture_output=True, text=True).stdout
    commit = RunWriter.for_calibration(None, "here").draft("k", tmp_path / "code").commit
    assert commit
    assert head.startswith(commit)


def test_a_calibration_replaces_and_an_appended_one_pools():
    calibrated(series(sizes=[1]))
    calibrated(series(sizes=[2]))
    draft = calibrated(series(sizes=[3]), append=True)
    assert load("k")["cpu"].sizes.tolist() == draft.history()["cpu"].sizes.tolist() == [2, 3]
    assert load("k", revision="previous")["cpu"].sizes.tolist() == [1]


def test_another_device_is_not_appended_to():
    calibrated(series(sizes=[1]))
    notes = []
    calibrated(series(sizes=[2], device={"name": "Other"}), append=True, warn=notes.append)
    assert [note.kind for note in notes] == ["not-appended"]
    assert load("k")["cpu"].sizes.tolist() == [2]


def test_recordings_pool_only_with_those_of_their_commit():
    for size, commit in [(1, "aaa"), (2, "bbb"), (3, "bbb")]:
        draft = RunWriter.for_recording(Store(None), "here", f"{size:08x}", label=None, commit=commit).draft("k")
        draft.put(series(sizes=[size]))
        draft.save()
    assert load("k")["cpu"].sizes.tolist() == [2, 3]


def test_a_calibration_that_the_store_refuses_goes_to_the_temporary_folder(store, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    notes = []
    draft = RunWriter.for_calibration(Store(None, notes.append), "here").draft("k")
    draft.put(series(sizes=[1]))
    store.write_text("a file where the store should be")
    draft.save()
    assert (draft.writer.rescued, notes[0].kind) == (True, "rescued")
    assert load("k", store=notes[0].figures["folder"])["cpu"].sizes.tolist() == [1]


def test_an_import_that_fails_halfway_leaves_nothing(store, monkeypatch):
    runs = []
    for symbol in ("first", "second"):
        draft = RunWriter.for_import("here", "0000000a", label=None).draft(symbol)
        draft.put(series())
        runs += draft.runs()
    write, written = folder.write_atomically, []

    def fill_up(path, *rest):
        if path.parent.parent.name.startswith("second"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *rest)
        written.append(path.parent.parent.name[:5])

    monkeypatch.setattr(folder, "write_atomically", fill_up)
    with pytest.raises(PerfModelError, match="No space"):
        save_all_or_none(Store(None), runs)
    assert (written, list(store.rglob("*.json"))) == (["first"], [])
