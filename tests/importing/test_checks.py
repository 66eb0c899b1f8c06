"""A reading has to agree with the data. ` / ` separates lines."""

import pytest

import perfmodels
from support import imported


def entries(text, **options):
    """The seconds by symbol, variant, size and parameters."""
    imported(text, dry_run=True, **options)
    return {
        (history.symbol, series.variant_name, entry.size, *entry.params.items()): pytest.approx(entry.mean)
        for history in perfmodels.import_files("k.csv", dry_run=True, **options).histories
        for series in history.series
        for entry in series.entries
    }


def test_a_column_that_follows_from_two_others_is_no_axis():
    rows = [f"{n},{p},{n // p},{n // p // 10 + n // 200}" for n in (8000, 32000, 80000) for p in (1, 2, 3, 8)]
    found = entries(" / ".join(["darts,workers,darts_per_worker,time_ms", *rows]))
    assert found["k", None, 32000, ("workers", 8)] == 0.56


def test_counts_before_the_times_are_settings():
    found = entries(
        "nodes,cores_each,cells,setup,solve / 1,1,1000,0.5,2.5 / 1,2,2000,0.6,2.7 / 1,4,4000,0.8,3.1", unit="s"
    )
    assert {key[0] for key in found} == {"setup", "solve"}
    assert found["solve", None, None, ("cells", 2000), ("cores_each", 2), ("nodes", 1)] == 2.7


def test_a_counter_of_rows_is_no_size_but_a_count_of_workers_is():
    assert entries("Versuch,Zeit_Sekunden / 1,2.51 / 2,2.49 / 3,2.50 / 4,2.52") == {("k", None, None): 2.505}
    assert entries("essai,temps (s) / 1,3.0 / 2,2.1 / 3,2.4 / 4,2.0 / 5,2.5") == {("k", None, None): 2.4}
    assert entries("Kerne,Zeit (s) / 1,8 / 2,4.2 / 3,3 / 4,2.5")["k", None, 2] == 4.2
    assert len(entries("Versuch,Zeit (s) / 1,2.51 / 2,2.49 / 3,2.50", size_column="Versuch")) == 3


def test_a_shape_or_a_rate_is_no_name():
    rows = "100,serial,1,-,4 / 100,halo,2,2x1,2.2 / 100,halo,4,2x2,1.3 / 200,halo,2,2x1,8.5 / 200,halo,4,2x2,4.6"
    assert entries(f"n,version,ranks,grid,time (s) / {rows}")["k", "halo", 200, ("ranks", 4)] == 4.6
    rows = "0.200ms \t0.400 GB \t2000.00GB/s \t 60.00% \t add / 0.100ms \t0.150 GB \t1500.00GB/s \t 30.00% \t mul"
    assert entries(rows) == {("add", None, None): 2e-4, ("mul", None, None): 1e-4}


@pytest.mark.parametrize("header", ["Error-rate", "error", "accuracy"])
def test_a_column_that_explains_the_spread_is_a_setting(header):
    found = entries(f"len,{header},time / 1000,0.05,5s / 1000,0.10,15s / 1000,0.20,45s")
    assert sorted(found.values(), key=lambda value: value.expected) == [5, 15, 45]


def test_also_behind_the_times_and_with_repeats():
    rows = [
        f"{n},{n * slower + luck},{error}"
        for n in (10, 20)
        for slower, error in ((1, 0.1), (1.5, 0.001))
        for luck in (0, 0.2)
    ]
    assert entries(" / ".join(["n,time_s,residual", *rows]))["k", None, 20, ("residual", 0.001)] == 30.1


def test_a_rate_of_noisy_repeats_is_no_setting():
    assert entries("n,gflops,time_s / 10,10,2 / 10,20,1 / 20,10,8 / 20,20,4") == {
        ("k", None, 10): 1.5,
        ("k", None, 20): 6,
    }


def test_a_speed_up_and_an_efficiency_in_another_language_are_no_times():
    found = entries("threads,Medido,Ganho,Eficiência / 1,12,1,1 / 2,7.5,1.6,0.8 / 4,5,2.4,0.6", unit="s")
    assert {key[0] for key in found} == {"Medido"}


def test_tables_side_by_side():
    found = entries("n,a_ms,,n,b_ms / 1,2,,10,3 / 2,4,,20,6")
    assert found == {("a", None, 1): 2e-3, ("a", None, 2): 4e-3, ("b", None, 10): 3e-3, ("b", None, 20): 6e-3}


def test_a_parameter_that_is_called_count():
    text = "| Method | Count | Mean | StdDev | / |---|---|---|---| / "
    text += "| Walk | 100 | 1.0 us | 0.02 us | / | Walk | 110 | 1.1 us | 0.02 us |"
    assert entries(text) == {("Walk", None, 100): 1e-6, ("Walk", None, 110): 1.1e-6}


def test_blanks_that_begin_a_row_are_as_above():
    found = entries("len,noise,tool,time / 1000,0.1,alpha,5s / ,,beta,50s / 2000,0.1,alpha,10s / ,,beta,100s")
    assert found["beta", None, 2000, ("noise", 0.1)] == 100
    assert entries("n,time_s / 1,2 / 2,4 / ,6") == {("k", None, 1): 2, ("k", None, 2): 4}


def test_runs_that_are_far_apart_stay_apart():
    assert entries("n,time_s / 1,1 / 2,2 / 4,4 / 1,3 / 2,6 / 4,13")["k", "report 2", 4] == 13


