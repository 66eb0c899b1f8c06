"""Columns get a role on evidence, refusals say what would settle them, and the user's options win."""

import json
import shlex
from pathlib import Path

import pytest

import perfmodels
from support import TESTS, contents, imported

FIXTURES = TESTS / "fixtures/imports"
TRITON = "size,Triton,Torch / 1000,12,6 / 2000,24,12"


def refusal(text, **options):
    with pytest.raises(perfmodels.DataError) as raised:
        imported(text, **options)
    return str(raised.value)


def commands_in(message):
    return [shlex.split(line)[1:] for line in message.splitlines() if line.startswith("  perfmodel-import")]


@pytest.mark.parametrize(
    "header",
    [
        *("time (hundredths of s)", "time (x1000 ms)", "time_ms_x100", "time_100ns", "time_10_us", "time_kilo_sec"),
        *("time (ms) * 10", "time (mikro s)", "time (\ufffds)", "time (some ms)", "time (ms) (1e-3)"),
    ],
)
def test_a_unit_counts_only_if_the_whole_header_is_understood(header):
    assert "--unit" in refusal(f"n,{header} / 100,15")
    assert list(imported(f"n,{header} / 100,15", unit="us").values()) == [{100: 15e-6}]


@pytest.mark.parametrize(
    ("header", "name"),
    [
        *(("sqrt_ms", "sqrt"), ("log_write_time_ms", "log_write"), ("gemm (fp32) (ms)", "gemm (fp32)")),
        *(("A* (ms)", "A*"), ("A*B (ms)", "A*B"), ("sort_1000_ms", "sort_1000"), ("time (avg ms)", "k")),
        *(("O(n^2) (ms)", "O(n^2)"), ("conv3x100_ms", "conv3x100")),
    ],
)
def test_a_name_beside_a_unit_is_understood(header, name):
    assert imported(f"n,{header} / 100,15") == {(name, None): {100: 0.015}}


@pytest.mark.parametrize("header", ["ln(time_ms)", "log_time_s", "1/time (s)", "time (ms) (log)"])
def test_a_function_of_the_time_is_no_time(header):
    assert "no column is a time" in refusal(f"n,{header} / 100,1.5")


def test_a_refusal_shows_the_columns_and_commands_that_work(cli):
    message = refusal(TRITON, arch="cuda0", label="a b")
    assert "   2  Triton  12    a size, a parameter, a time or a rate" in message
    as_times, as_rates = commands_in(message)
    assert as_times == ["k.csv", "--arch", "cuda0", "--label", "a b", "--unit", "ms"]
    assert cli("import", *as_rates).exit_code == 0
    assert perfmodels.load("Torch")["cuda0"].times == pytest.approx([8000 / 6e9] * 2)


@pytest.mark.parametrize(
    ("text", "options", "seconds"),
    [
        ("bytes,MB/s / 1000,400", {"unit": "MB/s"}, 2.5e-6),
        ("bytes,t_us,Bandwidth (GB/s) / 1000,9,0.4", {"unit": "GB/s"}, 2.5e-6),
        ("n,GFLOPS / 1000,4", {"unit": "GFLOP/s", "work": "2*n^3"}, 0.5),
        ("n,Elem/s / 1000,2.0M", {"unit": "elem/s"}, 5e-4),
        ("n,score / 1000,4", {"unit": "ops/ms"}, 2.5e-4),
        ("size,score / 1000,4", {"unit": "GB/s", "size_unit": "bytes"}, 2.5e-7),
    ],
)
def test_a_rate_gives_the_time_of_its_work(text, options, seconds):
    assert list(imported(text, **options).values()) == [{1000: seconds}]


def test_a_rate_needs_its_work_and_keeps_it():
    assert "--work" in refusal(TRITON, unit="GB/s")
    imported(TRITON, unit="GB/s", work="12*n")
    (series,) = perfmodels.load("Triton").series
    assert [entry.moved_bytes / entry.time for entry in series.entries] == pytest.approx([12e9, 24e9])


def test_a_header_of_too_many_words_is_named(cli):
    message = refusal("n Heap Shell v2 / 100 12 30 / 200 25 70")
    assert "'n Heap Shell v2' has 4 words for 3 columns" in message
    assert cli("import", *commands_in(message)[0]).exit_code == 0


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("n,time_s,foo / 1,1,7 / 1,1,9 / 2,2,31 / 2,2,33", ("k", None)),
        ("n,foo,time_s / 1,7,1 / 2,7,2 / 4,9,3", ("k", None)),
        ("n,time_s,foo / 1,1,7 / 1,5,9 / 2,2,7 / 2,9,9", ("k", None, "foo")),
        ("n,foo,time_s / 1,0.1,1 / 1,0.2,1 / 2,0.1,2 / 2,0.2,2", ("k", None, "foo")),
    ],
)
def test_a_parameter_is_swept_and_a_result_is_not(text, key):
    assert list(imported(text)) == [key]


def test_unlike_rows_are_not_pooled_for_lack_of_evidence(cli):
    text = "n,time_s,foo / 1,1,7 / 1,5,9 / 2,2,31 / 2,9,33"
    chosen, measured = commands_in(refusal(text))
    assert (chosen[1:], measured[1:]) == (["--param-column", "foo"], ["--ignore-column", "foo"])
    assert list(imported(text, param_column="foo", dry_run=True)) == [("k", None, "foo")]
    assert imported(text, ignore_column="foo") == {("k", None): {1: 3, 2: 5.5}}


