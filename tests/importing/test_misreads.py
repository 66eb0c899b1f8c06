"""Files that look as if they said something else. ` / ` separates lines."""

import json
import re

import pytest

import perfmodels
from support import ROOT, TESTS, contents
from support import imported as read


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("time (micro seconds)", 15e-6),
        ("time (milli sec)", 15e-3),
        ("time_nano_sec", 15e-9),
        ("time (µ s)", 15e-6),
        (r"time ($\mu$s)", 15e-6),
        ("time (&micro;s)", 15e-6),
    ],
)
def test_a_prefix_counts_however_it_is_written(header, seconds):
    assert read(f"n,{header} / 100,15") == {("k", None): {100: seconds}}


@pytest.mark.parametrize("header", ["time (?s)", "time_m_sec", "time (pico seconds)", "time (1e-3 s)"])
def test_a_unit_that_is_not_understood_is_asked_for(header):
    with pytest.raises(perfmodels.DataError, match=re.escape(header)):
        read(f"n,{header} / 100,15")
    assert list(read(f"n,{header} / 100,15", unit="us").values()) == [{100: 15e-6}]


def test_a_logarithm_is_no_time():
    with pytest.raises(perfmodels.DataError, match="no column is a time"):
        read("n,log10(time_s) / 100,1.5")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bytes,t.usec.,Mbytes.sec / 1000,2.5,400 / 10000,12.5,800", {1000: 2.5e-6, 10000: 12.5e-6}),
        ("| Elements | GPU Time | Elem/s | / | 2^10 = 1024 | 4.00 us | 256.0M |", {1024: 4e-6}),
        ("n,samples,time_s / 10,900,2 / 20,500,3 / 40,50,4", {10: 2, 20: 3, 40: 4}),
        ("n,X.repetitions,time_s / 10,900,2 / 20,900,3 / 40,50,4", {10: 2, 20: 3, 40: 4}),
        ("n,time_s,Rank,Gen 0 / 10,2,1,0 / 20,3,2,0 / 40,4,3,5", {10: 2, 20: 3, 40: 4}),
        ("n,loops,total_s / 100,1000,1 / 200,500,1 / 400,250,1", {100: 1e-3, 200: 2e-3, 400: 4e-3}),
        ("n,time_s,exit_code / 100,1,0 / 200,4,0 / 400,0.01,137", {100: 1, 200: 4}),
        ("n,time_s,ok / 100,1,1 / 200,4,1 / 400,0.01,0", {100: 1, 200: 4}),
        ("n,warmup,time_s / 1,True,9 / 1,False,2 / 2,True,9 / 2,False,3", {1: 2, 2: 3}),
        ("n,time / 1,1-02:00:00 / 2,0 days 00:00:01.5 / 3,2m1.500s / 4,>60", {1: 93600, 2: 1.5, 3: 121.5}),
    ],
)
def test_one_curve(text, expected):
    ((key, times),) = read(text).items()
    assert (key[1:], times) == ((None,), expected)


def test_a_result_behind_the_times_is_no_size():
    table = "| Command | Mean [ms] | Min [ms] | Relative | / | a | 1.5 | 1 | 1.00 | / | b | 3 | 2 | 2.00 |"
    assert list(read(table).values()) == [{None: 0.0015}, {None: 0.003}]


def test_timestamps_are_no_durations():
    table = "Rep# T1 T2 deltaT / 1 1700000000.1 1700000000.1005 0.0005 / 2 1700000001.1 1700000001.1005 0.0005"
    assert list(read(table, unit="s").values()) == [{None: 5e-4}]


def test_a_corrected_file_replaces_its_import():
    read("n,time_s / 1,2 / 2,6")
    read("n,time_s / 1,2 / 2,4", replace=True)
    assert perfmodels.load("k").series[0].times.tolist() == [2, 4]


def test_lambdas_are_named_by_their_ids():
    def case(name, number):
        params = {"f": f"UNSERIALIZABLE[<function <lambda> at 0x{number}>]", "n": 10}
        return {"name": f"test_a[{name}-10]", "params": params, "stats": {"mean": number, "rounds": 1}}

    for cases in ([case("quick", 1), case("slow", 5)], [case("slow", 5)]):
        found = read(json.dumps({"machine_info": {}, "benchmarks": cases}), "a.json", dry_run=True)
        assert found["test_a", "slow"] == {10: 5}


def test_one_sided_osu_tests_stay_apart():
    table = "# OSU MPI_{}-CUDA Latency Test v7.4 / # Synchronization: {} / # Size Latency (us) / 1 {}"
    tests = [("Put", "MPI_Win_flush", 1), ("Get", "MPI_Win_flush", 2), ("Get", "MPI_Win_fence", 3)]
    found = read(" / ".join(table.format(*test) for test in tests), "osu.txt")
    assert sorted((symbol, times[1]) for (symbol, _), times in found.items()) == [
        ("osu_get_latency", 2e-6),
        ("osu_get_latency", 3e-6),
        ("osu_put_latency", 1e-6),
    ]


