import pytest

from perfmodels.measurements.arch import Arch, in_order


@pytest.mark.parametrize(
    ("typed", "stored"),
    [(" CPU ", "cpu"), ("cpu:1", "cpu"), ("cpu:8", "cpu:8"), ("CUDA:0", "cuda0"), ("cuda_1", "cuda1")],
)
def test_each_architecture_has_one_spelling(typed, stored):
    assert Arch.parse(typed).name == stored


@pytest.mark.parametrize(
    ("name", "kind", "number", "threads", "core", "is_accelerator"),
    [
        ("cpu", "cpu", None, 1, None, False),
        ("cpu:8", "cpu", None, 8, None, False),
        ("cpu@3", "cpu", None, 1, 3, False),
        ("cuda", "cuda", None, None, None, False),
        ("cuda10", "cuda", 10, None, None, True),
        ("mic0:4", "mic", 0, None, None, True),
        ("cuda0+cuda1", None, None, None, None, False),
        ("rank0-rank1", None, None, None, None, False),
        ("Xeon Gold", None, None, None, None, False),
        ("cpu:" + "9" * 5000, None, None, None, None, False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_name_is_taken_apart(name, kind, number, threads, core, is_accelerator):
    arch = Arch(name)
    assert (arch.kind, arch.number, arch.threads, arch.core) == (kind, number, threads, core)
    assert arch.is_accelerator == is_accelerator


def test_a_name_that_is_made_reads_back():
    assert (Arch.cpu().name, Arch.cpu(8).threads, Arch.cpu(core=0).core) == ("cpu", 8, 0)
    pair = [Arch.accelerator("cuda", 0), Arch.accelerator("cuda", 1)]
    assert Arch.together(pair).parts == pair
    assert Arch.rank_link(0, 12).target_rank == 12
    assert (Arch.ranks(4).is_network, Arch.ranks(4).target_rank, Arch.link(*pair).is_network) == (True, None, False)


@pytest.mark.parametrize(
    ("wanted", "selected"),
    [
        ("cpu", ["cpu"]),
        ("cpu:8", ["cpu:8"]),
        ("cuda", ["cuda1", "cuda10"]),
        ("cuda1", ["cuda1"]),
        ("opencl", []),
        ("c.*", []),
    ],
)
def test_what_arch_selects(wanted, selected):
    assert Arch.parse(wanted).select(["cpu", "cpu:8", "cpu@2", "cuda1", "cuda10", "cuda0+cuda1"]) == selected


def test_cpu_means_the_cores_where_there_is_no_other():
    assert Arch("cpu").select(["cpu@0", "cpu@1", "cpu:2"]) == ["cpu@0", "cpu@1"]


def test_siblings_share_a_family():
    assert [Arch(name).family for name in ("cuda3", "cpu@2", "cpu:8", "rank0-rank5")] == [
        "cuda",
        "cpu",
        "cpu:8",
        "rank-rank",
    ]


def test_cpus_come_first_and_numbers_count_as_numbers():
    assert in_order(["cuda10", "arm0", "cpu:16", "cuda2", "cpu:2", "cpu"]) == [
        "cpu",
        "cpu:2",
        "cpu:16",
        "arm0",
        "cuda2",
        "cuda10",
    ]
