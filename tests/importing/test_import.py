"""perfmodel-import, with APEX, Kokkos and ARMCI; the other readers have tests of their own."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

import perfmodels
from perfmodels.importing.readers.kokkos.names import demangled
from perfmodels.importing.registry import formats
from support import TESTS, corpus, save, series

FIXTURES = TESTS / "fixtures" / "imports"
KOKKOS = FIXTURES / "kokkos" / "two-lines.txt"
RELAX = "relax<a, b> [1.5]"


def found(*files, **options):
    """Each entry's mean and count, by symbol, architecture, variant and size."""
    return {
        (history.symbol, *filter(None, (one.arch != "unknown" and one.arch, one.variant_name, entry.size))): (
            pytest.approx(entry.mean, rel=2e-3 if entry.rounding else 1e-4),
            entry.samples,
        )
        for history in perfmodels.import_files(*files, dry_run=True, **options).histories
        for one in history.series
        for entry in one.entries
    }


def written(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def kokkos_run(seconds, calls=10):
    return f"Kernels:\n- relax\n (ParFor) {seconds * calls:.6f} {calls} {seconds:.6f} 100.000000 50.000000\n"


def test_apex_tables():
    result = perfmodels.import_files(FIXTURES / "apex/tables-2.5.txt")
    values = found(FIXTURES / "apex/tables-2.5.txt")
    cut = sorted((round(mean.expected, 9), key[0][:21]) for key, (mean, _) in values.items() if "long" in key[0])
    assert cut == [(0.01, "a very long name … #2"), (0.02, "a very long name … #1")]
    assert {key: value for key, value in values.items() if "long" not in key[0]} == {
        ("scale", "cuda0"): (40e-6, 2),
        ("scale", "cuda1"): (0.125, 4),
        ("outer : a, b::c", "cpu"): (1.5, 2),
        ("tiny", "cpu"): (0.5e-6, 1_200_000),
        ("StarPU driver :3", "cpu"): (1, 1),
    }
    assert [(item.name, item.reason[:16]) for item in result.skipped] == [("idle on cuda0", "the time is zero")]
    recovered = perfmodels.load("scale")["cuda0"]
    assert recovered.entries[0].rounding == pytest.approx(5e-6, rel=0.02)
    assert "imprecise" in recovered.warnings[-1]
    assert recovered.runs[0].counters["w_cumul_execution_time"]["mean"] == 1.2e6


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("apex/action-0.5.txt", {("relax", "cpu"): (0.125, 8)}),
        ("apex/detail-2.6.txt", {("relax", "cpu"): (1.5, 2), ("relax", "cuda0"): (0.25, 8)}),
        ("apex/glued-2.3.csv", {('relax(int, "x")', "cuda0"): (250e-6, 8), ("relax", "cpu"): (250e-6, 4)}),
        ("apex/profiles-2.7.csv", {("relax", "cpu", "rank 0"): (2.5e-6, 4), ("relax", "cpu", "rank 1"): (5e-6, 4)}),
        ("kokkos/timer.json", {("step", "region"): (0.006, 10), ('say "hi", twice',): (3.45e-6, 3)}),
        (
            "kokkos/one-line-untagged.txt",
            {("step", "region"): (0.006, 10), (RELAX,): (0.004, 10), ("norm",): (0.0025, 4)},
        ),
        *(
            (
                name,
                {("step", "region"): (0.006, 10), (RELAX,): (0.004, 10), ("step",): (0.0025, 4), ("tiny",): (2e-7, 2)},
            )
            for name in ("kokkos/two-lines.txt", "kokkos/host-1.dat")
        ),
    ],
)
def test_layouts(name, expected):
    assert found(FIXTURES / name) == expected


def test_the_binary_file_has_a_spread_unless_it_is_rubbish():
    perfmodels.import_files(FIXTURES / "kokkos/host-1.dat")
    assert perfmodels.load(RELAX)["unknown"].entries[0].stddev == pytest.approx(0.001)
    assert perfmodels.load("step")["unknown", "region"].entries[0].stddev is None