def test_a_kokkos_region_under_its_newer_key():
    timer = '{{"{}-name": "{}", "call-count": 2, "total-time": {}}}'
    region, kernel = timer.format("region", "r", 8), timer.format("kernel", "k", 2)
    lists = f'"region-perf-info": [{region}], "kernel-perf-info": [{kernel}]'
    found = read(f'{{"kokkos-kernel-data": {{"total-app-time": 9, {lists}}}}}', "k.json")
    assert found == {("r", "region"): {None: 4}, ("k", None): {None: 1}}


def test_mpi_calls_are_no_kernels():
    with pytest.raises(perfmodels.DataError, match="no table of kernels"):
        read("Time (%),Total Time (ns),Instances,Avg (ns),Source,Name / 100.0,5000,5,1000.0,MPI_P2P_EVENTS,MPI_Send")


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("imb/two.txt", {"imb_pingpong": {1000: 2.5e-6, 10000: 12.5e-6}, "imb_bcast": {1000: 4e-6, 10000: 15e-6}}),
        ("nccl/all-reduce.txt", {"nccl_all_reduce": {1024: 20.5e-6, 2**20: 52.4e-6}}),
        ("jmh/commas.csv", {"a.B.walk": {100: 250e-6, 1000: 2.5e-3}}),
        ("jmh/throughput.json", {"a.B.walk": {100: 250e-6}}),
        ("pyperf/timeit.json", {"walk": {None: 0.003}}),
        ("jmh/table.txt", {"B.walk": {100: 250e-6, 1000: 2.5e-3}}),
        ("pairs/log.txt", {"gemm": {100: 0.5, 200: 4}, "fft": {100: 0.012}}),
        ("pytorch/step.txt", {"aten::mm": {None: 250e-6}, "void fill<float, 4>(int, floa...": {None: 100e-6}}),
        ("go/walk.txt", {"Walk": {100: 2.5e-6, 1000: 26e-6}}),
        ("criterion/walk.txt", {"walk": {100: 2.5e-6, 10**15: 1.001}}),
    ],
)
def test_other_tools(file, expected):
    found = contents(perfmodels.import_files(TESTS / "fixtures/imports" / file))
    assert {key[0]: times for key, times in found.items()} == expected


@pytest.mark.parametrize("file", ["screen.txt", "states.csv"])
def test_nvbench_tables(file):
    result = perfmodels.import_files(TESTS / "fixtures/imports/nvbench" / file)
    cold, batch = {1024: 4e-6, 2**20: 40e-6}, {1024: 2e-6, 2**20: 38e-6}
    assert contents(result) == {("copy", "F32"): cold, ("copy", "batch, F32"): batch}
    first = result.histories[0].series[0]
    assert (first.arch, first.entries[0].samples, first.entries[0].stddev) == ("cuda1", 500, pytest.approx(2e-7))


def test_osu_with_several_windows():
    (history,) = perfmodels.import_files(TESTS / "fixtures/imports/osu/windows.txt").histories
    assert {entry.params["window"]: entry.time for entry in history.series[0].entries} == {1: 1e-6, 2: 5e-7}


def test_a_go_benchmark_that_prints():
    assert read("BenchmarkLoud/8-2 \thello / hello / 1000 \t 250 ns/op") == {("Loud", None, "threads"): {8: 250e-9}}


def test_a_named_column_makes_it_a_plain_table():
    options = {"time_column": "Score", "size_column": "Param: size", "unit": "ms"}
    text = "Benchmark,Mode,Threads,Samples,Score,Param: size / walk,avgt,1,5,2,100 / walk,avgt,1,5,4,200"
    assert list(read(text, **options).values()) == [{100: 0.002, 200: 0.004}]


def test_a_coefficient_of_variation_needs_no_unit():
    rows = ["a/8,5,1,1,us", "a/8,5,3,3,us", "a/8_mean,2,2,2,us", "a/8_stddev,2,1.4,1.4,us", "a/8_cv,2,0.7,0.7,"]
    assert list(read(" / ".join(["name,iterations,real_time,cpu_time,time_unit", *rows])).values()) == [{8: 2e-6}]


def test_a_grouped_parameter_is_not_taken_for_a_decimal():
    with pytest.raises(perfmodels.DataError, match="line 2: expected parameters without thousands"):
        read("MODE;benchmark;Threads;Score;Unit;Param: size / avgt;walk;1;0,5;ms/op;1.000")


def test_no_group_is_possessive():
    """Python 3.11.0 to 3.11.4 match those wrongly. An atomic group means the same."""
    possessive = re.compile(r"(?<!\\)\)([*+?]|\{+[0-9,]+\}+)\+")
    sources = [path for folder in ("perfmodels", "calibration", "cli") for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if possessive.search(path.read_text())] == []


@pytest.mark.parametrize(("header", "options"), [("Elapsed", {}), ("CPUTime", {}), ("time", {"time_column": "time"})])
def test_hours_as_slurm_prints_them(header, options):
    assert list(read(f"n,{header} / 1,02:10:00 / 2,01:07:30", **options).values()) == [{1: 7800, 2: 4050}]


def test_a_time_of_day_is_no_duration():
    with pytest.raises(perfmodels.DataError):
        read("n,time / 1,09:10:00 / 2,09:10:30")