def test_the_given_unit_overrules_a_header_whatever_else_is_imported():
    assert imported("n,time (s) / 1,5 / 1,7", unit="us", dry_run=True) == {("k", None): {1: 6e-6}}
    Path("bare.csv").write_text("n,time\n1,5\n")
    both = perfmodels.import_files("k.csv", "bare.csv", unit="us")
    assert contents(both) == {("k", None): {1: 6e-6}, ("bare", None): {1: 5e-6}}
    assert "--unit overrules the unit in 'time (s)'." in both.notes


def test_an_import_says_how_it_read_the_file(cli):
    Path("k.csv").write_text("n,threads,time (us)\n100,2,15\n")
    reading = "k.csv: size from 'n'; time from 'time (us)'; settings from 'threads'. For example, 'k' takes 15.0 µs"
    assert reading in cli("import", "k.csv").stdout


def test_replace_drops_what_that_very_file_held_before():
    Path("other").mkdir()
    imported("n,time_s / 3,9", "other/k.csv")
    imported("n,time_s / 1,2 / 2,6")
    imported("n,time_s / 1,2 / 2,4")
    imported("n,time_s / 1,2 / 2,4", replace=True)
    assert perfmodels.load("k").series[0].times.tolist() == [2, 4, 9]


def test_two_cards_with_one_number_stay_apart_between_commands():
    text = (FIXTURES / "nvbench/states.csv").read_text()
    slower = text.replace("Toy GPU", "Old GPU").replace("4e-06", "5e-06")
    for one in (text, slower, slower, text):
        imported(one)
    cold = [one for one in perfmodels.load("copy").series if "timing" not in one.variant]
    assert {one.device["name"]: one.times[0] for one in cold} == {"Toy GPU": 4e-6, "Old GPU": 5e-6}


def test_two_commits_of_asv_stay_apart():
    (path,) = (FIXTURES / "asv").iterdir()
    Path("next.json").write_text(path.read_text().replace("0a1b2c3d", "ffffffff").replace("0.02]", "0.03]"))
    found = contents(perfmodels.import_files(path, "next.json", match="time_walk"))
    assert {key[1]: times[1000] for key, times in found.items()} == {"0a1b2c3d": 0.02, "ffffffff": 0.03}


def test_failed_runs_are_kept_on_request():
    text = json.dumps({"results": [{"command": "grep x", "mean": 2, "user": 0, "times": [1, 3], "exit_codes": [1, 1]}]})
    assert "--keep-failed" in refusal(text)
    assert imported(text, keep_failed=True) == {("grep x", None): {None: 2}}


def test_counters_as_c_prints_them():
    row = '{"name": "a/8", "iterations": 5, "real_time": 2, "cpu_time": 2, "time_unit": "s", "x": inf, "y": -nan}'
    assert imported(f'{{"benchmarks": [{row}]}}') == {("a", None): {8: 2}}


@pytest.mark.parametrize(
    "text",
    [
        "n=100 time=0.5 s / n=200 time=2 s",
        "N = 100, Elapsed time = 500 ms / N = 200, Elapsed time = 2000 ms",
        "size: 100 | time (s): 0,5 / size: 200 | time (s): 2,0",
        "12:00:01 INFO n=100 time_s=0.5 ok=true / 12:00:02 INFO n=200 time_s=2 ok=true",
        "Run 1: n=100 t=0.5s / Run 2: n=200 t=2s",
    ],
)
def test_a_programs_own_lines(text):
    assert imported(text, "k.log") == {("k", None): {100: 0.5, 200: 2}}


def test_a_log_with_such_lines_does_not_spoil_a_folder():
    Path("runs").mkdir()
    Path("runs/job.log").write_text("nodes=4 time=30\n")
    Path("runs/k.csv").write_text("n,time_s\n1,2\n")
    assert list(perfmodels.import_files("runs").files) == [str(Path("runs/k.csv"))]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"PK\x03\x04\x14\x00", "a workbook"),
        (b'{"traceEvents": []}', "a Chrome trace"),
        (b"ncalls  tottime  percall  cumtime  percall name\n1 0.5 0.5 0.5 0.5 f\n", "cProfile"),
        (b"| Elements | Ref Time | Ref Noise | Cmp Time |\n| 2^16 | 6 us | 2% | 7 us |\n", "nvbench_compare"),
    ],
)
def test_a_known_format_is_refused_by_its_name(content, name):
    Path("file").write_bytes(content)
    with pytest.raises(perfmodels.DataError, match=f"it is [^.]*{name}"):
        perfmodels.import_files("file")


@pytest.mark.parametrize(
    ("file", "symbol", "amounts"),
    [
        ("go/walk.txt", "Walk", [16]),
        ("jmh/table.txt", "B.walk", [1600]),
        ("pytorch/step.txt", "aten::mm", [16384]),
        ("asv", "b.peakmem_walk", [2048]),
    ],
)
def test_memory_is_kept(file, symbol, amounts):
    perfmodels.import_files(FIXTURES / file)
    assert perfmodels.load(symbol, metric="memory").series[0].times.tolist()[:1] == amounts


def test_a_header_and_a_column_that_state_different_units_are_a_question():
    text = "n,time (s),unit / 1,5,ms / 2,9,ms"
    (command,) = commands_in(refusal(text))
    assert command[1:] == ["--ignore-column", "unit"]
    assert imported(text, ignore_column="unit", dry_run=True) == {("k", None): {1: 5, 2: 9}}
    assert imported(text.replace("(s)", "(ms)")) == {("k", None): {1: 0.005, 2: pytest.approx(0.009)}}


def test_the_way_forward_keeps_the_rate_that_the_user_gave():
    (command,) = commands_in(refusal("n,rate / 100,5 / 200,8", unit="GFLOP/s", work="2*n^3"))
    assert command[-2:] == ["--time-column", "rate"]
