"""JSON, workbooks and --pattern, and the way forward that a refusal gives."""

import json
import shlex
import zipfile
from pathlib import Path

import openpyxl
import pytest

import perfmodels
from perfmodels.importing.readers import workbook
from support import contents, imported

TIMES = {100: 1.5e-3, 200: 3.1e-3}


@pytest.mark.parametrize(
    ("value", "symbol"),
    [
        ([{"n": 100, "time_ms": 1.5}, {"time_ms": 3.1, "n": 200}], "k"),
        ({"n": [100, 200], "time_ms": [1.5, 3.1]}, "k"),
        ({"n": {"0": 100, "1": 200}, "time_ms": {"0": 1.5, "1": 3.1}}, "k"),
        ({"host": {"cpu": "a", "ram": 8}, "runs": [{"n": 100, "ms": 1.5}, {"n": 200, "ms": 3.1}]}, "k"),
        ([{"params": {"n": 100}, "time_ms": {"mean": 1.5}}, {"params": {"n": 200}, "time_ms": {"mean": 3.1}}], "k"),
        ([{"n": 100, "times_ms": [1.4, 1.5, 1.6]}, {"n": 200, "times_ms": [3, 3.1, 3.2]}], "k"),
        ({"walk": {"100": "1.5 ms", "200": "3.1 ms"}}, "walk"),
        ({"unit": "ms", "walk": {"100": 1.5, "200": 3.1}}, "walk"),
        ({"walk": [[100, "1.5 ms"], [200, "3.1 ms"]]}, "walk"),
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_peoples_own_json(value, symbol, indent):
    Path("k.json").write_text(json.dumps(value, indent=indent))
    assert contents(perfmodels.import_files("k.json")) == {(symbol, None): TIMES}


def test_other_json_in_a_folder_is_skipped():
    Path("runs").mkdir()
    Path("runs/package.json").write_text('{"name": "a", "timeout": 30, "jobs": [1, 2]}')
    Path("runs/k.jsonl").write_text('{"n": 100, "time_ms": 1.5}\n{"n": 200, "time_ms": 3.1}\n')
    result = perfmodels.import_files("runs")
    assert (contents(result), len(result.skipped)) == ({("k", None): TIMES}, 1)


def save_workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("k.xlsx")


def test_the_sheets_of_a_workbook():
    table = [("My timings",), (), (None, "n", "time (ms)"), (None, 100, 1.5), (None, 200, 3.1)]
    save_workbook(notes=[("Measured at home",)], first=table)
    assert contents(perfmodels.import_files("k.xlsx", dry_run=True)) == {("k", None): TIMES}
    save_workbook(first=table, second=[("n", "time (s)"), (400, 7)])
    with pytest.raises(perfmodels.DataError, match="--sheet second"):
        perfmodels.import_files("k.xlsx")
    for sheet in ("first", "second"):
        perfmodels.import_files("k.xlsx", sheet=sheet)
    assert perfmodels.load("k").series[0].sizes.tolist() == [100, 200, 400]
    with pytest.raises(perfmodels.DataError, match="no sheet 'third'"):
        perfmodels.import_files("k.xlsx", sheet="third")


def test_a_workbook_that_unpacks_past_the_limit(monkeypatch):
    save_workbook(first=[("n", "ms"), (1, 2)])
    with zipfile.ZipFile("k.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(2 << 20))
    monkeypatch.setattr(workbook, "LARGEST_INPUT", 1 << 20)
    with pytest.raises(perfmodels.DataError, match="unpacks to more"):
        perfmodels.import_files("k.xlsx")


def test_a_patterns_groups():
    text = "== walk / n 100 on 2: 1.5 ms, 3 MiB / noise / n 200 on 2: 3.1 ms, 6 MiB"
    pattern = r"== (?P<name>\w+)|n (?P<size>\d+) on (?P<ranks>\d+): (?P<time>[\d.]+).*, (?P<memory>\d+)"
    assert imported(text, "a.log", pattern=pattern) == {("walk", None, "ranks"): TIMES}
    assert perfmodels.load("walk", metric="memory").series[0].times.tolist() == [3 << 20, 6 << 20]


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("(?P<time>", "no regular expression"),
        (r"(\d+)", "needs a group named time"),
        (r"took (?P<time>\d+)", "matches nothing"),
        (r"(?P<time>(a|aa)+)+\2b$", "takes too long"),
    ],
)
def test_a_bad_pattern(pattern, words, monkeypatch):
    monkeypatch.setattr("perfmodels.importing.pattern._LEAST_SECONDS", 0.05)
    with pytest.raises(perfmodels.DataError, match=words):
        imported("a" * 200 + "cb!", pattern=pattern)


REFUSED = {
    4.2e-3: "1: 8000000ns / 2: 4200000ns / 4: 2300000ns",
    0.42: "Ranks: 1 / Check: ok / Time: 0.80 seconds / Ranks: 2 / Check: ok / Time: 0.42 seconds",
    0.7: "The sort of 10 items is done, time 0.3 / The sort of 20 items is done, time 0.7",
    0.05: "Benchmark 1: ./walk 100 /   Time (mean ± σ):      50.0 ms ±   1.0 ms    [User: 48.0 ms, System: 2.0 ms]",  # noqa: RUF001
    4e-3: "Name (time in ms)     Min    Max   Mean   StdDev  Rounds / "
    "test_walk[100]  1.9000 (1.0)  2.2000 (1.0)  2.0000 (1.0)  0.1000 (1.0)  50 / "
    "test_walk[200]  3.8000 (2.00)  4.4000 (2.00)  4.0000 (2.00)  0.2000 (2.00)  25",
    2e-5: "benchmark name  samples  iterations  est run time /    mean  low mean  high mean / "
    "walk 100     100     4     8.0 ms /      20.0 us   19.8 us   20.3 us /      1.0 us   0.8 us   1.4 us",
    2.0: " Performance counter stats for './walk 100': /  1,990.00 msec task-clock /  2.000000000 seconds time elapsed",
    1.5e-6: "test walk/fast/8 ... bench:   140 ns/iter (+/- 6) / test walk/fast/32 ... bench:  1,500 ns/iter (+/- 20)",
    0.25: '{"walk": 0.5, "run": 0.25}',
    3.1e-6: '{"walk": {"100": 0.0015, "200": 0.0031}}',
    4e-5: '{"kernel_name": "scale", "tune_params": {"block": [64, 128]}, "cache": {"64": {"block": 64, "time": 0.05, '
    '"times": [0.05, 0.05]}, "128": {"block": 128, "time": 0.04, "times": [0.04, 0.04]}}}',
    2.5: '[{"Julia": "1.10.0"}, [["BenchmarkGroup", {"data": {"walk": ["BenchmarkGroup", {"data": {"100": '
    '["TrialEstimate", {"time": 2500.0, "gctime": 0.0, "memory": 0, "allocs": 0}]}, "tags": []}]}, "tags": []}]]]',
}


@pytest.mark.parametrize(("seconds", "text"), REFUSED.items())
def test_the_command_in_a_refusal_works(cli, seconds, text):
    Path("out.txt").write_text(text.replace(" / ", "\n") + "\n", "utf-8")
    lines = cli("import", "out.txt", code=1).stderr.splitlines()
    command = next(shlex.split(line) for line in lines if line.startswith("  perfmodel-import"))
    cli("import", *command[1:])
    exported = cli("export", "--to", "csv").stdout.splitlines()
    place = exported[0].split(",").index("mean")
    assert pytest.approx(seconds) in [float(row.split(",")[place]) for row in exported[1:]]


def test_a_no_break_space_hides_no_line_from_a_pattern():
    found = imported(
        "did\xa0100 in 1.5\xa0ms / did 200 in 3.1 ms", "k.log", pattern=r"did (?P<size>\d+) in (?P<time>.+)"
    )
    assert list(found.values()) == [TIMES]
