"""Where should it run."""

import csv
import dataclasses
import io
import json
from pathlib import Path

import numpy as np
import pytest

import perfmodels
from perfmodels.common.notes import Note
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.series import Series
from support import SIZES, need, sampled, save, series

STARPU = Path("/usr/share/starpu/perfmodels/sampling")
WIDE = [2**k for k in range(2, 18)]


def cpu(n):
    return 1e-9 * n**2 + 1e-6


def gpu(n):
    return 1e-11 * n**2 + 1e-4


CROSSING = (99e-6 / 0.99e-9) ** 0.5


def with_bytes(one, **columns):
    found = {name: value(one.sizes) for name, value in columns.items()}
    return dataclasses.replace(one, entries=Entries({**one.entries.columns, **found}, packed=one.entries.packed))


def cost(arch, seconds):
    return Series(arch=arch, size_unit=None, entries=Entries.of([sampled([seconds * 0.99, seconds, seconds * 1.01])]))


def test_the_crossover_is_where_the_curves_meet(cli):
    save(series("cpu", cpu), series("cuda0", gpu))
    ranking = perfmodels.compare("k")
    (crossover,) = ranking.crossovers
    assert crossover.size == pytest.approx(CROSSING, rel=0.01)
    assert 0.9 * CROSSING < crossover.low < CROSSING < crossover.high < 1.1 * CROSSING
    assert [(s.start, s.end, s.fastest) for s in ranking.spans] == [
        (16, crossover.size, "cpu"),
        (crossover.size, 8192, "cuda0"),
    ]
    assert [ranking.fastest(n) for n in (1e-3, 1, 310, 320.0, np.int64(320), 1e15)] == ["cpu"] * 3 + ["cuda0"] * 3
    assert ranking.rows[-1].timings[1].speedup == pytest.approx(cpu(8192) / gpu(8192), rel=1e-3)
    text = cli("compare", "k").stdout
    assert "Crossover at n = 316 (between" in text
    assert "From n = 316 to 8,192, cuda0 is fastest, by up to 87.0× over cpu." in text


@pytest.mark.parametrize("size", [0, -1, float("nan"), float("inf"), "big", None, [1, 2]])
def test_fastest_refuses_what_is_no_size(size):
    save(series("cpu", cpu), series("cuda0", gpu))
    with pytest.raises(perfmodels.DataError, match="one number above 0"):
        perfmodels.compare("k").fastest(size)


def test_there_and_back(cli):
    save(series("cpu", lambda n: 1e-6 * n, WIDE), series("cuda0", lambda n: 1e-4 + 1e-10 * n**2, WIDE))
    found = perfmodels.compare("k").crossovers
    assert [(c.before, c.after) for c in found] == [("cpu", "cuda0"), ("cuda0", "cpu")]
    assert [c.size for c in found] == pytest.approx([101.02, 9899], rel=0.02)


def test_no_crossover(cli):
    save(series("cpu", cpu), series("cuda0", lambda n: cpu(n) / 3))
    assert "There is no crossover in the measured range.\n" in cli("compare", "k").stdout


@pytest.mark.parametrize("seed", range(10))
def test_noise_makes_no_crossover(seed, cli):
    noise = np.random.default_rng(seed)

    def noisy(arch):
        entries = [sampled(cpu(n) * noise.lognormal(0, 0.08, 12), size=n) for n in SIZES]
        return Series(arch=arch, entries=Entries.of(entries))

    save(noisy("cpu"), noisy("cpu:2"))
    assert perfmodels.compare("k").crossovers == ()
    assert "The data cannot tell whether there is a crossover" in cli("compare", "k").stdout


def test_twin_gpus_do_not_hide_the_crossover(cli):
    save(series("cpu", cpu), series("cuda0", gpu), series("cuda1", lambda n: gpu(n) * (1.01 if n < 2000 else 0.99)))
    ranking = perfmodels.compare("k")
    assert [c.size for c in ranking.crossovers] == [pytest.approx(CROSSING, rel=0.02)]
    assert {ranking.spans[-1].fastest, *ranking.spans[-1].tied} == {"cuda0", "cuda1"}
    assert "cuda0 and cuda1 are fastest; the data cannot tell them apart" in cli("compare", "k").stdout


