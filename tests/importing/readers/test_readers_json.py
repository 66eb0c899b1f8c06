"""The readers of benchmark tools: Google Benchmark, nvbench, pytest-benchmark, hyperfine and Extra-P."""

import copy
import json
import math
import statistics

import pytest

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.axes import with_numbers
from perfmodels.importing.reader import Hints
from perfmodels.importing.readers import pytest_benchmark
from perfmodels.importing.readers.extrap import json_file as extrap_json
from perfmodels.importing.readers.extrap import text as extrap_text
from perfmodels.importing.readers.gbench import json_file as gbench_json
from perfmodels.importing.readers.gbench import names as gbench_names
from perfmodels.importing.readers.gbench import text as gbench_text
from perfmodels.importing.readers.hyperfine import exports as hyperfine
from perfmodels.importing.readers.hyperfine.exports import templates
from perfmodels.importing.readers.nvbench import json_file as nvbench
from support import TESTS, corpus

IMPORTS = TESTS / "fixtures" / "imports"
READERS = [m.READER for m in (gbench_json, nvbench, pytest_benchmark, hyperfine, extrap_json, gbench_text, extrap_text)]
FORMATS = {reader.name for reader in READERS}
FIXTURES = sorted(str(path.relative_to(IMPORTS)) for name in FORMATS for path in (IMPORTS / name).iterdir())
CONSOLE = "Benchmark Time CPU Iterations\n"


def claims(content):
    return [reader for reader in READERS if reader.recognises(Document("-", content))]


def parse(content, **hints):
    content = content if isinstance(content, bytes | str) else json.dumps(content)
    content = content if isinstance(content, bytes) else content.encode()
    (reader,) = claims(content)
    (report,) = reader.read(Document("-", content), Hints(**hints))
    return report


def text(name):
    return (IMPORTS / name).read_text()


def find(report, name, arch=..., variant=None, **axes):
    (timing,) = [
        one
        for one in report.timings
        if (one.name, one.axes, one.variant) == (name, axes, variant or {}) and arch in (..., one.arch)
    ]
    return timing


