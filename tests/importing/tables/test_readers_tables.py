"""CSV as people save it, OSU and nsys."""

import random

import pytest

from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints
from perfmodels.importing.readers import nsys, osu
from perfmodels.importing.tables import reader as table
from support import TESTS, corpus, imported

approx = pytest.approx
FIXTURES = TESTS / "fixtures" / "imports"
READERS = {"csv": table.READER, "osu": osu.READER, "nsys": nsys.READER}


def read(source, format="csv", **hints):
    document = Document("d/k.csv", source.encode() if isinstance(source, str) else source.read_bytes())
    assert READERS[format].recognises(document)
    return READERS[format].read(document, Hints(**hints))


def timings(source, format="csv", **hints):
    return [timing for report in read(source, format, **hints) for timing in report.timings]


def points(source, format="csv", **hints):
    """Names, sizes and milliseconds."""
    return [(t.name, t.size, round(t.mean * 1e3, 9)) for t in timings(source, format, **hints)]


def one(found, **wanted):
    (timing,) = (t for t in found if all(getattr(t, key) == value for key, value in wanted.items()))
    return timing


@pytest.mark.parametrize(
    "text",
    [
        "n,time_ms\n500,0.5\n2000,1234.5\n",
        "TIME (MS),N\r\n0.5,500\r\n1234.5,2000",
        "Size;Zeit [ms]\n500;0,5\n2.000;1.234,5\n",
        "sep=;\nn;t/ms\n500;0,5\n2 000;1\u202f234,5\n",
        "n\ttimeMs\n500\t0.5\n2'000\t1'234.5\n",
        'n,time in ms\n500,0.5\n"2,000","1,234.5"\n',
        'n,time_ms\n500,"0,5"\n2000,"1234,5"\n',
        "n,time\n500,500 µs\n2k,1.2345s\n",
        "n time\n500 500 us\n2000 1.2345 s\n",
        "n time (ms)\n500 0,5\n2000 1234,5\n",
        "Matrix size   Wall time (ms)\n-----------   -----\n500   0.5\n2000  1234.5\n",
        "n\t\tms\n500\t\t0.5\n2000\t1234.5\n",
        "# made on Monday\n# n ms\n500 0.5\n2000 1234.5\n",
        "My results, second try\nCores,8\n\n,n,,time_ms,\n,500,,0.5,\n,,,,\n,2000,,1234.5,\n,Total,,1235,\nThe end\n",
        "All times in ms\nn,time\n500,0.5\n2000,1234.5\n",
        "n,time\n,ms\n500,0.5\n2000,1234.5\n",
        "n,time_ms\n500,0.5\nn,time_ms\n2000,1234.5\n",
        "| n | time (ms) |\n|:-|-:|\n| 500 | **0.5** |\n| 2000 | 1234.5 |\n",
        ",n,time_ms,GFLOP/s,speed-up\n0,500,0.5,3.5,1x\n1,2000,1234.5,4.5,2x\n",
        "n,time,unit\n500,500,us\n2000,1.2345,s\n",
        'n,"time\n(ms)",comment\n500,0.5,"cold,\nfirst"\n2000,1234.5,\n',
        "7: n,time_ms\n7: 500,0.5\n7: 2000,1234.5\n",
        "500,0.5ms\n2000,1234.5ms\n",
        "n,min_ms,avg_ms,max_ms\n500,0.4,0.5,0.6\n2000,1200,1234.5,1300\n",
        "n,time_ms\n-,ms\n500,0.5\n2000,1234.5\n",
        "n,time \uff08ms\uff09\n\uff1500,0.5\n2000,1234.5\n",
        "name,n,ms\nk,500,0.5\nk,2000,1234.5\nAverage,1250,617.5\nTotal,2500,1235\n",
        "n,calls,total_ms\n500,10,5\n2000,2,2469\n",
    ],
)
def test_every_spelling_gives_the_clean_result(text):
    assert points(text) == [("k", 500, 0.5), ("k", 2000, 1234.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,time\n1,0.5\n2,0.7\n", r"(?s)line 2: '0.5' .*--unit"),
        ("n,time\n1,5 ms\n2,7\n", r"(?s)line 3: '7' .*--unit"),
        ("n,time (10^-3 s)\n1,5\n2,7\n", "--unit"),
        ('n,ms\n1,12\n2,"1,234"\n', r"line 3: '1,234' .*--decimal"),
        ("n;ms\n1;1.234\n2;2.468\n", r"line 2: '1.234' .*--decimal"),
        ("n,ms\n100,0,5\n200,1,5\n", r"line 2: .* 3 cells, but the header on line 1 has 2"),
        ("n,ms\n1,2\n2,3\n3,1.2.3\n", r"line 4: .*'1.2.3'"),
        ('n,ms\n1,2\n2,3\n3,"4\n4,5\n', "line 4: a quote"),
        ("1 2 0.5\n2 2 0.7\n", "--time-column"),
        ("n,ms,ms\n1,2,3\n2,3,4\n", "same name"),
        ("n,time_ms\n,us\n1,2\n2,3\n", "line 2: the unit 'us' contradicts"),
        ("n,time_ms\n", "a header and no rows"),
        ("n,GFLOPS\n1,2.5\n2,3.5\n", "no column is a time"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_options_settle_it():
    assert points("n;ms\n1;1.234\n", decimal=",") == [("k", 1, 1234)]
    assert points("n;ms\n1;1.234\n", decimal=".") == points("n,ms\n1,1.234\n") == [("k", 1, 1.234)]
    assert points("n;a_ms;b_ms\n1;1.234;0,5\n") == [("a", 1, 1234), ("b", 1, 0.5)]
    chosen = {"unit": 1e-3, "size_column": "2", "time_columns": ("4",), "name_column": "1"}
    assert points("a 10 4 0.5\nb 20 4 0.7\n", **chosen) == [("a", 10, 0.5), ("b", 20, 0.7)]
    assert points("n,a_ms,b_ms\n1,2,3\n", time_columns=("B_MS",)) == [("b", 1, 3)]
    with pytest.raises(DataError, match=r"--size-column 'm' .* 1 \(n\), 2 \(ms\)"):
        read("n,ms\n1,2\n", size_column="m")
    with pytest.raises(DataError, match="does not fit --decimal"):
        read("n;ms\n1;0,5\n", decimal=".")


def test_repetitions_are_samples():
    timing = one(timings(FIXTURES / "csv/long.csv"), name="scale", size=500)
    assert (timing.raw, timing.params) == (approx([0.52e-3, 0.54e-3]), {})
    assert one(timings(FIXTURES / "csv/runs.txt"), name="k", size=200).raw == approx([4e-3, 4.5e-3, 5e-3])
    single = one(timings(FIXTURES / "csv/long.csv"), name="sum", size=500)
    assert (single.calls, single.raw, single.rounding) == (1, None, approx(5e-6))


def test_scattered_repetitions_keep_their_order_with_or_without_a_gap():
    (report,) = read("n,run1 (s),run2 (s)\n100,1,2\n200,5,6\n100,3,4\n200,n/a,8\n")
    assert [(t.size, *t.raw, t.mean) for t in report.timings] == [(100, 1, 2, 3, 4, 2.5), (200, 5, 6, 8, 19 / 3)]
    assert [where for where, _ in report.skipped] == ["line 5"]


def test_summaries():
    timing = one(timings(FIXTURES / "csv/summary.tsv"), arch="cuda0", size=65536)
    assert (timing.mean, timing.stddev, timing.calls, timing.size_unit) == (approx(7.75e-6), approx(5e-7), 50, "bytes")
    wide = timings("n,a_mean_ms,a_std_ms,b_mean_ms,b_std_ms\n8,2,0.5,4,0.25\n")
    assert [(t.name, t.mean, t.stddev) for t in wide] == [("a", 2e-3, 5e-4), ("b", 4e-3, 2.5e-4)]
    (report,) = read("n,avg,error\n8,2,0.5\n", unit=1.0)
    assert report.timings[0].stddev is None
    assert "'error' was left out" in report.notes[0]


def test_names():
    assert [t.name for t in timings("n,max_pool_ms,std_sort_ms,MergeSort (ms)\n8,1,2,3\n")] == [
        "max_pool",
        "std_sort",
        "MergeSort",
    ]
    assert points("name,n,ms\n'=a,1,2\n'b,1,3\ntotal,1,4\ntotal,2,5\n")[:3] == [
        ("=a", 1, 2),
        ("'b", 1, 3),
        ("total", 1, 4),
    ]
    assert [t.name for t in timings("n,t1,t2,t4\n8,4,2,1\n", unit=1.0)] == ["t1", "t2", "t4"]
    assert [t.name for t in timings("n,naive,block\n8,4.5,2.5\n", unit=1.0)] == ["naive", "block"]
    assert points("kernel,64,128\na,1,2\n", unit=1e-3) == [("a", 64, 1), ("a", 128, 2)]
    assert table.READER.read(Document("-", b"n,ms\n1,2\n"), Hints())[0].timings[0].name == "stdin"


def test_settings_are_never_blended():
    found = timings("device,type,thread(s),n,ms\nA100,f32,1,8,1\nA100,f32,2,8,2\nV100,f64,1,8,3\n")
    assert [(t.arch, t.variant["device"], t.variant["type"], *t.params.values()) for t in found] == [
        (None, "A100", "f32", 1),
        (None, "A100", "f32", 2),
        (None, "V100", "f64", 1),
    ]
    assert [(t.size, t.axes) for t in timings("threads,ms\n1,4\n2,3\n")] == [(None, {"threads": n}) for n in (1, 2)]
    reports = read("first\nn,ms\n1,2\n2,3\n\nsecond\n1,4\n2,5\n\nsize,us\n1,6\n")
    assert [(r.preamble, len(r.timings)) for r in reports] == [("first", 2), ("second", 2), ("", 1)]


def test_no_row_is_dropped_silently():
    (report,) = read("n,ms,status\n1,2,ok\n2,-,ok\n3,timeout,ok\n4,5,failed\n#5,6,ok\n6,7,ok\n7,8,ok\nmean,4,\n")
    assert [t.size for t in report.timings if not t.failed] == [1, 6, 7]
    assert [t.size for t in report.timings if t.failed] == [3, 4]
    assert sorted(int(what.split()[1]) for what, _ in report.skipped) == [3, 4, 5, 6, 9]


def test_fixtures():
    assert points(FIXTURES / "csv/spreadsheet.csv")[1:] == [("lösen", 1000, 3.125), ("lösen", 20000, 1250.5)]
    assert points(FIXTURES / "csv/markdown.md")[::2] == [("merge sort", 100, 0.012), ("merge sort", 1e7, 2500)]
    assert points(FIXTURES / "csv/wide.csv")[::4] == [("naive", 64, 1.5), ("blocked", 64, 0.75)]
    assert points(FIXTURES / "csv/pairs-nounit.dat", unit=1e-3)[1] == ("k", 256, 1.125)


def test_osu():
    (report,) = read(FIXTURES / "osu/allreduce.txt", "osu")
    timing = one(report.timings, name="osu_allreduce", size=65536)
    assert (timing.mean, timing.calls, timing.facts) == (approx(80.75e-6), 100, {"moved_bytes": 65536})
    assert timing.variant == {"mpi": "MPI-CUDA", "datatype": "MPI_INT"}
    assert report.skipped == [("osu_allreduce at 131072 bytes", "its validation failed")]
    timing = one(timings(FIXTURES / "osu/bandwidth.txt", "osu"), name="osu_bw", size=1024)
    assert timing.mean == approx(0.5e-6)
    assert "not the latency" in timing.warning
    with pytest.raises(DataError, match="line 4: expected 2 values"):
        read("# OSU MPI Latency Test v5\n# Size Latency (us)\n1 2.00\n2\n", "osu")


def test_nsys():
    (report,) = read(FIXTURES / "nsys/stats.txt", "nsys")
    timing = one(report.timings, name="saxpy(float *, int)", arch="cuda0", calls=2000)
    assert (timing.mean, timing.stddev) == approx((12500.5e-9, 250.5e-9))
    assert "API" in report.skipped[0][0]
    assert points(FIXTURES / "nsys/kernels.csv", "nsys")[0] == ("void step<float, 2>(float *, int)", None, 2)
    assert len(read((FIXTURES / "nsys/stats.txt").read_text() * 2, "nsys")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "Time(%) Total Time (ns) Instances Average Minimum Maximum Name\n100.0 3,000,000 2 1,500,000.0 1 2 f(a, b)\n",
        'Time(%),Total Time,Instances,Average,Minimum,Maximum,Name\n100.0,3000000,2,1500000.0,1,2,"f(a, b)"\n',
        'Time (%),Total Time (ns),Instances,Avg (ns),Name,Remarks\n100.0,"3,000,000",2,1.5E+06,"f(a, b)",ok\n',
        "Time (%)  Total Time (ms)  Instances  Avg (ms)  Name\n100.0  3.000  2  1.500  f(a, b)\n",
        "Time (%)  Total Time (ns)  Instances  Avg (ns)  Name\n100,0  3.000.000  2  1.500.000,0  f(a, b)\n",
    ],
)
def test_nsys_headers_of_other_versions(text):
    assert points(text, "nsys") == [("f(a, b)", None, 1.5)]


@pytest.mark.parametrize(
    "content",
    [
        b"It took 3 days.\nWe ran 4 tests, and 2 failed.\n",
        b'[{"n": 1,\n"ms": 2}]',
        b"def timed(size, time):\n    sizes = [64, 128, 256]\n    plot(\n        1, 2,\n        3, 4,\n    )\n",
        b"int main(void) {\n    int n = 10, time = 0;\n    f(1, 2, 3);\n    f(4, 5, 6);\n    return 0;\n}\n",
        b'[project]\nname = "size, time"\nversion = "1.2"\nline-length = 120\nwidths = [1, 2]\n',
        bytes(range(256)),
    ],
    ids=["prose", "json", "python", "c", "toml", "binary"],
)
def test_prose_and_code_are_no_tables(content):
    assert not table.READER.recognises(Document("k", content))


@pytest.mark.parametrize("format", READERS)
def test_damage_gives_only_our_errors(format):
    chance = random.Random(1)
    for path in sorted((FIXTURES / format).iterdir()):
        accepted = 0
        for _ in range(60):
            content = bytearray(path.read_bytes())
            for _ in range(chance.randint(1, 5)):
                at = chance.randrange(len(content))
                content[at : at + chance.randint(0, 4)] = chance.choice([b"", *(bytes([c]) for c in b'",;.\n\0 e9-#')])
            document = Document("k", bytes(content))
            READERS[format].recognises(document)
            try:
                reports = READERS[format].read(document, Hints(unit=1.0))
            except DataError:
                continue
            assert all(0 <= timing.mean < 1e200 for report in reports for timing in report.timings)
            accepted += any(report.timings for report in reports)
        assert 10 <= accepted < 60, path  # slight damage is mostly read, but not all of it


@pytest.mark.parametrize(
    ("file", "wanted", "micros"),
    [
        ("csv/long-repeats.csv", {"name": "tom4", "size": 2048, "calls": 10}, 2666.5),
        ("csv/long-with-zeros.csv", {"name": "bubble-uniform", "size": 1000}, 1.02e6),
        ("csv/long-with-zeros.csv", {"name": "bubble-almost", "size": 10}, 0),
        ("csv/wide-ms-with-zeros.csv", {"name": "standard", "size": 256}, 45298),
        ("csv/wide-ms-with-zeros.csv", {"name": "strassen", "size": 256}, 21515),
        ("csv/wide-no-unit.csv", {"name": "QuickSort", "size": 100000}, 574e3),
        ("csv/mean-error.csv", {"size": 1000, "stddev": None}, 0.138097),
        ("csv/single-size-extra-columns.csv", {"size": 8192, "params": {"blocks": 1, "threads": 1}}, 547.513),
        ("csv/no-header-log2-size.dat", {"size": 15}, 10037.8),
        ("osu/v5.6.2-latency.txt", {"name": "osu_latency", "size": 0}, 1),
        ("osu/v5.6.2-latency.txt", {"size": 65536}, 11.25),
        ("osu/v5.6.2-alltoall.txt", {"name": "osu_alltoall", "size": 65536}, 13857.9),
        ("osu/v5.6.2-bw.txt", {"name": "osu_bw", "size": 65536}, 65536 / 11925.27),
        ("osu/v5.6.2-mbw-mr.txt", {"name": "osu_mbw_mr", "size": 65536}, 1e6 / 180639.13),
        ("osu/v5.3-allgather-job-log.txt", {"name": "osu_allgather", "size": 4}, 4.78),
        ("osu/v5.3-allgather-job-log.txt", {"size": 65536}, 100.33),
        ("osu/v7.4-latency.txt", {"size": 65536}, 71.26),
        ("osu/v7.4-latency-tail.txt", {"size": 65536}, 102.97),
        *(
            ("osu/v7.4-allreduce-full-3types.txt", {"size": 65536, "calls": 200, "variant": {"datatype": kind}}, micros)
            for kind, micros in {"MPI_CHAR": 486.37, "MPI_INT": 458.76, "MPI_FLOAT": 305.9}.items()
        ),
        ("osu/v7.4-allreduce-validation.txt", {"size": 4}, 1.45),
        ("osu/v7.4-ibcast-full.txt", {"name": "osu_ibcast", "size": 65536}, 17.19),
        ("osu/v7.4-barrier.txt", {"name": "osu_barrier", "size": None}, 0.48),
        ("nsys/prefill-476_cuda_gpu_kern_sum.csv", {"name": "flash_attention_prefill_f16", "calls": 32}, 3105.8058),
        ("nsys/prefill-2091_cuda_gpu_kern_sum.csv", {"name": "flash_attention_prefill_f16", "calls": 32}, 53350.1346),
        ("nsys/vectoradd-n10-stats.txt", {"name": "vectorAdd(const float *, const float *, float *, int)"}, 1.8124),
        ("nsys/vectoradd-n50000000-stats.txt", {"calls": 1010}, 379.4663),
    ],
)
def test_right_values_of_real_files(file, wanted, micros):
    states_seconds = file in ("csv/long-repeats.csv", "csv/long-with-zeros.csv")
    found = timings(corpus("corpus", file), file.split("/")[0], unit=None if states_seconds else 1e-3)
    assert one(found, **wanted).mean * 1e6 == approx(micros, rel=3e-5)


def test_other_facts_of_real_files():
    def first(file):
        (report,) = read(corpus("corpus", file), file.split("/")[0], unit=1e-3)
        return report

    assert len(first("csv/long-repeats.csv").timings) == 11
    assert len(first("csv/single-size-extra-columns.csv").timings) == 121
    assert "--size-log2" in first("csv/no-header-log2-size.dat").notes[-1]
    assert first("osu/v7.4-allreduce-validation.txt").skipped == [
        ("osu_allreduce at 16 bytes", "its validation failed")
    ]
    assert [len(first(f"nsys/prefill-{n}_cuda_gpu_kern_sum.csv").timings) for n in (476, 2091)] == [15, 13]
    assert first("nsys/prefill-476_cuda_gpu_kern_sum.csv").timings[0].stddev == approx(216.8324e-6)
    assert first("nsys/prefill-476_cuda_api_sum.csv").timings == []
    assert [timing.calls for timing in first("nsys/vectoradd-n10-stats.txt").timings] == [1010]


def test_readers_claim_only_their_own_real_files():
    for path in filter(lambda path: path.is_file(), corpus("corpus").rglob("*")):
        document = Document(str(path), path.read_bytes())
        for format in ("osu", "nsys"):
            assert READERS[format].recognises(document) == (path.parent.name == format), path
        if ("sampling" in path.parts and "tmp" not in path.parts) or path.suffix.startswith((".json", ".xml", ".rec")):
            assert not table.READER.recognises(document), path


def test_titles_and_blocks_keep_curves_apart():
    for header in ("n,time_ms\n", ""):
        text = f"gemm\nn,time_ms\n100,1\n200,2\n\nfft\n{header}1000,50\n2000,70"
        assert points(text) == [("gemm", 100, 1), ("gemm", 200, 2), ("fft", 1000, 50), ("fft", 2000, 70)]
    reports = read("n,time_ms\n100,1\n200,2\n\n\n100,50\n200,70")
    assert [[t.mean for t in report.timings] for report in reports] == [[0.001, 0.002], [0.05, 0.07]]
    for rows in ("1,1\n\n1,3\n2,4\n\n2,6", "1,1\n\n2,4\n\n1,3\n\n2,6", "1,1\n2,4\n1,3\n\n2,6"):
        assert points("n,ms\n" + rows) == [("k", 1, 2), ("k", 2, 5)]


@pytest.mark.parametrize(
    "text",
    [
        "n,time [µsec]\n2000,1500\n",
        "n,timeMillis\n2000,1.5\n",
        "n,time\n2000,0:00.0015\n",
        "n,time\n2000,1.5 ± 0.1 ms\n",
        *(f"{size},ms\n2,1.5\n" for size in ("n (k)", "n (x1000)", "size in thousands", "N [10^3]")),
        "N (millions),ms\n0.002,1.5\n",
    ],
)
def test_further_spellings(text):
    assert points(text) == [("k", 2000, 1.5)]


def test_spreads_and_names_like_statistics():
    assert timings("n,ms\n8,1.5 ± 0.1\n")[0].stddev == approx(1e-4)
    for top in (",gemm,gemm,fft,fft", ",gemm,,fft,"):
        found = timings(top + "\nn,mean (ms),std (ms),mean (ms),std (ms)\n100,1,0.5,5,0.25\n")
        assert [(t.name, t.mean, t.stddev) for t in found] == [("gemm", 1e-3, 5e-4), ("fft", 5e-3, 2.5e-4)]
    for names in (["mean_filter", "median_filter", "gauss"], ["sum", "max", "dot"]):
        found = points(f"n,{'_ms,'.join(names)}_ms\n8,1,2,3\n")
        assert sorted(found, key=lambda point: point[2]) == [(name, 8, ms) for ms, name in enumerate(names, 1)]


@pytest.mark.parametrize("form", ["{:6}\t{}\n", "{}:{}\n"])
def test_line_numbers_are_taken_off_and_a_counting_column_is_not(form):
    lines = ["kernel,n,ms", "a,1,1.5", "a,2,2.5"]
    assert points("".join(form.format(*pair) for pair in enumerate(lines, 1))) == [("a", 1, 1.5), ("a", 2, 2.5)]
    assert [size for _, size, _ in points("1\t0.5\n2\t0.7\n3\t0.9\n", unit=1.0)] == [1, 2, 3]


def test_decimals_that_spill_into_an_empty_comment():
    text = "n,time (ms),comment\n100,1,5\n200,3,1\n"
    with pytest.raises(DataError, match=r"line 2: '1,5' may be one number.*--decimal \."):
        points(text)
    assert points(text, decimal=".") == [("k", 100, 1), ("k", 200, 3)]


def test_a_kernel_may_be_named_like_a_rate():
    assert points("n,rate_limiter_ms,parse_ms,ops_ms\n8,1,5,9\n") == [("rate_limiter", 8, 1), ("parse", 8, 5)]


def test_a_table_with_bars_may_have_any_header():
    found = imported(
        "| Sort | Time (s) | Bound, where n = the length | / |--|--|--| / | a | 0.5 | O(n) | / | b | 2 | O(1) |"
    )
    assert len(found) == 2