def test_two_kernels_at_other_sizes(cli):
    save(series(time=cpu), symbol="a")
    save(series(time=gpu, sizes=[10, 30, 100, 300, 1000, 3000]), symbol="b")
    document = json.loads(cli("compare", "a", "b", "--format", "json").stdout)
    assert document["names"] == ["a", "b"]
    assert document["crossovers"][0]["size"] == pytest.approx(CROSSING, rel=0.02)
    origins = {row["size"]: [timing["origin"] for timing in row["timings"]] for row in document["rows"]}
    assert origins[10] == ["extrapolated", "measured"]
    assert origins[512] == ["measured", "interpolated"]
    assert "the models fill in" in cli("compare", "a", "b").stdout
    rows = list(csv.DictReader(io.StringIO(cli("compare", "a", "b", "--format", "csv").stdout)))
    assert [(row["name"], row["fastest"]) for row in rows if row["size"] == "512"] == [("a", "false"), ("b", "true")]


def test_ranges_that_do_not_overlap_are_flagged(cli):
    save(series("cpu", cpu, [4, 8, 16, 32]), series("cuda0", gpu, [4096, 8192, 16384, 32768]))
    assert all(crossover.extrapolated for crossover in perfmodels.compare("k").crossovers)
    assert "The measured ranges do not overlap" in cli("compare", "k").stdout


def test_what_cannot_be_compared_is_refused(cli):
    save(symbol="a")
    save(series(size_unit="bytes"), symbol="b")
    assert "different units, so they cannot be compared (a: n, b: bytes)" in cli("compare", "a", "b", code=1).stderr
    assert "nothing to set beside it" in cli("compare", "a", code=1).stderr
    for flags in (["--fail-above", "5%"], ["--hosts", "--baseline", "x"], ["--budget", "3"], ["--hosts", "--pinned"]):
        cli("compare", "a", *flags, code=2)
    cli("compare", code=2)


def test_a_rival_of_one_size_competes_there():
    save(series("cpu", cpu), series("cuda0", gpu), series("cuda1", lambda n: 1e-6, [1024]))
    assert [perfmodels.compare("k").fastest(n) for n in (1000, 1024)] == ["cuda0", "cuda1"]


def test_one_size_and_no_size(cli):
    save(series("cpu", cpu, [1024]), series("cuda0", gpu, [1024]))
    assert "cuda0 is fastest, by 9.50× over cpu.\n\nWith so few sizes, the data cannot" in cli("compare", "k").stdout
    with pytest.raises(perfmodels.InvalidFitError):
        perfmodels.compare("k").fastest(2048)
    save(cost("cpu", 1), cost("cuda0", 2), symbol="start")
    assert perfmodels.compare("start").fastest() == "cpu"
    cli("compare", "start", "-o", "start.png")


def test_several_parameters(cli):
    def grid(arch, time):
        points = [{"m": m, "k": k} for m in (4, 16, 64, 256) for k in (4, 16, 64, 256)]
        entries = [sampled(time(p["m"] * p["k"]) * np.array([0.99, 1, 1.01]), params=p) for p in points]
        return Series(arch=arch, size_unit=None, entries=Entries.of(entries))

    save(grid("cpu", lambda work: 1e-6 * work), grid("cuda0", lambda work: 5e-4 + 1e-8 * work))
    ranking = perfmodels.compare("k")
    assert (ranking.fastest(m=10, k=10), ranking.fastest(m=100, k=100)) == ("cpu", "cuda0")
    assert "cuda0 is fastest at 10 of 16 points" in cli("compare", "k", "-o", "grid.png").stdout
    assert perfmodels.compare("k", at={"m": 16}).crossovers[0].size == pytest.approx(505 / 16, rel=0.02)
    assert "'z' is not a parameter" in cli("compare", "k", "--at", "z=1", code=1).stderr


@pytest.fixture
def bus():
    def copies(speed):
        return [
            series("cuda0", lambda n, by=by: 1e-5 + n / speed / by, [64 * 8**k for k in range(9)], **fields)
            for by, memory in ((1, "pageable"), (2, "pinned"))
            for fields in [{"size_unit": "bytes", "variant": {"implementation": memory}}]
        ]

    save(*copies(2e10), symbol="h2d")
    save(*copies(4e10), symbol="d2h")


