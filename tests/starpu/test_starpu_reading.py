import contextlib
import json
import random
import re
import tracemalloc
import warnings
from pathlib import Path

import pytest

from perfmodels import DataError, NewerFormatError, NotFoundError, PerfModelError, PerfModelWarning, load
from starpu_files import CPU, CUDA, block, comb, entry, line, model, put, text
from support import corpus, save

TIMES = [3e-6, 4e-6, 6e-6, 10e-6]
FITTED = {"regression": "1 2 3 4 0.5 1.5 40 1024 8192", "abc": "2e-3 1 7"}


def counts(history):
    return {history.name_of(series): len(series.entries) for series in history.series}


def quietly(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PerfModelWarning)
        return load(path, **options)


def test_entries_are_in_seconds_and_bytes():
    history = load(put(model(comb([CPU], block([entry(4096, 45.5, footprint=0xA3D3725E, flops="8192")])))))
    (found,) = history["cpu"].entries
    assert (history.symbol, history.host, history["cpu"].size_unit, history.warnings) == ("m", "here", "bytes", ())
    assert (found.size, found.flops, found.samples, found.extra["footprint"]) == (4096, 8192, 12, "a3d3725e")
    assert (found.time, found.stddev) == pytest.approx((45.5e-6, 4.55e-6))
    assert load("m", energy=True)["cpu"].times.tolist() == [45.5]


def test_every_kind_of_worker_has_a_name():
    singles = [comb([(kind, 1, 1)], block()) for kind in range(1, 9)]
    put(model(comb([(0, 0, 4), CUDA], block()), comb([(0, 0, 2)], block()), *singles))
    kinds = {f"{kind}1" for kind in ("cuda", "opencl", "mic", "fpga", "mpi_ms", "tcpip_ms", "hip", "sycl")}
    assert set(load("m")) == {"cpu:2", "cpu:4+cuda0", *kinds}
    put(model(comb([CPU], block([]), block()), comb([(0, 3, 1)], block(), block(line(2)))))
    assert counts(load("m")) == {"cpu@0 (impl1)": 4, "cpu@3 (impl0)": 4, "cpu@3 (impl1)": 2}


OLD = block(coefficients=None)
OLDER = block(line(flops=None), coefficients=None)
OLDEST = block(line(flops=None), "0 0 0 0 nan nan 0", coefficients=None)
GROUPS = [1, 2, 1, *OLD, 1, *OLD, 2, 0, 1, 1, *OLD, 0, 0, 0]
LAYOUTS = {
    "45": (model(), ["cpu", "cuda0"]),
    "44": (model(comb([CPU], OLD), comb([(4, 0, 1)], OLD), version=44), ["cpu", "scc0"]),
    "43": (text(43, *GROUPS), ["cpu", "cpu:2", "cuda1"]),
    "42": (text(42, *GROUPS), ["cpu", "cpu:2", "cuda1"]),
    "last snapshots": (text(*GROUPS), ["cpu", "cpu:2", "cuda1"]),
    "1.1 candidates": (text(2, 1, *OLD, 1, *OLD, 2, 0, 1, *OLD, 0), ["cpu", "cpu:2", "cuda1"]),
    "1.0": (text(1, 1, *OLDER, 1, 1, *OLDER, 0, 1, 1, *OLDER), ["cpu", "cuda0", "gordon0"]),
    "0.9": (
        text(*(row for name in ("cpu", "cuda_1", "gordon") for row in (f"# Model for {name}", *OLDEST))),
        ["cpu", "cuda1", "gordon0"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(layout):
    content, archs = LAYOUTS[layout]
    history = load(put(content))
    assert (list(history), history.warnings) == (archs, ())
    assert history["cpu"].times == pytest.approx(TIMES)


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "0.9"])
def test_a_truncated_file_never_passes_as_whole(layout):
    content = LAYOUTS[layout][0].rstrip()
    for end in range(1, len(content)):
        with pytest.raises(DataError, match=r"m\.here, line \d+"):
            load(put(content[:end]))


def test_salvage_gives_exactly_the_complete_entries():
    content, entries = model().rstrip(), [*line(), *line(scale=0.5)]
    for end in range(content.index(entries[1]), len(content)):
        with pytest.warns(PerfModelWarning) as caught:
            history = load(put(content[:end]), salvage=True)
        assert sum(counts(history).values()) == sum(row in content[:end] for row in entries)
        assert "truncated" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda text: text.replace("\n", "\r\n"), None),
        (lambda text: text.replace("\t", "   "), None),
        (lambda text: text.replace("\n", " \n\n# 1,5\n"), None),
        (lambda text: text.replace("\t12\n", "\t12\textra\n"), None),
        (lambda text: text.replace("00000400", "400"), None),
        (lambda text: text.replace(".", ","), "decimal commas"),
        (lambda text: "\ufeff" + text, "byte-order mark"),
        (lambda text: text.encode("utf-16"), "byte-order mark"),
        (str.rstrip, "no newline"),
        (lambda text: text + "measured by the night shift\n", "ignored"),
        (lambda text: text.replace("nan nan nan\n0\n", "0\nnan nan nan\n", 1), "before a, b and c"),
        (lambda text: text.replace("45\n2\n", "45\n1\n"), "announces 1 combinations and holds 2; StarPU hides cuda0"),
        (lambda text: text.replace("entries\n", "entries\n9", 1), "announces 9"),
        (lambda text: text.replace("entries\n300\n", "entries\n1\n"), "announces 1 entry"),
        (lambda text: text.replace("1\n# number of e", "3\n# number of e", 1), "announces 3 implementations"),
    ],
)
def test_files_as_they_are_really_saved_read_like_the_clean_one(change, warning):
    # Long enough for the bulk parser, which must agree with the careful one.
    entries = [entry(1024 + k, 3.5 + k) for k in range(300)]
    content = model(comb([CPU], block(entries)), comb([CUDA], block(entries)))
    clean, changed = load(put(content)), quietly(put(change(content)))
    assert changed.series == clean.series
    assert all(warning in said for said in changed.warnings)
    assert bool(changed.warnings) == bool(warning)


