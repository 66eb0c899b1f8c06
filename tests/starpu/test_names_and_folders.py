"""Dots in symbols and hosts, and the folders that StarPU 1.4 really uses."""

from pathlib import Path

import pytest

import perfmodels
from starpu_files import CPU, block, comb, model, put
from support import save, series

REGRESSION = model(comb([CPU], block([], coefficients="# n\tintercept\tM\n2\t5\t2")))


@pytest.mark.parametrize(("file", "symbol"), [("m.here", "m"), ("lib.mlr", "lib.mlr")])
def test_the_samples_of_a_regression_are_in_the_home_folder(file, symbol, monkeypatch):
    monkeypatch.setenv("STARPU_PERF_MODEL_DIR", "elsewhere")
    put(REGRESSION, file, root="elsewhere")
    put("Duration, M\n7.000000, 1.000000\n9.000000, 2.000000", f"{symbol}.out", version="tmp")
    assert perfmodels.load(symbol).series[0].times == pytest.approx([7e-6, 9e-6])


def test_another_hosts_regression_does_not_get_our_samples(cli):
    path = put(REGRESSION, "m.other", root="elsewhere")
    put("Duration, M\n7.000000, 1.000000", "m.out", version="tmp")
    assert "which does not exist" in cli("display", path).stderr


def test_a_symbol_with_a_dot_is_listed_whole(cli):
    for name in ("lib.hist", "m.here", "m.other"):
        put(model(), name)
    Path(".starpu/sampling/bus").mkdir()
    Path(".starpu/sampling/bus/here.config").touch()
    rows = cli("display", "--list", "--format", "csv").stdout.splitlines()[1:]
    assert sorted(row.split(",")[:2] for row in rows) == [["lib.hist", "unknown"], ["m", "here"], ["m", "other"]]
    assert perfmodels.load("lib.hist").host == "unknown"


def test_an_export_cuts_the_domain_off_a_host(cli, monkeypatch):
    monkeypatch.setenv("STARPU_HOSTNAME", "node7")
    save(series(size_unit="bytes"), host="node7.example.org")
    assert "reads" not in cli("export", "k", "--to", "starpu", "-o", "out").stderr
    assert Path("out/codelets/45/k.node7").is_file()


def test_an_export_to_a_folder_that_starpu_ignores(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    save(series(size_unit="bytes"))
    warned = cli("export", "k", "--to", "starpu", "-o", "home/.starpu/sampling").stderr
    assert f"Export to {tmp_path}/cache/.starpu/sampling instead" in warned