def test_transfers_move_the_crossover_and_startup_is_repaid(cli, bus):
    device = with_bytes(series("cuda0", gpu), bytes_in=lambda n: 8 * n**2, bytes_out=lambda n: 4 * n**2)
    save(series("cpu", cpu), device)
    assert "start-up cost is not measured" in cli("compare", "k", "--with-transfers").stdout
    save(cost("cuda0", 0.25), symbol="cuda_context")
    save(cost("cuda0", 0.05), symbol="cublas_init")
    ranking = perfmodels.compare("k", with_transfers=True)
    moving = 2e-5 + 1024**2 * 5e-10
    timing = next(row for row in ranking.rows if row.size == 1024).timings[1]
    assert (timing.transfers, timing.time) == pytest.approx((moving, moving + gpu(1024)), rel=0.003)
    assert timing.calls_to_repay == pytest.approx(0.3 / (cpu(1024) - gpu(1024) - moving), rel=0.01)
    assert ranking.rows[0].timings[1].calls_to_repay is None
    assert ranking.crossovers[0].size == pytest.approx((119e-6 / 0.49e-9) ** 0.5, rel=0.01)
    assert (ranking.fastest(400), ranking.fastest(600)) == ("cpu", "cuda0")
    pinned = perfmodels.compare("k", pinned=True).crossovers[0]
    assert pinned.size == pytest.approx((119e-6 / 0.74e-9) ** 0.5, rel=0.01)
    text = cli("compare", "k", "--with-transfers", "-o", "where.png").stdout
    assert "and after 10 calls at n = 8,192." in text
    assert Path("where.png").read_bytes().startswith(b"\x89PNG")


def test_transfers_are_never_guessed(cli, request):
    save(series("cpu", cpu), series("cuda0", gpu))
    assert "perfmodel-calibrate transfers" in cli("compare", "k", "--with-transfers", code=1).stderr
    request.getfixturevalue("bus")
    assert "does not say how many bytes" in cli("compare", "k", "--with-transfers", code=1).stderr


def test_debians_samples_with_their_bus_files():
    need(STARPU.is_dir(), "starpu-examples")
    path = STARPU / "codelets/45/chol_model_11.mirage"
    bare, moved = (perfmodels.compare(path, arch=["cpu", "cuda0"], with_transfers=on) for on in (False, True))
    assert 409_600 < bare.crossovers[0].size < moved.crossovers[0].size < 1_638_400
    speeds, waits = (np.loadtxt(STARPU / f"bus/mirage.{kind}") for kind in ("bandwidth", "latency"))
    expected = sum(waits[way] + 409_600 / speeds[way] for way in ((0, 1), (1, 0))) * 1e-6
    assert moved.rows[0].timings[1].transfers == pytest.approx(expected)
    assert len(perfmodels.compare("h2d", store=STARPU, host="mirage").names) > 2


def scattered(arch, time, noise, deviation, repeats, sizes):
    entries = [sampled(time(n) * noise.lognormal(0, deviation, repeats), size=n) for n in sizes]
    return Series(arch=arch, entries=Entries.of(entries))


@pytest.mark.parametrize(("repeats", "sizes"), [(1, WIDE[:12]), (3, WIDE[:12]), (1, WIDE[:13:3])])
def test_noise_makes_no_crossover_and_hides_no_real_one(repeats, sizes):
    noise = np.random.default_rng(repeats)

    def crossovers(other):
        rivals = (scattered(arch, time, noise, 0.1, repeats, sizes) for arch, time in (("cpu", cpu), ("cuda0", other)))
        return len(perfmodels.compare(perfmodels.History("k", "here", tuple(rivals))).crossovers)

    assert sum(crossovers(cpu) > 0 for _ in range(20)) <= 2
    assert [crossovers(gpu) for _ in range(5)] == [1] * 5


def test_no_lead_is_stated_from_an_extrapolation(cli):
    save(series("cpu", cpu, sizes=WIDE[:10]), series("cuda0", gpu, sizes=WIDE))
    sentence = json.loads(cli("compare", "k", "--format", "json").stdout)["conclusions"][1]
    assert f"by up to {cpu(2048) / gpu(2048):.1f}× over cpu. Not measured over all of that range: cpu." in sentence


def test_a_bad_calibration_is_named_beside_the_verdict(cli):
    noisy = Note("noisy", "The times are noisy.", spread=2.85)
    slight = Note("drift", "The times drifted.", change=0.06)
    save(series("cpu", warnings=(slight,)), series("cpu:2", time=lambda n: 1e-6 * n**2, warnings=(noisy,)))
    text = cli("compare", "k").stdout
    assert ("cpu:2: The times are noisy." in text, "drifted" in text) == (True, False)