@pytest.mark.parametrize("count", [4, 400])
@pytest.mark.parametrize(
    "bad",
    [
        "00000001 8 0 -2 0 0 0 1",
        "00000001 8 0 nan 0 0 0 1",
        "0000000g 8 0 2 0 2 4 1",
        "100000001 8 0 2 0 2 4 1",
        "00000001 8.5 0 2 0 2 4 1",
        "00000001 -8 0 2 0 2 4 1",
        "00000001 8 0 2 2 4 1",
        "00000001 8 0",
        "<<<<<<< HEAD",
    ],
)
def test_a_bad_entry_is_named_by_its_line(bad, count):
    entries = [entry(8 + k, 2.0) for k in range(count)]
    entries[2] = bad
    content = model(comb([CPU], block(entries)))
    with pytest.raises(DataError, match=rf"m\.here, line {content.splitlines().index(bad) + 1}: expected an entry"):
        load(put(content), salvage=True)


def test_a_cut_that_an_editor_has_tidied_is_still_seen():
    content = model().rstrip()
    for cut in (content[:-20] + "\n", content + "\n\n####\n# COMB_2\n"):
        with pytest.raises(DataError, match="truncated"):
            load(put(cut))
    assert counts(quietly(put(content[:-20] + "\n"), salvage=True)) == {"cpu": 4, "cuda0": 3}
    assert "as if it had been cut" in quietly(put(content[:-1] + "\n")).warnings[0]


def test_other_versions_are_refused():
    with pytest.raises(NewerFormatError, match="version 46"):
        load(put(model(version=46)))
    with pytest.raises(DataError, match="line 1"):
        load(put("not a model\nat all\n"))


@pytest.mark.parametrize(
    "content",
    [
        model(announced=2**31),
        model(comb([CPU], block(), announced=2**31)),
        model(comb([CPU], block(announced=2**31))),
        model(comb([CPU], block(coefficients=str(2**31)))),
        text(45, 1, 2**31, 0, 0, 1),
        text(42, 2**31, 0),
    ],
)
def test_a_huge_count_allocates_nothing(content):
    load(put(model()))
    tracemalloc.start()
    with pytest.raises(DataError):
        load(put(content))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_fuzzing_gives_only_our_errors(cli):
    chance, codes = random.Random(0), set()
    seeds = [content for content, _ in LAYOUTS.values()] + [model(comb([CPU], block(**FITTED)))]
    words = [
        "",
        "0",
        "1",
        "-1",
        "nan",
        "inf",
        "1e308",
        "1e-320",
        "9" * 19,
        "9" * 5000,
        "²",
        "\0",
        "#",
        "\n",
        "1,5",
        "x",
    ]
    for _ in range(400):
        rows = [row.split() for row in chance.choice(seeds).splitlines() if row]
        for _ in range(chance.randint(1, 3)):
            row = chance.choice(rows)
            if chance.random() < 0.3:
                rows.remove(row) if chance.random() < 0.5 else rows.insert(chance.randrange(len(rows)), list(row))
            else:
                row[chance.randrange(len(row))] = chance.choice(words)
        path, code = put(text(*map(" ".join, rows))), 1
        with contextlib.suppress(PerfModelError):
            quietly(path, salvage=True)
            code = 0
        codes.add(code)
        cli("display", path, "--salvage", "--format", chance.choice(["text", "json"]), code=code)
    assert codes == {0, 1}


