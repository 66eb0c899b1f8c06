import fcntl
import json
import math
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from perfmodels import fit_power, load
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.starpu import footprints, parser
from starpu_files import CPU, CUDA, block, comb, entry, line, model, put
from support import sampled, save, series

OUT = ("--to", "starpu", "-o", "out")
EXPORTED = Path("out/codelets/45/m.here")


def buffer(*shape, itemsize=8, order="C"):
    return {"shape": list(shape), "itemsize": itemsize, "order": order}


def vectors(arch="cpu", **fields):
    entries = [
        sampled(
            np.linspace(1, 2, 11 + k) * (1e-6 + 1e-9 * 4**k),
            size=4**k,
            data_bytes=8 * 4**k,
            extra={"buffers": [buffer(4**k)]},
        )
        for k in range(3, 9)
    ]
    return series(arch, entries=Entries.of(entries), **fields)


@pytest.mark.parametrize(
    ("buffers", "expected"),
    [
        ([], 0),
        ([buffer(1024)], 0xA3D3725E),
        ([buffer(1024)] * 2, 0x83E72555),
        ([buffer(960, 960)] * 3, 0x24C84A50),
        ([buffer(200, 100)], 0xED3A158F),
        ([buffer(200, 100, order="F")], 0x76CCAC75),
        ([buffer(30, 20, 10)], 0xB4AC85B8),
        ([buffer(200, 100), buffer(200), buffer()], 0xD38BEE5C),
        ([buffer(2, 2, 2, 2)], None),
    ],
)
def test_footprints(buffers, expected):
    assert footprints.of_buffers(buffers) == expected
    assert footprints.of_size(1_000_000) == 0x5476BCF6


def test_our_timings_in_starpus_terms(cli):
    save(ours := vectors(), vectors("cpu:4"), vectors("cuda1"), symbol="m")
    assert cli("export", "m", *OUT).stderr == ""
    combs = parser.read(EXPORTED).combs
    assert [tuple(one.devices[0]) for one in combs] == [("cpu", 0, 1), ("cpu", 0, 4), ("cuda", 1, 1)]
    (written,) = combs[0].blocks
    for row, found in zip(written.rows[::-1], ours.entries, strict=True):
        times = 1e6 * found.raw["time"].astype(float)
        expected = (8 * found.size, 0, times.mean(), times.std(), times.sum(), times @ times, len(times))
        assert row.tolist()[1:] == pytest.approx(expected, rel=1e-5)
    sizes = np.concatenate([np.full(found.samples, found.data_bytes) for found in ours.entries])
    times = np.concatenate([1e6 * found.raw["time"].astype(float) for found in ours.entries])
    power, regression = fit_power(sizes, times), written.regression
    assert (regression.sumlny, regression.alpha, regression.beta) == pytest.approx(
        (np.log(times).sum(), power.alpha, power.beta), rel=1e-5
    )
    assert (regression.n, regression.minx, regression.maxx) == (len(times), 512, 524_288)
    assert written.abc == pytest.approx((1.5e-3 / 8, 1, 1.5), rel=1e-5)


def test_what_is_approximate_unknown_or_short_is_said(cli):
    save(series(entries=Entries.of(Entry(size=n, time=n, mean=n) for n in (1, 2, 4)), size_unit="bytes"), symbol="m")
    said = cli("export", "m", *OUT).stderr
    assert all(words in said for words in ("approximate", "size_base", "fewer than the 10"))
    assert parser.read(EXPORTED).combs[0].blocks[0].rows["n"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("some", "symbol", "words"),
    [
        ([series()], "m", "bytes, and those of 'm' on cpu are unknown"),
        ([vectors(variant={"dtype": dtype}) for dtype in ("f32", "f64")], "m", "--variant"),
        ([vectors(), vectors("cpu@0")], "m", "same worker"),
        ([vectors("rank0-rank1")], "m", "nothing that StarPU 1.3 can use"),
        ([vectors()], "../up", "--as"),
        (
            [series(entries=Entries.of(sampled([t], size=8, params={"threads": t}, data_bytes=8) for t in (1, 2)))],
            "m",
            "same shapes",
        ),
    ],
)
def test_what_starpu_would_misread_is_refused_and_nothing_is_written(cli, some, symbol, words):
    save(vectors(), symbol="fine")
    save(*some, symbol=symbol)
    assert words in cli("export", "fine", symbol, *OUT, code=1).stderr
    assert not Path("out").exists()


def test_exporting_everything_skips_what_it_must_and_says_so(cli):
    save(vectors(), symbol="m")
    save(symbol="bad")
    assert "Not exported: bad" in cli("export", "--to", "starpu", "-o", "out/codelets/45", code=1).stderr
    assert EXPORTED.is_file()