def near(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def test_gbench_json_keeps_repetitions_and_never_counts_aggregates():
    report = parse(text("gbench/repetitions.json"))
    assert len(report.timings) == 3
    assert find(report, "BM_scan", None, n=64).raw == near([10e-6, 14e-6])
    summed = find(report, "BM_scan", n=512)
    assert (summed.mean, summed.stddev, summed.calls, summed.raw) == (near(90e-6), near(4e-6), 5, None)
    assert find(report, "BM_mul<float>/tiled", "cpu:4", m=8, k=32).raw == near([700e-9])
    assert report.skipped == [
        ("BM_scan/4096", "the benchmark failed: 'no memory'"),
        ("BM_avx/8", "the benchmark skipped itself: 'no AVX'"),
    ]


def test_old_gbench_json_has_only_suffixes_and_abbreviates():
    report = parse(text("gbench/old.json"))
    assert [(one.name, one.axes, one.calls) for one in report.timings] == [
        ("BM_copy", {"n": 8192}, 2),
        ("BM_copy", {"n": 1_000_000}, 1),
        ("BM_pair", {"arg0": 2, "arg1": 16}, 1),
    ]
    unitless = text("gbench/old.json").replace("time_unit", "other")
    with pytest.raises(DataError, match="--unit"):
        parse(unitless)
    assert find(parse(unitless, unit=1e-9), "BM_copy", n=8192).mean == near(420e-9)


@pytest.mark.parametrize(
    ("name", "threads", "expected"),
    [
        ("BM/8/min_time:0.500/min_warmup_time:1.000/repeats:3/process_time/real_time", None, ("BM", {"n": 8}, None)),
        ("BM/iterations:100", None, ("BM", {}, None)),
        ("BM/-3/manual_time/threads:1", None, ("BM", {"n": -3}, 1)),
        ("BM/threads:4/size:9", None, ("BM", {"threads": 4, "size": 9}, None)),
        ("BM/size:9/threads:4", 1, ("BM", {"size": 9, "threads": 4}, None)),
        ("Fixture<a::b>/Case/7/text", None, ("Fixture<a::b>/Case/text", {"n": 7}, None)),
    ],
)
def test_gbench_names(name, threads, expected):
    assert gbench_names.parse(name, threads)[:3] == expected


def test_gbench_console():
    report = parse(text("gbench/console.txt"))
    assert [(one.name, one.axes, one.raw) for one in report.timings] == [
        ("BM_scan", {"n": 64}, near([10e-6, 14e-6])),
        ("BM_scan", {"n": 512}, near([90e-6])),
        ("BM_map<int, long>", {"n": 8}, near([250e-9])),
        ("BM_running_mean", {}, near([31e-9])),
    ]
    assert report.timings[1].rounding == near(0.5e-6)
    assert report.skipped == [("BM_scan/4096", "the benchmark failed: 'no memory'")]
    assert parse("".join(f"7: {line}\n" for line in text("gbench/console.txt").splitlines())) == report


def test_gbench_console_oddities():
    assert parse("Benchmark Time(ns) CPU(ns) Iterations\nBM_a/8 120 110 5000\n").timings[0].mean == near(120e-9)
    assert parse("BM_a/8 12 ms 11 ms 50\nBM_a/16 24 ms 2").skipped[0][1] == "the line is not a whole row"
    real = parse(CONSOLE + "BM_mean 5 ns 5 ns 900\nBM_stddev 9 ns 9 ns 400\n")
    assert [one.name for one in real.timings] == ["BM_mean", "BM_stddev"]
    (summed,) = parse(CONSOLE + "BM_a_mean 5 s 5 s 4\nBM_a_stddev 1 s 1 s 4\nBM_a_cv 20 % 20 % 4\n").timings
    assert (summed.name, summed.mean, summed.stddev, summed.calls) == ("BM_a", 5, 1, 4)
    timers = parse(CONSOLE + "BM_a/8 5 s 5 s 4\nBM_a/8/manual_time 1 s 5 s 4\n").timings
    assert [one.variant for one in timers] == [{"manual_time": "no"}, {"manual_time": "yes"}]
    with pytest.raises(DataError, match="--decimal"):
        parse(CONSOLE + "BM_a/8 1,234 s 1,200 s 4\n")
    assert parse(CONSOLE + "BM_a/8 1,234 s 1,200 s 4\n", decimal=".").timings[0].mean == 1234


def test_gbench_csv_also_from_a_spreadsheet():
    clean = text("gbench/table.csv")
    german = clean.replace(",", ";").replace(".", ",").replace('"', "")
    turned = "\n".join(",".join(reversed(line.split(","))) for line in clean.splitlines())
    for content in (clean, german, turned.replace("real_time", " Real Time ")):
        report = parse(content)
        assert [one.raw for one in report.timings] == [near([10.25e-6, 13.75e-6]), near([90125.5e-9])]
        assert report.skipped == [("BM_scan/4096", "the benchmark failed: 'no memory'")]


def test_nvbench():
    report = parse(text("nvbench/format-1.json"))
    cold = find(report, "reduce", "cuda0", T="F32", Elements=1024)
    assert (cold.mean, cold.stddev, cold.calls, cold.device) == (2e-5, near(1e-6), 200, {"name": "Card A"})
    assert cold.facts == {"moved_bytes": 4096}
    batch = find(report, "reduce", "cuda0", {"timing": "batch"}, T="F32", Elements=1024)
    assert (batch.mean, batch.stddev, batch.calls) == (1.5e-5, None, 900)
    assert find(report, "reduce", "cuda1", T="F32", Elements=4096).stddev is None
    host = find(report, "host_sum", "cpu", Elements=64)
    assert (host.mean, host.stddev, host.calls) == (7e-6, 1e-6, 30)
    assert [reason for _, reason in report.skipped] == ["nvbench skipped it: 'Too narrow.'"]
    assert parse(text("nvbench/format-1.json"), size_column="Items").timings[0].axes["Items"] == 2048
    old = find(parse(text("nvbench/2021.json")), "fill", "cuda0", Elements=256)
    assert (old.mean, old.stddev, old.calls) == (3e-5, near(3e-6), 50)


def test_pytest_benchmark():
    report = parse(text("pytest-benchmark/params.json"))
    assert find(report, "test_pack", n=10, mode="fast").raw == [0.001, 0.003]
    saved = find(report, "test_pack", n=20, mode="fast")
    assert (saved.mean, saved.stddev, saved.calls, saved.raw) == (0.005, near(0.001 * 2**0.5), 2, None)
    assert find(report, "test_flip", shape0=4, shape1=8).mean == 0.02
    assert [find(report, f"test_{file}.py::test_load").mean for file in "ab"] == [0.2, 0.6]
    assert report.machine["processor"] == "Test CPU"
    assert find(parse(text("pytest-benchmark/ids-only.json")), "test_walk", param=200).mean == 0.004


def cases(*params, data=None):
    stats = {"mean": 2, "stddev": 1, "rounds": 3, "data": data}
    rows = [{"name": f"test_a[{index}]", "params": one, "stats": stats} for index, one in enumerate(params)]
    return parse({"machine_info": {}, "benchmarks": rows}).timings


def test_pytest_benchmark_keeps_cases_apart_and_ignores_edited_rounds():
    lambdas = [{"f": f"UNSERIALIZABLE[<function <lambda> at 0x{address}>]", "on": True} for address in ("a1", "b2")]
    assert [one.axes for one in cases(*lambdas)] == [{"f": f, "on": "True"} for f in "01"]
    assert [one.variant for one in cases({"x": [0] * 20}, {"x": [1] * 20})] == [{"id": "0"}, {"id": "1"}]
    (edited,) = cases({}, data=[1, "and so on"])
    assert (edited.mean, edited.calls, edited.raw) == (2, 3, None)


def test_hyperfine():
    scan = parse(text("hyperfine/scan.json"))
    assert [one.name for one in scan.timings] == ["pack -1 part{n}", "squash -1 part{n}"] * 2
    assert find(scan, "squash -1 part{n}", n=2).raw == [0.5, 1]
    lists = parse(text("hyperfine/lists.json"))
    assert find(lists, "{tool} --bytes {size}", size=2 * 2**20, tool="sum").raw == [1.5, 2.5]
    assert [what for what, _ in lists.skipped] == ["1 of 3 runs of sum --bytes 2M", "crc --bytes 2M"]
    assert "4K is 4,096" in lists.notes[0]
    assert find(parse(text("hyperfine/one-parameter.json")), "count {parameter}", parameter=20).raw == [0.2]
    row = find(parse(text("hyperfine/scan.csv")), "cut -f1,2 rows{n}", n=200)
    assert (row.mean, row.stddev, row.calls) == (0.025, 0.003, None)
    turned = parse("parameter_n; Mean; Command; stddev; user; system\n5;0,125;seq 5;0;0;0\n")
    assert find(turned, "seq {n}", n=5).mean == 0.125


@pytest.mark.parametrize("template", ["run {n}", "run 1{n}1 -j1 {n}", "fixed name", "sha1sum -{n} 10 11", "{n}{n}"])
def test_hyperfine_templates_are_found_among_like_digits(template):
    runs = [(template.format(n=n), {"n": n}) for n in ("1", "10", "11")]
    assert templates(runs) == [template] * 3


def test_one_hyperfine_value_replaces_only_whole_words():
    assert templates([("md5sum 5", {"n": "5"})]) == ["md5sum {n}"]


def test_settings_become_numbers_unless_two_would_merge():
    rows = [{"v": "3.1", "a": "2kB", "b": "5m"}, {"v": "3.10", "a": "1e3", "b": "nan"}]
    assert with_numbers(rows, []) == [{"v": "3.1", "a": 2000, "b": "5m"}, {"v": "3.10", "a": 1000, "b": "nan"}]


@pytest.mark.parametrize("name", [name for name in FIXTURES if name.startswith("extrap") and "two" not in name])
def test_extrap_layouts_agree(name):
    if "nounit" in name:
        with pytest.raises(DataError, match="--unit"):
            parse(text(name))
    report = parse(text(name), unit=1e-6 if "nounit" in name else 60)
    assert [(one.name, one.axes, one.raw) for one in report.timings] == [
        ("step", {"n": 10}, near([1.5e-6, 2.5e-6])),
        ("step", {"n": 20}, near([4e-6])),
    ]


def test_extrap_text():
    content = text("extrap/two-parameters.txt")
    report = parse(content)
    assert find(report, "main", p=2, n=200).raw == near([0.02, 0.022, 0.024])
    assert find(report, "main->solve #1", p=4, n=100).raw == near([0.003])
    assert report.skipped == [("metric visits", "it is not a time")]
    assert [one.mean for one in parse(content, time_columns=("Visits",), unit=1).timings] == [1, 1, 1]
    assert find(parse(content.replace("main->solve #1", "main")), "main #2", p=4, n=100).raw == near([0.003])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DATA 6\n", "", "line 8: 'main' has 2 DATA lines for 3 points"),
        ("DATA 6", "DATA -6", "line 10: expected times from 0 up"),
        ("DATA 6", "DATA 6,5", "line 10: expected finite numbers"),
        ("22 24", "22\n24", "line 10: expected DATA or POINTS"),
        ("( 4 100 )", "( 4 )", "line 4: expected points of 2 numbers"),
        ("[ms]", "min", "--unit"),
    ],
)
def test_extrap_text_errors(old, new, message):
    with pytest.raises(DataError, match=message):
        parse(text("extrap/two-parameters.txt").replace(old, new))