def test_starpus_variables_and_folders(monkeypatch, tmp_path, cli):
    def put_in(root, scale, **options):
        put(model(comb([CPU], block(line(scale=scale)))), root=root, **options)

    def found(**options):
        return round(load("m", **options)["cpu"].times[0] / TIMES[0])

    put_in("listed", 5)
    monkeypatch.setenv("STARPU_PERF_MODEL_PATH", f"/absent:{tmp_path}/listed")
    assert found() == 5
    put_in(".starpu/sampling", 4, version="44")
    assert found() == 4
    put_in("cache/.starpu/sampling", 3)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert found() == 3
    put_in("named", 2)
    monkeypatch.setenv("STARPU_PERF_MODEL_DIR", str(tmp_path / "named"))
    assert (found(), found(store="listed"), found(store="listed/codelets/45"), found(store="cache")) == (2, 5, 5, 3)
    assert f"Read from {tmp_path}/named/codelets/45/m.here" in cli("display", "m").stdout
    save(symbol="m")
    assert (load("m").path, "Read from" in cli("display", "-s", "m").stdout) == (None, True)


def test_a_host_that_was_asked_for_is_never_swapped(cli):
    put(model(), "m.a")
    assert load("m").host == load("m.a").host == "a"
    assert "host 'a'" in cli("display", "m", "-p", "mean").stderr
    assert "none for host 'here'" in cli("display", "-s", "m", "-p", "mean", code=1).stderr
    put(model(), "m.b")
    with pytest.raises(NotFoundError, match="among: a, b"):
        load("m")
    put(model())
    for name, host in (("m", "c"), ("m.c", None), ("m.a", "b")):
        with pytest.raises(NotFoundError):
            load(name, host=host)
    assert [row["host"] for row in json.loads(cli("display", "--list", "--format", "json").stdout)] == [
        "a",
        "b",
        "here",
    ]


def test_stored_coefficients_and_missing_samples_are_shown(cli, monkeypatch):
    put(model(comb([CPU], block([entry(1024, 3.0, n=7), entry(2048, 0.0, n=0), *line(6)[2:]], **FITTED))))
    shown = cli("display", "m").stdout
    assert all(words in shown for words in ("alpha = 0.5, beta = 1.5", "a = 0.002, b = 1, c = 7", "13 more in all"))
    (arch,) = json.loads(cli("display", "m", "--format", "json").stdout)["architectures"]
    assert [row["samples_short"] for row in arch["entries"]] == [3, 10, 0, 0, 0, 0]
    assert (arch["stored"]["power"]["alpha"], arch["offset_power"]["b"]) == pytest.approx((0.5e-6, 1))
    monkeypatch.setenv("STARPU_CALIBRATE_MINIMUM", "50")
    assert "needs 10 more samples" in cli("display", "m").stdout


def predicted(cli, *args):
    return [row["time"] for row in json.loads(cli("predict", *args, "--format", "json").stdout)["predictions"]]


def test_a_model_without_entries_predicts_by_what_starpu_stored(cli):
    put(model(comb([CPU], block([], **FITTED)), comb([CUDA], block(**FITTED))))
    assert predicted(cli, "m", "2048") == pytest.approx([11.096e-6, 4e-6], rel=1e-3)
    assert predicted(cli, "m", "2048", "--model", "stored") == pytest.approx([11.096e-6] * 2)
    assert "1,500" in cli("predict", "m", "--within", "10.001us", "--arch", "cpu").stdout
    cli("plot", "m", "-o", "m.svg")
    assert "StarPU's model" in Path("m.svg").read_text()


def test_a_multiple_regression(cli):
    put(model(comb([CPU], block([], coefficients="# n\tintercept\tM*N\tM^2\n3\t5\t2\t0.5"))))
    assert predicted(cli, "m", "M=4", "N=10") == pytest.approx([93e-6])
    rows = [f"\n{3 * m * n:f}, {m:f}, {n:f}" for m in (1, 2, 4, 8) for n in (1, 3, 9) for _ in range(2)]
    put("Duration, M, N" + "".join(rows), "m.out", version="tmp")
    shown = cli("display", "m")
    assert all(words in shown.stdout for words in ("24 samples at 12 points", "y = 3*M*N", "y = 5 + 2*M*N + 0.5*M^2"))
    assert (predicted(cli, "m", "M=4", "N=10"), shown.stderr) == (pytest.approx([120e-6]), "")
    cli("plot", "m")