def test_armci_is_three_kernels_for_each_target():
    values = found(FIXTURES / "armci/three-ranks.txt")
    assert len(values) == 12
    assert values["rma_get", "rank0-rank2", 1024] == (10e-6, None)
    assert values["rma_acc", "rank0-rank1", 1024] == (4e-6, None)
    assert values["rma_put", "rank0-rank1", 8] == (0.4e-9, None)


DISGUISES = {
    "ctest": lambda text: "".join(f"82: {line}\n" for line in text.split("\n")),
    "mpirun": lambda text: "".join(f"[1,0]<stdout>:{line}\n[1,1]<stdout>:- waiting\n" for line in text.split("\n")),
    "log": lambda text: "".join(f"2026-01-02T03:04:05.{i}Z {line}\n" for i, line in enumerate(text.split("\n"))),
    "logger": lambda text: "".join(f"INFO job[{i}] {line}\n" for i, line in enumerate(text.split("\n"))),
    "pasted": lambda text: "$ ./run\n```\n" + "\n".join(" ".join(line.split()) for line in text.split("\n")) + "\n```",
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "colours": lambda text: "".join(f"\x1b[1m{line}\x1b[0m\n" for line in text.split("\n")),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(
    "name", ["apex/action-0.5.txt", "apex/glued-2.3.csv", "kokkos/two-lines.txt", "armci/three-ranks.txt"]
)
def test_tables_are_found_among_other_output(name, disguise):
    clean = {key: (mean.expected, count) for key, (mean, count) in found(FIXTURES / name).items()}
    assert found(written("log", DISGUISES[disguise]((FIXTURES / name).read_text()))) == clean


def test_a_folder_of_runs_becomes_a_model_and_counts_once(cli, store):
    for n in (100, 200, 400, 800):
        written(f"run1/out-n{n}.txt", kokkos_run(1e-8 * n**2))
    assert "--size-from" in cli("import", "run1").stdout
    assert perfmodels.load("relax")["unknown", "out-n200.txt"].times.tolist() == [4e-4]
    assert "Dry run" in cli("import", "run1", "--size-from", r"n(\d+)", "--dry-run").stdout
    assert all(one.is_cost for one in perfmodels.load("relax").series)
    cli("import", "run1", "--size-from", r"n(\d+)", "--arch", "cuda0")
    files = sorted(store.rglob("*.json"))
    written("again/n100.txt", Path("run1/out-n100.txt").read_text().replace("\n", "\r\n"))
    assert "Nothing was added" in cli("import", "run1", "again", "--size-from", r"n(\d+)", "--arch", "cuda0").stdout
    assert sorted(store.rglob("*.json")) == files
    (one,) = perfmodels.load("relax").series
    assert (one.arch, one.samples, one.fit().predict(300)) == ("cuda0", 40, pytest.approx(9e-4, rel=1e-3))
    cli("import", "-", "--size", 100, "--arch", "cuda0", input=kokkos_run(2e-4, 30))
    entry = perfmodels.load("relax")["cuda0"].entries[0]
    assert (entry.samples, entry.mean, entry.repeats, entry.uncertainty) == pytest.approx((40, 1.75e-4, 2, 5e-5))


def test_runs_that_disagree_say_so_wherever_they_are_shown(cli):
    for name, seconds in {"a": 0.001, "b": 0.1}.items():
        cli("import", written(name, kokkos_run(seconds)))
    assert "pooled runs differ by up to 100×" in cli("display", "relax").stdout


def test_a_file_that_grew_was_saved_anew_or_was_exported_counts_once(cli):
    def counts():
        return perfmodels.load("t")["unknown"].entries.column("samples").tolist()

    rows = "n,time_ms\n" + "1,1.5\n2,2.5\n3,3.5\n" * 2
    cli("import", written("t.csv", rows))
    cli("import", written("t.csv", rows := rows + "1,1.25\n"))
    assert counts() == [3, 2, 2]
    cli("import", written("t.csv", rows.replace(",", ";").replace(".", ",")))
    cli("export", "--to", "csv", "-o", "out.csv")
    assert "Nothing was added" in cli("import", "out.csv").stdout
    assert counts() == [3, 2, 2]


def test_files_of_one_name_that_disagree_stay_apart():
    for name, factor in {"gemm": 1, "fft": 50}.items():
        written(f"runs/{name}/t.csv", f"n,time_s\n1,{factor}\n")
    assert found("runs") == {("t", "fft/t.csv", 1): (50, None), ("t", "gemm/t.csv", 1): (1, None)}


def test_a_real_folder_has_other_files_and_mangled_names(cli):
    written("runs/n8.txt", kokkos_run(1))
    written("runs/job.sh", "#!/bin/sh\nsrun ./solver\n")
    assert "job.sh: it holds no timings" in cli("import", "runs", "--size-from", r"n(\d+)").stdout
    assert "is kokkos output" in cli("display", "runs/n8.txt", code=1).stderr
    names = ["5Scale", "N4blas5ScaleE", "2D stencil", "3Dx", "NE", "Z4mainEUliE_"]
    assert list(map(demangled, names)) == ["Scale", "blas::Scale", *names[2:]]


def test_labels_are_revisions_and_a_wrong_size_can_be_replaced(cli):
    cli("import", written("a", kokkos_run(0.001)), "--size", 5, "--label", "old")
    cli("import", written("b", kokkos_run(0.002)), "--size", 50)
    assert "--replace" in cli("import", "b", "--size", 5).stdout
    assert perfmodels.load("relax")["unknown"].sizes.tolist() == [5, 50]
    cli("import", "b", "--size", 5, "--replace")
    assert perfmodels.load("relax")["unknown"].sizes.tolist() == [5]
    assert perfmodels.load("relax", revision="previous")["unknown"].times.tolist() == [0.001]


def test_imports_that_start_at_once_pool():
    names = [written(f"n{n}", kokkos_run(n / 1000)) for n in (1, 2, 3)]
    command = ["perfmodel-import", "--size-from", r"n(\d+)"]
    processes = [subprocess.Popen([*command, name], stdout=subprocess.DEVNULL) for name in [*names, names[0]]]
    assert [process.wait() for process in processes] == [0] * 4
    assert perfmodels.load("relax")["unknown"].entries.column("samples").tolist() == [10] * 3


def test_several_reports_in_one_file_are_never_blended():
    name = written("log", "".join(f"size = {n}\n{kokkos_run(n / 1000)}" for n in (1, 3)))
    assert found(name) == {("relax", "report 1"): (0.001, 10), ("relax", "report 2"): (0.003, 10)}
    assert found(name, repeats=True) == {("relax",): (0.002, 20)}
    sized = {("relax", 1): (0.001, 10), ("relax", 3): (0.003, 10)}
    assert found(name, size=[1, 3]) == sized
    assert found(name, size_from=r"size = (\d+)") == sized
    with pytest.raises(perfmodels.DataError, match="2 reports"):
        found(name, size=[1, 2, 3])


def test_a_run_in_two_layouts_counts_once():
    result = perfmodels.import_files(KOKKOS, FIXTURES / "kokkos/host-1.dat")
    assert [item.file for item in result.skipped] == [str(KOKKOS)]
    assert perfmodels.load(RELAX)["unknown"].samples == 10


def test_what_the_path_says():
    for threads in (1, 2):
        written(f"t{threads}/n4k.txt", kokkos_run(0.004 / threads))
    (history,) = perfmodels.import_files("t1", "t2", size_from=r"t(?P<threads>\d)/n(\d+k)").histories
    assert [(e.size, e.params, e.time) for e in history.series[0].entries] == [
        (4000, {"threads": 1}, 0.004),
        (4000, {"threads": 2}, 0.002),
    ]
    for name, words in {"run3-n8.txt": "matches 'n3', 'n8'", "plain.txt": "matches neither"}.items():
        with pytest.raises(perfmodels.DataError, match=words):
            found(written(name, kokkos_run(1)), size_from=r"n(\d+)")


def test_match_and_as(cli):
    assert found(KOKKOS, match="[1.5]", symbol="k") == {("k",): (0.004, 10)}
    assert set(found(KOKKOS, match=["^ti", "*lax*"], symbol="k")) == {("k", "tiny"), ("k", RELAX)}
    assert "There are: tiny" in cli("import", KOKKOS, "--match", "tinny", code=1).stderr


def test_one_bad_file_stores_nothing(cli, store):
    text = KOKKOS.read_text()
    bad = {
        "cut.txt": (text[: text.index("0.004000 80")], "line 13: expected five numbers"),
        "wrong.txt": (text.replace("0.040000 10", "0.040000 20"), "line 13: expected a total that is the mean"),
        "short.dat": ((FIXTURES / "kokkos/host-1.dat").read_bytes()[:-5], "is cut short"),
        "short.json": ((FIXTURES / "kokkos/timer.json").read_text()[:-15], "cut short"),
        "prose.txt": ("Dear diary, nothing ran today.", "no table of timings"),
        "empty.txt": ("\n", "it is empty"),
    }
    errors = cli(
        "import", KOKKOS, *(written(name, content) for name, (content, _) in bad.items()), "gone", code=1
    ).stderr
    for (name, (_, words)), line in zip(bad.items(), errors.split("\n"), strict=False):
        assert (name in line, words in line) == (True, True)
    assert "gone cannot be read" in errors
    assert not store.exists()
    document = json.loads(cli("import", KOKKOS, *bad, "--skip-bad", "--format", "json").stdout)
    assert [item["file"] for item in document["skipped"]] == list(bad)
    assert perfmodels.load(RELAX)["unknown"].samples == 10
    cli("import", *bad, "--skip-bad", code=1)
    assert "no apex results" in cli("import", KOKKOS, "--from", "apex", code=1).stderr


@pytest.mark.parametrize("flags", ["--size-from n", "--size-from (", "--size 0", "--unit parsec", "--label previous"])
def test_bad_usage(cli, flags):
    cli("import", KOKKOS, *flags.split(), code=2)


def test_every_format_is_offered_and_has_fixtures(cli):
    assert ",".join(formats()) in "".join(cli("import", "--help").stdout.split())
    assert set(formats()) == {path.name for path in FIXTURES.iterdir()}


@pytest.mark.parametrize("name", ["=1+1", "+x", "-y", "@z", "'=quoted", 'a,"b"\nc', "日本", "a->b"])
@pytest.mark.parametrize("target", ["csv", "extrap"])
def test_an_export_comes_back(cli, name, target):
    both = (
        series(variant={"dtype": "float32", "implementation": "=a"}),
        series("cuda0", lambda n: n / 3e9, size_unit="bytes"),
    )
    save(*both, symbol=name)
    cli("export", "--to", target, "-o", "out")
    cli("import", "out", "--store", "other", "--format", "json")
    for before, after in zip(both, perfmodels.load(name, store="other").series, strict=True):
        assert (after.key, after.device) == (before.key, before.device)
        assert {k: v.tolist() for k, v in after.entries.columns.items()} == {
            k: v.tolist() for k, v in before.entries.columns.items()
        }
    if target == "csv":
        assert Path("out").read_text("utf-8-sig").split("\n")[1].lstrip('"')[0] not in "=+-@"


def test_export_never_overwrites_its_input_and_extrap_needs_sizes(cli):
    path = shutil.copy(save(), "run.json")
    cli("export", path, "--to", "csv", "-o", path, code=2)
    cli("import", KOKKOS)
    assert "tiny has none" in cli("export", "k", "tiny", "--to", "extrap", code=1).stderr
    assert len(cli("export", "--to", "extrap").stdout.splitlines()) == 10


def test_extrap_gets_a_file_for_each_set_of_sizes(cli):
    save(series(), series("cpu:2"), series("cuda0", sizes=[1, 2, 3]))
    assert "Extra-P refuses" in cli("export", "--to", "extrap").stderr
    files = cli("export", "--to", "extrap", "-o", "out/").stdout.split()
    callpaths = [{json.loads(line)["callpath"] for line in Path(file).read_text().splitlines()} for file in files]
    assert callpaths == [{"k [cpu]", "k [cpu:2]"}, {"k [cuda0]"}]


def test_the_profile_of_an_import(cli):
    assert "has no program run" in cli("display", "--profile", code=1).stderr
    cli("import", FIXTURES / "apex/tables-2.5.txt")
    cli("import", KOKKOS)
    save()
    latest = json.loads(cli("display", "--profile", "--format", "json").stdout)
    summary = [latest[key] for key in ("total", "in_kernels", "outside_kernels", "kernel_share", "calls")]
    assert summary == pytest.approx([0.2, 0.05, 0.15, 0.25, 16])
    shares = [(t["name"], t["group"], t["of_kernels"], t["of_program"]) for t in latest["timers"][:2]]
    assert shares == [pytest.approx(row) for row in [("step", "regions", 1.2, 0.3), (RELAX, "kernels", 0.8, 0.2)]]
    for subject in ("scale", FIXTURES / "apex/tables-2.5.txt"):
        nested = json.loads(cli("display", subject, "--profile", "--format", "json").stdout)
        assert (nested["total"], nested["in_kernels"], nested["outside_kernels"]) == (2, None, None)
        loads = {load["name"]: (load["calls"], load["total"]) for load in nested["workers"]}
        assert loads == {"cpu": (1_200_022, None), "cuda0": (3, None), "cuda1": (4, 0.5), "worker 3": (1, 1)}
    text = cli("display", "scale", "--profile").stdout
    assert [word for word in ("GPU kernels", "CPU kernels", "CPU User %", "not added up") if word not in text] == []


SPICE = [
    b"0",
    b"-1",
    b"nan",
    b"1e999",
    b"9" * 400,
    b"null",
    b"[]",
    b"{}",
    b'""',
    b'"',
    b",",
    b" : ",
    b"\0",
    b"\xff",
    b"\n",
]


def mutated(content, noise):
    for _ in range(noise.randint(1, 3)):
        start = noise.randrange(len(content) + 1)
        end = start + noise.choice([0, 1, 1, 3, 8, 40, 10**6])
        middle = noise.choice(
            [b"", noise.choice(SPICE), noise.choice(SPICE), content[start:end] * 2, noise.randbytes(2)]
        )
        content = content[:start] + middle + content[end:]
    return content


@pytest.mark.parametrize("folder", formats())
def test_only_our_own_errors_come_out_of_mutated_files(folder, cli):
    noise, outcomes = random.Random(folder), set()
    originals = [path.read_bytes() for path in sorted((FIXTURES / folder).iterdir())]
    if folder in ("csv", "extrap"):
        save(series(sizes=[1, 2]))
        originals.append(cli("export", "--to", folder).stdout_bytes)
    for trial in range(150):
        name = written("mutant", mutated(originals[trial % len(originals)], noise))
        try:
            result = perfmodels.import_files(
                name, unit="ms", format=folder if trial % 2 else None, dry_run=trial % 5 > 0
            )
            outcomes.add(all((one.times > 0).all() for history in result.histories for one in history.series))
        except perfmodels.DataError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
    assert cli("display", "--list").stderr == ""


RIGHT = {
    "apex/seed-apex.txt": {("wrapper_func", "cuda1"): (1.02, 2), ("StarPU init", "cpu"): (2.943, 2)},
    "apex/v0-action-matmult-papi.txt": {("compute", "cpu"): (0.685, 4)},
    "apex/v0-apex.0-papi.csv": {("compute", "cpu"): (0.68512225, 4)},
    "apex/v2-timer-openacc.txt": {("OpenACC compute construct parallel", "cpu"): (1.075e-3, 200)},
    "apex/v2-timer-cuda.txt": {
        ("cudaMallocManaged", "cpu"): (0.104, 2),
        ("Kernel(DataElement*)", "cuda0"): (86.2e-6, 4),
    },
    "apex/v2-apex.0-cuda.csv": {("Kernel(DataElement*)", "cuda0"): (270.5e-6, 4)},
    "apex/v2-timer-hpx.txt": {("fibonacci_action", "cpu"): (2.569 / 174, 174)},
    "kokkos/seed-kokkos.txt": {
        ("InitA",): (12.683e-3, 1),
        ("KokkosBlas::gemv[TPL_CUBLAS,double]", "region"): (0.419821, 1),
    },
    "kokkos/v100-spmv.txt": {("fill_crs",): (56e-6, 1)},
    "kokkos/four-reports-in-one.txt": {("vecadd", "report 2"): (0.05472, 1), ("vecadd", "report 4"): (7.193347, 1)},
    "kokkos/sweep/gemv-n128.dat": {("MatVecProduct",): (26.917e-6, 20)},
    "kokkos/sweep/gemv-n2048.txt": {("MatVecProduct",): (11427.581e-6, 20)},
    "kokkos/n512-timer.json": {("MatVecProduct",): (671.41e-6, 20), ("solve", "region"): (0.013643, 1)},
    **{
        f"kokkos/n512-{name}": {("MatVecProduct",): (861.514e-6, 20), ("solve", "region"): (0.017461, 1)}
        for name in ("comma.txt", "fixed-width.txt", "json-writer.json", *(f"reader-20{y}.txt" for y in (17, 18, 22)))
    },
    "armci/contiguous-2ranks.txt": {("rma_acc", "rank0-rank1", 2**20): (444.670e-6, None)},
    "armci/contiguous-3ranks.txt": {("rma_get", "rank0-rank2", 2**20): (174.039e-6, None)},
    "armci/contiguous-verbose.txt": {("rma_get", "rank0-rank1", 2**20): (216.002e-6, None)},
}


@pytest.mark.parametrize("name", RIGHT)
def test_real_files_give_their_right_values(name):
    values = found(corpus("corpus", name))
    assert {key: values[key] for key in RIGHT[name]} == RIGHT[name]


def test_every_real_file_imports_or_is_refused_for_a_true_reason(cli):
    root, refused = corpus("corpus"), {}
    for path in [path for folder in formats() for path in sorted((root / folder).rglob("*.*"))]:
        try:
            perfmodels.import_files(path, unit="ms", dry_run=True)
        except perfmodels.DataError as error:
            refused[path.name] = str(error)
    reasons = {
        "v2.6.5-python.txt": "APEX_CSV_OUTPUT",
        "contiguous-1rank.txt": "no rows",
        "prefill-476_cuda_api_sum.csv": "no table of kernels",
    }
    assert {name: reasons.get(name, "?") in error for name, error in refused.items()} == dict.fromkeys(reasons, True)
    text = cli("display", root / "kokkos/seed-kokkos.txt", "--profile").stdout
    assert "Time in kernels: 0.03339 s (6.20%)\n  Time outside kernels: 0.50485 s\n  Calls to kernels: 9" in text


def test_merging_several_names_under_one_symbol_is_pointed_out(cli):
    assert "names become implementations of k" in cli("import", KOKKOS, "--as", "k", "--dry-run").output
    assert "become implementations" not in cli("import", KOKKOS, "--as", "k", "--match", "tiny", "--dry-run").output


def test_runs_in_two_layouts_that_share_only_some_times_are_both_kept():
    Path("a.csv").write_text("name,n,ms\nk,1,1.000\nk,2,2.000\nk,4,4.000\n")
    Path("b.txt").write_text("k: n=1 time=1.000 ms\nk: n=2 time=2.200 ms\nk: n=4 time=4.400 ms\n")
    (history,) = perfmodels.import_files("a.csv", "b.txt").histories
    assert history.series[0].times == pytest.approx([1e-3, 2.1e-3, 4.2e-3])
