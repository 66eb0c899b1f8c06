"""Planning on the user's own data: --input, data=, and inputs that stop growing."""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import perfmodels
from perfmodels import DataError
from perfmodels.calibration import calibrate, kernel
from perfmodels.calibration.plan.input_file import InputFile
from support import Clock, measure, need, only_series

ROWS = "id,text\n" + "".join(f'{row},"a\nb"\n' if row % 7 == 0 else f"{row},c\n" for row in range(300))
READER = """
import csv
def rows(path):
    header, *found = csv.reader(open(path), strict=True)
    assert path.endswith("my data.csv") and header == ["id", "text"] and all(len(row) == 2 for row in found)
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    (tmp_path / "parts").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "parts"))
    Path("my data.csv").write_text(ROWS)
    return "my data.csv"


def test_a_function_gets_whole_records_under_the_header_and_the_aim_is_the_file(cli, data):
    Path("k.py").write_text(READER)
    result = cli("calibrate", "k.py:rows", "--input", data, "--budget", "60", "--precision", "50%")
    found = perfmodels.load("rows")["cpu"]
    assert (found.size_unit, found.sizes[-1], result.stdout.count("the aim")) == ("lines", 344, 1)
    assert not any(note.kind in ("failed", "size-left-out") for note in found.warnings)
    assert "--input" in found.extra["command"]


def test_a_program_that_deletes_its_input_harms_neither_the_file_nor_later_runs(cli, data):
    need(shutil.which("rm"), "rm")
    cli(
        "calibrate",
        "--command",
        "rm {input}",
        "--input",
        data,
        "--cut",
        "bytes",
        "--sizes",
        "10,100",
        "--budget",
        "0.2",
    )
    assert (perfmodels.load("rm")["cpu"].size_unit, Path(data).read_text()) == ("bytes", ROWS)


def test_the_parts_are_deleted_with_the_file_object(data):
    opened = InputFile.open(Path(data), "bytes")
    assert Path(opened.part(5)).read_bytes() == b"id,te"
    del opened
    assert not list(Path("parts").iterdir())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"", "is empty"),
        (gzip.compress(b"a\nb\n", mtime=0), "gzip file"),
        (b"[1, 2]", "--cut bytes"),
    ],
)
def test_an_input_that_cannot_be_cut_is_refused_with_the_cause(cli, content, cause):
    if content is not None:
        Path("in").write_bytes(content)
    assert cause in cli("calibrate", "--command", f"{sys.executable} {{input}}", "--input", "in", code=2).stderr


def test_the_command_has_to_take_the_input(cli, data):
    assert "{input}" in cli("calibrate", "--command", sys.executable, "--input", data, code=2).stderr
    assert "goes with --input" in cli("calibrate", "axpy", "--cut", "bytes", code=2).stderr


@pytest.mark.parametrize("make", [list, np.array, lambda values: pd.DataFrame({"a": values}, index=values[::-1])])
def test_data_is_timed_in_growing_copies_up_to_the_whole(make):
    data, lengths = make(list(range(300))), set()

    def spoil(part):
        lengths.add(len(part))
        part[:] = part[::-1] if isinstance(part, list) else 0

    history = calibrate(spoil, data=data, budget=60, precision=0.5, metric="time")
    assert (min(lengths), max(lengths), history["cpu"].sizes[-1]) == (1, 300, 300)
    assert np.ravel(data).tolist() == list(range(300))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"data": []}, "empty"), ({"data": iter([1])}, "no first part"), ({"data": [1], "setup": abs}, "either")],
)
def test_data_that_cannot_be_used(options, cause):
    with pytest.raises(DataError, match=cause):
        calibrate(len, **options)


@pytest.mark.parametrize("declared", [False, True])
def test_an_input_that_stops_growing_is_never_taken_for_a_flat_cost(declared):
    clock, rows = Clock(), range(20_000)
    work = kernel(
        lambda part: clock.sleep(1e-6 * len(part)), setup=lambda n: rows[:n], largest="20k" if declared else None
    )
    found = only_series(measure(work, clock, budget=4))
    assert (found.sizes.max() <= 20_000, found.fit().predict(20e6)) == (True, pytest.approx(20, rel=0.02))
    assert any("stops growing at size 20,000" in note for note in found.warnings) != declared


def test_a_history_answers_and_draws_for_itself(cli):
    history = calibrate(sum, "1k..16k", setup=range, budget=0.1)
    answer = history.predict("20k")
    (shown,) = json.loads(cli("predict", "sum", "20k", "--format", "json").stdout)["predictions"]
    assert (answer.size, answer.time, answer.known) == (20_000, pytest.approx(shown["time"], rel=1e-5), shown["known"])
    picture = history.plot(to="1M")
    assert (picture.path.name, picture._repr_png_()[1:4]) == ("sum.png", b"PNG")
    cli("report", "sum", "--to", "7654321")
    assert "7,654,321" in Path("report.html").read_text()