def test_energy_is_in_joules_everywhere(cli):
    put(model(comb([CPU], block(line(flops="6e9")))))
    shown = cli("display", "m", "-e").stdout
    assert ("3.00 J" in shown, "GFLOP/J" in shown, "µs" in shown) == (True, True, False)
    assert "4.00 J" in cli("predict", "m", "2048", "-e").stdout
    for flags, label in ((["-e"], r"[\d.]+ J"), (["-e", "-f"], "GFLOP/J")):
        cli("plot", "-s", "m", *flags, "-o", "m.svg")
        assert re.search(f">{label}<", Path("m.svg").read_text())


def test_bus_files_are_transfer_models(cli):
    bus = Path(".starpu/sampling/bus")
    bus.mkdir(parents=True)
    (bus / "here.config").write_text("8 # Number of CPUs\n2 # Number of CUDA devices\n")
    (bus / "here.bandwidth").write_text(
        "# to 0\n0\t1000\t2000\tnan\n500\t0\t100\tnan\n250\t50\t0\tnan\n" + "nan\t" * 4 + "\n"
    )
    (bus / "here.latency").write_text("# to 0\n0\t10\t11\tnan\n12\t0\t13\tnan\n14\t15\t0\tnan\n" + "nan\t" * 4 + "\n")
    assert predicted(cli, "h2d", "1M") == pytest.approx([1010e-6, 511e-6])
    assert predicted(cli, "d2h", "1M", "--arch", "cuda1") == pytest.approx([4014e-6])
    assert (list(load("d2d")), len(load(bus / "here.latency"))) == (["cuda0-cuda1", "cuda1-cuda0"], 6)
    assert "Latency 10.0 µs, bandwidth 1.00 GB/s" in cli("display", "h2d").stdout
    cli("plot", "h2d", "d2h", "--show", "bandwidth")
    (bus / "here.latency").write_text("0\t10\t11\tnan\n12\t0\t13\tnan\n")
    assert "truncated" in cli("display", "h2d", code=1).stderr


def test_the_old_flags(cli, tmp_path):
    put(model())
    assert cli("display", "-l").stdout == cli("plot", "-l").stdout == "file: <m.here>\n"
    assert cli("display", "-d").stdout == f"directory: <{tmp_path}/.starpu/sampling//codelets/45/>\n"
    deviations = cli("display", "-s", "m", "-a", "cuda_0", "-p", "stddev").stdout.splitlines()[1:]
    assert list(map(float, deviations)) == [0.5, 0.3, 0.2, 0.15]
    assert "It has: cpu, cuda0" in cli("display", "-s", "m", "-a", "cuda1", "-p", "a", code=1).stderr
    assert "00000400" not in cli("display", "-s", "m", "-f", "800").stdout
    cli("display", "-s", "m", "-f", "xyz", code=2)
    cli("plot", "-s", "m", "-c", "1", "-o", "m.svg")
    assert (">cuda0<" in Path("m.svg").read_text(), ">cpu<" in Path("m.svg").read_text()) == (True, False)
    cli("plot", "-s", "m", "-c", "2", code=1)


def test_a_long_table_is_thinned_and_points_to_csv(cli):
    put(model(comb([CPU], block([entry(8 + 7 * k, 1 + k, n=k) for k in range(1500)]))))
    lines = cli("display", "m").stdout.splitlines()
    assert "  1,000 of 1,500 entries are shown. --format csv has them all." in lines
    assert 1000 < len(lines) < 1050
    assert len(cli("display", "m", "--format", "csv").stdout.splitlines()) == 1501


def test_every_file_of_the_corpus_is_displayed_with_all_its_entries(cli):
    paths = sorted(corpus("corpus", "starpu").glob("*/sampling/codelets/4?/*"))
    assert len(paths) > 25
    for path in paths:
        means = sorted(
            float(row.split()[3]) for row in path.read_text().splitlines() if len(row.split()) == 8 and row[0] != "#"
        )
        archs = json.loads(cli("display", path, "--format", "json").stdout)["architectures"]
        assert sorted(
            1e6 * row["mean"] for arch in archs for row in arch["entries"] if row["size"] is not None
        ) == pytest.approx(means)
