"""Which one is the odd one out."""

import json

import numpy as np
import pytest

import perfmodels
from perfmodels.measurements.entries import Entries
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from support import SIZES, sampled, save, series


def base(n):
    return 1e-9 * n**2 + 2e-6


def scaled(factor, arch="cpu", **fields):
    return series(arch, lambda n: base(n) * (factor(n) if callable(factor) else factor), **fields)


def odd(*histories):
    return {(m.host, m.arch): m for m in perfmodels.compare(*histories or ["k"], hosts=True).apart}


@pytest.mark.parametrize("slow", [[5], [1, 2, 6], [0, 2, 4, 6], [0, 1, 2, 3, 4, 5]])
def test_some_of_eight_identical_gpus(cli, slow):
    def gpu(index):
        time = (70e-3 if index in slow else 190e-6) * (1 + index / 500)
        return Series(arch=f"cuda{index}", entries=Entries.of([sampled([time, time * 1.01], size=960)]))

    save(*map(gpu, range(8)))
    assert set(odd()) == {("here", f"cuda{index}") for index in slow}
    assert [member.ratio for member in odd().values()] == pytest.approx([368] * len(slow), rel=0.02)
    assert f"Of 8 cuda, {len(slow)} stand" in cli("compare", "k", "--hosts", "-o", "odd.png").stdout


@pytest.mark.parametrize("spread", [0.005, 0.03, 0.06])
def test_planted_nodes_among_many(spread):
    noise = np.random.default_rng(1)
    factors = noise.lognormal(0, spread, 300) * [1.6 if node in (3, 77, 250) else 1 for node in range(300)]
    sizes = np.array(SIZES, dtype=float)

    def history(node):
        times = base(sizes) * factors[node] * noise.lognormal(0, 0.02, len(sizes))
        return History("k", f"n{node}", (Series(arch="cpu", entries=Entries({"size": sizes, "time": times})),))

    assert {host for host, _ in odd(*map(history, range(300)))} == {"n3", "n77", "n250"}


def test_a_node_that_is_slow_only_at_large_sizes_or_measured_at_others(cli):
    for node in range(30):
        save(scaled(1 + node / 2000), host=f"n{node}")
    save(scaled(lambda n: 2 if n > 1500 else 1), host="memory")
    save(scaled(1, sizes=[24 * 2**k for k in range(8)]), host="shifted")
    (member,) = odd().values()
    assert (member.host, member.where, member.ratio_there) == ("memory", "large", pytest.approx(2, rel=0.02))
    text = cli("compare", "--hosts", "-o", "hosts.png").stdout
    assert "memory (1.99× slower at the large sizes)" in text
    assert len(text.split("\n")) < 20


def test_another_partition_is_no_anomaly_and_a_bad_sibling_still_is():
    for node in range(4):
        save(scaled(1, device={"name": "New"}), host=f"new{node}")
        save(scaled(3, device={"name": "Old"}), host=f"old{node}")
    assert odd() == {}
    for node, factor in enumerate([1, 1.5, 2.2, 3.3, 5]):
        cores = [scaled(factor * (1.5 if (node, core) == (1, 2) else 1), f"cpu@{core}") for core in range(4)]
        save(*cores, host=f"n{node}", symbol="cores")
    assert odd("cores")["n1", "cpu@2"].apart


def test_one_bad_entry_and_a_ladder_of_slow_ones():
    save(*(scaled(lambda n, k=k: 300 if (k, n) == (0, 8192) else 1, f"cuda{k}") for k in range(8)))
    (member,) = odd().values()
    assert (member.arch, member.where, member.ratio_there) == ("cuda0", "size 8,192", pytest.approx(300))
    save(*(scaled(factor, f"cuda{k}") for k, factor in enumerate([1, 1.05, 0.95, 1.4, 2, 3, 5, 9])))
    assert sorted(arch for _, arch in odd()) == [f"cuda{k}" for k in range(3, 8)]


def test_alike_and_alone(cli):
    save(scaled(1), scaled(0.01, "cuda0"))
    assert "not on two hosts, GPUs or cores" in cli("compare", "k", "--hosts", code=1).stderr
    save(scaled(1.03), host="other")
    document = json.loads(cli("compare", "k", "--hosts", "--format", "json").stdout)
    assert document["conclusions"] == ["None stands apart."]
    assert "cuda0 on here" in document["notes"][0]
    assert cli("compare", "k", "--hosts", "--format", "csv").stdout.count("\n") == 3


def test_sizes_that_only_some_have():
    for node in range(8):
        slow = lambda n, node=node: 5 if node == 0 and n > 512 else 1  # noqa: E731
        save(scaled(slow, sizes=SIZES if node < 3 else SIZES[:6]), host=f"n{node}")
    assert [(m.host, m.ratio_there) for m in odd().values()] == [("n0", pytest.approx(5))]


def test_the_slow_side_is_named_and_the_ratio_is_overall():
    for node in range(4):
        save(scaled(lambda n, node=node: 1 if node else 0.4 if n < 200 else 2 if n > 2000 else 1), host=f"n{node}")
    (member,) = odd().values()
    assert (member.where, member.ratio_there, member.ratio) == ("large", pytest.approx(2), pytest.approx(1))


def test_noisy_samples_single_out_nobody():
    noise = np.random.default_rng(0)

    def host(name):
        entry = sampled(noise.lognormal(0, 0.2, 5), size=8)
        return History("k", name, (Series(arch="cpu", entries=Entries.of([entry])),))

    assert sum(bool(odd(*map(host, "abcdef"))) for _ in range(20)) <= 1


def test_hosts_that_all_differ_are_not_typical_together():
    for factor in (1, 2, 4):
        save(scaled(factor), host=f"x{factor}")
    assert {("x2", "cpu"), ("x4", "cpu")} == set(odd())