def test_a_total_beside_falling_counts_is_a_question():
    text = "n,number,total_time_ms / 64,1000,3 / 128,500,3"
    with pytest.raises(perfmodels.DataError, match="--count-column number"):
        entries(text)
    assert entries(text, count_column="number") == {("k", None, 64): 3e-6, ("k", None, 128): 6e-6}
    assert entries(text, ignore_column="number") == {("k", None, 64): 3e-3, ("k", None, 128): 3e-3}


@pytest.mark.parametrize(
    ("text", "key", "seconds"),
    [
        ("N,time.ms.,Gflop.sec / 100,2,11 / 200,9,12", ("k", None, 200), 9e-3),
        ("size: 100, time: 12,75 ms / size: 200, time: 25,5 ms", ("k", None, 100), 12.75e-3),
        ("len\ttool\ttime / 1000\talpha\t5.5s / 1000\tbeta\t2m:05s / 2000\tbeta\t1h2m3s", ("beta", None, 1000), 125),
        (
            "| kernel | 1 thr | 2 thr | / |-|-|-| / | blur | 80.0 ms (1.00×) | 41.0 ms (1.95×) |",
            ("blur", None, 2),
            0.041,
        ),
        ("n,1 thread,2 threads / 10,4 s,2 s / 20,8 s,5 s", ("k", None, 20, ("threads", 2)), 5),
    ],
)
def test_what_cells_and_headers_hold(text, key, seconds):
    found = entries(text)
    assert (found[key], {symbol for symbol, *_ in found} - {"alpha"}) == (seconds, {key[0]})


def test_a_best_row_that_is_said_again_is_no_second_sample():
    imported("block=128, time=0.2ms / block=256, time=0.101ms / best: / block=256, time=0.101ms", dry_run=True)
    (history,) = perfmodels.import_files("k.csv").histories
    assert [entry.samples for entry in history.series[0].entries] == [None, None]


def test_a_crash_under_time_is_no_timing():
    text = "real\t0m2.000s / run.sh: line 3:  77 Segmentation fault  ./a / real\t0m0.100s"
    assert entries(text) == {("k", None, None): 2}


@pytest.mark.parametrize(
    "run", ["walk   time:   [1 ns {0} ns 99 ns]", "BenchmarkWalk 100 {0} ns/op / BenchmarkWalk 100 {0} ns/op / PASS"]
)
def test_two_runs_of_a_tool_are_two_reports(run):
    found = entries(f"{run.format(10)} / {run.format(30)}")
    assert {key[1]: value for key, value in found.items()} == {"report 1": 1e-8, "report 2": 3e-8}


def test_go_with_several_thread_counts_and_sizes_in_bytes():
    lines = [f"BenchmarkWalk/size={k}KB-{p} 9 {k * 8 // p} ns/op" for k in (1, 64) for p in (2, 4)]
    assert entries(" / ".join(lines))["Walk", None, 64000, ("threads", 4)] == 128e-9


NCCL = "# size count type redop root {time} algbw busbw #wrong{stamp} / 8 2 float {op} -1 3.5 0.1 0.1 0{when}"


def test_the_options_of_nccl_tests():
    plain = {"time": "time", "stamp": "", "op": "sum", "when": ""}
    ranks = " / ".join(f"# Rank {rank} Group {rank % 2} Pid 1 on a" for rank in range(8))
    assert entries(f"{ranks} / {NCCL.format(**plain)}") == {("k", "float, sum", 8, ("gpus", 4)): 3.5e-6}
    for change, variant in [
        ({"time": "cputime"}, "float, sum, host"),
        ({"stamp": " timestamp", "when": " 2025-01-02 03:04:05"}, "float, sum"),
        ({"op": ""}, "float"),
    ]:
        assert entries(NCCL.format(**plain | change)) == {("k", variant, 8): 3.5e-6}


def test_the_groups_and_the_stencils_of_imb():
    table = "#bytes #repetitions t[usec] Mbytes/sec / 8 1000 2.5 3.2"
    text = f"# Benchmarking Stencil2D (2 x 2) / # ( 2 groups of 64 processes each ) / {table}"
    text += " / # Benchmarking Uniband / #bytes #repetitions Mbytes/sec Msg/sec / 8 1000 3.2 400000"
    assert entries(text) == {("imb_stencil2d", None, 8, ("groups", 2), ("processes", 64)): 2.5e-6}
    assert [one.name for one in perfmodels.import_files("k.csv").skipped] == ["imb_uniband"]


def test_nvbenchs_counts_and_counters_are_no_axes():
    header = "Benchmark,Device,Device Name,Skipped,Elements,NumElements,Samples,GPU Time (sec),HBWPeak,L2HitRate"
    found = entries(f"{header} / copy,0,A,No,64,64,9,1e-6,0.5,0.9 / copy,0,A,No,128,128,9,2e-6,0.6,0.8")
    assert found == {("copy", None, 64): 1e-6, ("copy", None, 128): 2e-6}


def test_a_region_of_pytorchs_has_its_span_and_its_kernels():
    header = "Name  Self CPU %  Self CPU  CPU total %  CPU total  CPU time avg  CUDA total  CUDA time avg  # of Calls"
    rows = "inference 0.00% 0.000us 0.00% 0.000us 0.000us 9.000ms 9.000ms 1 / "
    rows += "inference 1.00% 1.000ms 99.00% 8.000ms 8.000ms 4.000ms 4.000ms 1"
    found = entries(f"{header} / {rows}")
    assert found == {
        ("inference", "span", None): 9e-3,
        ("inference", "kernels", None): 4e-3,
        ("inference", None, None): 8e-3,
    }


def test_jmhs_parameters_keep_their_case():
    text = "Benchmark,Mode,Threads,Score,Unit,Param: N,Param: n / a,avgt,1,2,s/op,1,5 / a,avgt,1,4,s/op,2,5"
    assert len(entries(text)) == 2
