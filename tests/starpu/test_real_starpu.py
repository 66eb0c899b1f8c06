"""Against real StarPU 1.3, as Debian ships it, and against its recorded output."""

import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

from perfmodels import fit_offset_power, fit_power, load
from perfmodels.calibration import kernel, kernels
from perfmodels.store.folder import Store
from starpu_files import CPU, CUDA, block, comb, entry, line, model, put
from support import TESTS, Clock, corpus, measure, need

SHARED = Path("/usr/share/starpu")


@pytest.fixture
def sampling(monkeypatch, tmp_path):
    need(shutil.which("starpu_perfmodel_display"), "StarPU")
    monkeypatch.setenv("STARPU_PERF_MODEL_DIR", str(tmp_path / "sampling"))
    monkeypatch.setenv("STARPU_NCPU", "1")
    return tmp_path / "sampling"


def starpu(tool, *args):
    """Its output, or None if it aborts."""
    done = subprocess.run([f"starpu_perfmodel_{tool}", *args], capture_output=True, text=True)
    return None if done.returncode else done.stdout


@pytest.mark.long
def test_debians_samples(cli, sampling):
    need((SHARED / "perfmodels").exists(), "starpu-examples")
    shutil.copytree(SHARED / "perfmodels" / "sampling", sampling)
    names, unreadable, hiding = sorted(path.name for path in (sampling / "codelets" / "45").iterdir()), [], []
    assert cli("display", "-l").stdout == starpu("display", "-l")
    for name in names:
        theirs, ours = starpu("display", "-s", name), cli("display", "-s", name, "--format", "starpu")
        if theirs is None:
            unreadable.append(name)
            cli("export", name, "--to", "starpu", "-o", sampling, "--force")
            assert starpu("display", "-s", name).count("\n") > 20
            continue
        assert ours.stdout == theirs
        assert cli("display", "-s", name, "-x").stdout == starpu("display", "-s", name, "-x")
        rows = [row.split() for row in theirs.splitlines() if not row.startswith("#")]
        with warnings.catch_warnings(action="ignore"):
            found = [entry for series in load(name).series for entry in series.entries]
        entries = [
            [one.extra["footprint"], str(one.size), f"{1e6 * one.mean:e}", f"{1e6 * one.stddev:e}", str(one.samples)]
            for one in found
        ]
        assert all([*row[:2], *row[3:]] in entries for row in rows)
        hiding += [name] * (len(entries) > len(rows))
        assert bool(ours.stderr) == (len(entries) > len(rows))
    assert (len(names), len(unreadable), hiding) == (201, 4, ["overlap_sleep_1024_24.sirocco"])


FITS = {"regression": "1 2 3 4 0.5 1.5 40 1024 8192", "abc": "2e-3 1 7"}
ODD = [
    model(comb([CPU], block(**FITS), block([]), block([entry(8, 1.0, flops="-nan")]), block(), block())),
    model(
        comb([CUDA], block([]), block(regression="1 2 3 4 0.5 1.5 40 95 100", abc="-nan -nan 3")), comb([CPU], block())
    ),
    model(comb([CPU], block([], coefficients="2 1.5 2.5"))),
    model(comb([CPU], block(line(), announced=2))),
    model(comb([CPU], block()), comb([(3, 0, 1), (5, 1, 1), (2, 3, 1), (1, 10, 1), (1, 11, 1)], block())),
]


@pytest.mark.parametrize("content", ODD, ids=range(len(ODD)))
def test_every_flag_prints_what_starpu_prints(cli, sampling, content):
    put(content, root=sampling)
    parameters = [["-p", name] for name in ("a", "c", "alpha", "mean", "path-file-debug")]
    for flags in [[], ["-x"], ["-d"], ["-a", "cpu"], ["-a", "cuda"], ["-f", "400"], *parameters]:
        assert cli("display", "-s", "m", "--format", "starpu", *flags).stdout == starpu("display", "-s", "m", *flags)
    assert cli("plot", "-s", "m", "-lc").stdout == starpu("plot", "-s", "m", "-lc")


def test_the_xml_is_valid_and_the_records_are_recdumps(cli, sampling):
    need(shutil.which("xmllint"), "xmllint")
    put(model(), "a---b.here", root=sampling)
    # The DTD's opening comment is itself not valid XML.
    Path("starpu-perfmodel.dtd").write_text((SHARED / "starpu-perfmodel.dtd").read_text().partition("-->")[2])
    validate = ["xmllint", "--noout", "--dtdvalid", "starpu-perfmodel.dtd", "-"]
    subprocess.run(validate, input=cli("display", "-s", "a---b", "-x").stdout, text=True, check=True)
    assert cli("export", "--to", "rec").stdout == starpu("recdump").partition("%rec: worker_count")[0]


def test_starpu_predicts_from_an_exported_model(cli, sampling, store):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "starpu-1.3"], text=True).split()
    subprocess.run(["cc", TESTS / "expected_length.c", "-o", "expected_length", *flags], check=True)
    clock, chance, sizes = Clock(), np.random.default_rng(0), np.array([16, 32, 64, 128])
    timed = kernel(
        lambda a, b, c: clock.sleep((5e-4 + 1e-9 * len(a) ** 3) * chance.uniform(1, 1.3)),
        setup=kernels.named("gemm")[0].setup,
        symbol="gemm",
    )
    measure(timed, clock, Store(store, pytest.fail), sizes=sizes)
    cli("export", "gemm", "--to", "starpu", "-o", sampling)
    ours = load("gemm")["cpu"]

    def expected_lengths(kind, at):
        return [
            1e-6 * float(word)
            for word in subprocess.check_output(["./expected_length", "gemm", kind, *map(str, at)]).split()
        ]

    every_size = np.concatenate([np.full(found.samples, found.data_bytes) for found in ours.entries])
    power = fit_power(every_size, np.concatenate([found.raw["time"] for found in ours.entries]))
    offset, between = fit_offset_power(24 * sizes**2, ours.times), np.array([20, 100])
    assert expected_lengths("history", sizes) == pytest.approx([found.mean for found in ours.entries], rel=1e-6)
    assert expected_lengths("regression", between) == pytest.approx(power.predict(24 * between**2), rel=1e-4)
    assert expected_lengths("nl", between) == pytest.approx(offset.predict(24 * between**2), rel=1e-4)


def test_the_recorded_outputs_of_the_corpus(cli, monkeypatch):
    folder = corpus("corpus", "starpu", "generated-1.3.10")
    monkeypatch.setenv("STARPU_PERF_MODEL_DIR", str(folder / "sampling"))
    monkeypatch.setenv("STARPU_HOSTNAME", "sample")
    paths = sorted((folder / "expected" / "display").iterdir())
    assert len(paths) > 30
    for path in paths:
        symbol, _, extra = path.stem.rpartition(".") if "-" in path.stem else (path.stem, "", "")
        flags = [f"-{extra[0]}", extra[2:].replace("cpu2", "cpu:2")] if extra else ["-x"] * (path.suffix == ".xml")
        ours = cli("display", *(["-l"] if symbol == "list" else ["-s", symbol]), "--format", "starpu", *flags).stdout
        # StarPU stops after the first deviation.
        assert ours == path.read_text() or (extra == "p-stddev" and ours.startswith(path.read_text()))
    records = (folder / "expected" / "recdump" / "scal_history.rec").read_text().partition("%rec: worker_count")[0]
    assert cli("export", "scal_history", "--to", "rec").stdout == records
    assert cli("plot", "-s", "hybrid", "-lc").stdout == (folder / "expected" / "plot" / "hybrid.lc.txt").read_text()