def test_an_old_export_does_not_hide_a_newer_calibration(cli):
    put(model())
    save(vectors(), symbol="m")
    assert [len(cli("display", *how, "-p", "mean").stdout.splitlines()) for how in (["m"], ["-s", "m"])] == [7, 10]


def test_a_replaced_entry_is_not_counted_twice(cli):
    put(model(comb([CPU], block([*line(), line()[0]]))))
    cli("export", "m", *OUT)
    assert parser.read(EXPORTED).combs[0].blocks[0].regression.n == 4 * 12


def test_nothing_is_written_on_which_starpu_aborts(cli):
    negative = block(regression="1 2 3 4 0.5 1.5 40 1024 8192", abc="1e-3 1 -5")
    put(model(comb([CPU], negative), comb([(7, 0, 1)], block())))
    said = cli("export", "m", *OUT).stderr
    (only,) = parser.read(EXPORTED).combs
    assert ("hip0 was left out" in said, "turn negative" in said, only.blocks[0].abc[2]) == (
        True,
        True,
        pytest.approx(2),
    )
    cli("export", "m", *OUT, "--force", "--starpu-release", "1.4")
    assert list(load(EXPORTED)) == ["cpu", "hip0"]


def test_repairing_in_place_needs_force_and_keeps_every_backup(cli):
    path = put(damaged := model().replace(".", ","), root="out")
    assert "--force" in cli("export", path, *OUT, code=1).stderr
    for _ in range(2):
        cli("export", path, *OUT, "--force")
    assert (Path("out/backup/1/m.here").read_text(), load(path).warnings) == (damaged, ())
    assert sorted(str(p) for p in Path("out").rglob("*") if p.is_file()) == [
        *(f"out/backup/{n}/m.here" for n in (1, 2)),
        str(path),
    ]


def test_a_failed_write_leaves_the_old_file_whole(cli, monkeypatch):
    path = put(before := model(), root="out")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert "No space left" in cli("export", path, *OUT, "--force", code=1).stderr
    assert (path.read_text(), [p for p in Path("out").rglob("*") if p.is_file()]) == (before, [path])


def test_it_waits_for_starpus_lock_and_backs_up_what_starpu_saved():
    put(model())
    path = put(model(), root="out")
    with path.open("r+") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        export = subprocess.Popen(
            [sys.executable, "-m", "perfmodels", "export", "m", *OUT, "--force"], stderr=subprocess.PIPE, text=True
        )
        assert any("Waiting for another program's lock" in said for said in export.stderr)
        file.truncate(0)
        file.write("saved meanwhile")
    export.communicate(timeout=60)
    assert (export.returncode, Path("out/backup/1/m.here").read_text()) == (0, "saved meanwhile")


def test_a_multiple_regression_keeps_its_terms_and_raw_rows(cli):
    put(model(comb([CUDA], block([], coefficients="# n\tintercept\tM*N\n2\t5\t2"))))
    put("Duration, M, N\n3.000000, 1.000000, 2.000000", "m.out", version="tmp")
    cli("export", "m", *OUT)
    assert load(EXPORTED).series == load("m").series


def test_records_have_implementation_0_of_all_this_hosts_models(cli):
    put(model(comb([CUDA], block([entry(8, 2.0, flops="nan")]), block())))
    put(model(), "m.other")
    expected = "%rec: timing\n\nModel: m\nArchitecture: cuda0\nFootprint: 00000008\nSize: 8\n"
    assert (
        cli("export", "--to", "rec").stdout
        == expected + "Mean: 2.000000e+00   \nStddev: 2.000000e-01   \nSamples: 12\n\n"
    )
    assert (
        "also an input" in cli("export", "m", "--to", "rec", "-o", ".starpu/sampling/codelets/45/m.here", code=2).stderr
    )


entries = st.builds(entry, st.integers(0, 2**50), st.floats(0, 1e9), st.integers(0, 10**6), st.integers(1, 2**32 - 1))
devices = st.lists(
    st.tuples(st.sampled_from([0, 1, 2, 3, 5]), st.integers(0, 2), st.integers(1, 3)), min_size=1, max_size=2
)
blocks = st.lists(st.lists(entries, max_size=5).map(block), max_size=3).map(lambda some: [*some, block(line())])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.lists(st.tuples(devices, blocks), min_size=1, max_size=3))
def test_read_write_read_gives_the_same_history(cli, combs):
    first = load(put(model(*(comb(on, *some) for on, some in combs))))
    cli("export", "m", *OUT, "--force")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        second = load(EXPORTED)
    assert [(s.key, s.entries) for s in second.series] == [(s.key, s.entries) for s in first.series]
    # The fits that the first export added are kept from then on.
    cli("export", EXPORTED, *OUT, "--force")
    assert load(EXPORTED) == second
    assert math.isfinite(json.loads(cli("display", EXPORTED, "--format", "json").stdout)["architectures"][0]["samples"])
