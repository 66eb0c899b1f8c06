"""What releases 983cb32 and 24a37b5 stored opens whole."""

import json

import pytest

import perfmodels
from support import TESTS

STORE = TESTS / "fixtures/store-release"
SECOND_STORE = TESTS / "fixtures/store-24a37b5"
RUN_FILES = sorted([*STORE.glob("*/*/*.json"), *SECOND_STORE.glob("*/*/*.json")])


@pytest.mark.parametrize("path", RUN_FILES, ids=lambda path: path.name[-13:-5] + path.parts[-3][:8])
def test_a_released_run_opens_with_all_that_it_holds(path):
    stored, history = json.loads(path.read_text()), perfmodels.load(path)
    (run,) = history.runs
    for field in ("symbol", "host", "id", "revision", "date", "label", "versions", "machine", "counters", "settings"):
        assert getattr(run, field) == stored[field]
    for series, written in zip([*history.series, *history.other_metrics], stored["series"], strict=True):
        columns = written["entries"]
        assert (series.arch, series.device, list(series.warnings)) == (
            written["arch"],
            written["device"],
            written["warnings"],
        )
        for name in columns.keys() - {"params", "extra", "raw", "conditions"}:
            assert [getattr(entry, name) for entry in series.entries] == columns[name]
        for name, values in columns["params"].items():
            assert [entry.params[name] for entry in series.entries] == values
        if columns["raw"]:
            assert [len(entry.raw) for entry in series.entries] == columns["samples"]
        if columns.get("conditions"):
            assert [len(entry.conditions) for entry in series.entries] == columns["samples"]


def test_the_released_store_keeps_its_revisions():
    sizes = [1000, 2000, 4000, 8000, 16000]
    assert len(list(STORE.glob("*/*/*.json"))) == 8
    assert perfmodels.load("sort", store=STORE)["cpu"].sizes.tolist() == [*sizes, 32000]
    assert perfmodels.load("sort", store=STORE, revision="before")["cpu"].sizes.tolist() == sizes


def test_the_second_store_predicts_time_memory_and_parameters():
    answer = perfmodels.load("ordering", store=SECOND_STORE).predict(64_000)
    assert answer.memory == pytest.approx(3.09e6, rel=0.02)
    assert perfmodels.load("solve", store=SECOND_STORE).predict(400, block=16).time == pytest.approx(0.015, rel=0.03)