def metrics(*names):
    return parse("\n".join(json.dumps({"params": {"n": 1}, "metric": name, "value": 2}) for name in names), unit=1)


def test_extrap_metrics():
    assert not metrics("bytes_per_s", "GB/s", "flop_s", "time_steps", "PAPI_TOT_INS", "time %").timings
    assert [one.mean for one in metrics("cost", "visits").timings] == [2]
    assert [(one.variant, one.mean) for one in metrics("runtime", "wait (ms)", "cost").timings] == [
        ({"metric": "runtime"}, 2),
        ({"metric": "wait (ms)"}, 0.002),
    ]
    with pytest.raises(DataError, match="--time-column"):
        metrics("alpha", "beta")


def test_a_damaged_record_is_not_dropped():
    with pytest.raises(DataError, match="outside any whole JSON object"):
        parse(text("extrap/lines.jsonl").replace("\n{", "\n", 1))


@pytest.mark.parametrize("name", [name for name in FIXTURES if name.endswith(".json")])
def test_cut_json_is_called_broken(name):
    with pytest.raises(DataError, match="the JSON is broken"):
        parse(text(name)[: len(text(name)) // 2])


def places(value):
    for key in list(value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", [name for name in FIXTURES if name.endswith(".json")])
def test_wrong_json_values_give_our_error_or_sane_timings(name):
    root, (reader,) = json.loads(text(name)), claims(text(name).encode())

    def timings():
        reports = reader.read(Document("-", json.dumps(root).encode()), Hints(unit=1))
        return [one for report in reports for one in report.timings]

    whole, outcomes = timings(), set()
    assert whole
    wrong = [None, True, -1, math.nan, math.inf, 10**400, "", "\ud800", [], [[1]], {}]
    for index, (parent, key) in enumerate(list(places(root))):
        kept = parent[key]
        for value in wrong[index % 3 :: 3]:
            parent[key] = copy.copy(value)
            try:
                found = timings()
            except DataError:
                outcomes.add("refused")
            else:
                outcomes.add("read" if found else "empty")
                assert all(0 <= one.mean < math.inf and one.name.encode() for one in found)
        parent[key] = kept
    assert outcomes >= {"refused", "read"}
    assert [one.mean for one in timings()] == [one.mean for one in whole]


def test_the_corpus_is_claimed_only_by_its_own_readers():
    for path in corpus("corpus").glob("*/**/*"):
        if path.is_file():
            folder = path.relative_to(corpus("corpus")).parts[0]
            assert [reader.name for reader in claims(path.read_bytes())] == [folder] * (folder in FORMATS), path


GRID = "copy_sweep_grid_shape"


@pytest.mark.parametrize(
    ("file", "name", "where", "calls", "mean"),
    [
        ("gbench/range-repetitions.json", "BM_sort", {"n": 4096}, 3, 470.399e-6),
        ("gbench/range-repetitions.json", "BM_memcpy", {"n": 262144}, 3, 30332.8e-9),
        ("gbench/range-repetitions-console.txt", "BM_sort", {"n": 4096}, 3, 470.333e-6),
        ("gbench/range-repetitions.csv", "BM_sort", {"n": 4096}, 2, 714.631e-6),
        ("gbench/named-args-threads-error.json", "BM_gemv<double>", {"m": 256, "n": 128}, 1, 87.913e-6),
        ("gbench/2019-no-args.json", "fib_10", {}, 1, 214.99e-9),
        ("nvbench/v1-axes.json", GRID, {"arch": "cuda1", "BlockSize": 256, "NumBlocks": 1024}, 447, 1120.503e-6),
        ("nvbench/v1-axes.json", "single_float64_axis", {"arch": "cuda0", "Duration": 0.0005}, 994, 503.456e-6),
        ("nvbench/2021-axes.json", GRID, {"arch": "cuda0", "BlockSize": 64, "NumBlocks": 64}, 71, 7059.958e-6),
        ("pytest-benchmark/v5-parametrized.json", "test_sorted", {"n": 1000}, 12, 122.169e-6),
        ("pytest-benchmark/v5-saved-no-data.json", "test_sorted", {"n": 1000}, 12, 122.169e-6),
        ("pytest-benchmark/v3-no-params.json", "test_fib_1", {}, 68536, 149.956e-9),
        ("pytest-benchmark/v2.5-saved.json", "test_xfast_parametrized", {"param": 0}, 9710, 261.205e-9),
        ("hyperfine/scan.json", "seq {n}", {"n": 300000}, 8, 18.702e-3),
        ("hyperfine/scan.csv", "seq {n}", {"n": 300000}, None, 18.702e-3),
        (
            "hyperfine/two-lists-suffixes.json",
            "head -c {size} /dev/zero | {tool}",
            {"size": 2**24, "tool": "md5sum"},
            5,
            107.741e-3,
        ),
        ("hyperfine/decimal-scan-named.json", "sleep {delay}s", {"delay": 0.03}, 5, 34.303e-3),
        ("extrap/one-parameter.txt", "compute", {"x": 20}, 6, 81.8773),
        ("extrap/no-metric.txt", "met1", {"p": 1000}, 5, 4.02),
        ("extrap/bare-points.txt", "met1", {"p": 1000}, 5, 4.02),
        ("extrap/relearn-two-parameters.txt", "main()", {"p": 32, "n": 5000}, 2, 406.039),
        ("extrap/nested.json", "sweep", {"x": 4}, 5, 3.5),
        ("extrap/ids.json", "sweep", {"x": 4}, 5, 3.5),
        ("extrap/two-parameters.jsonl", "root", {"x": 4, "y": 10}, 5, 48663.507),
        ("extrap/value-lists.jsonl", "test", {"x": 2, "y": 1}, 5, 5),
        ("extrap/talpas.txt", "compute", {"x": 20}, 5, 81.7443),
    ],
)
def test_corpus_right_values(file, name, where, calls, mean):
    timing = find(parse(corpus("corpus", file).read_bytes(), unit=1), name, **where)
    assert (timing.calls, timing.mean) == (calls, pytest.approx(mean, rel=2e-5, abs=0))


def test_corpus_counts_and_spreads():
    def real(file):
        return parse(corpus("corpus", file).read_bytes(), unit=1)

    sort = find(real("gbench/range-repetitions.json"), "BM_sort", n=4096)
    assert statistics.stdev(sort.raw) == pytest.approx(56.729e-6, rel=2e-5)
    failed = real("gbench/named-args-threads-error.json").skipped
    assert [name for name, _ in failed] == [f"BM_fill/ones/1000000/threads:{count}" for count in (1, 2)]
    assert find(real("nvbench/v1-axes.json"), "simple", "cuda1").device == {"name": "Quadro GP100"}
    assert [len(real(f"pytest-benchmark/v5-{file}.json").timings) for file in ("parametrized", "saved-no-data")] == [
        14
    ] * 2
    timings = real("extrap/relearn-two-parameters.txt").timings
    assert (len({one.name for one in timings}), len(timings)) == (14, 14 * 25)
