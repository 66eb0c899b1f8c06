"""A new reader, device or metric is one file and one entry in a registry. Toys are added to a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, TESTS

TOYS = TESTS / "toys"
LAPS = "STOPWATCH\nLAP sort n=1000 took 2 ms\nLAP sort n=2000 took 4.5 ms\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder that comes first on the path of the commands that a test starts."""
    (tmp_path / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    return tmp_path / "site"


def add_to_copy(site, toy, folder, registry, entry):
    """Put the toy's file into a folder of the package, and import and list it in the registry."""
    package = site / "perfmodels"
    shutil.copytree(ROOT / "perfmodels", package)
    shutil.copy(TOYS / f"{toy}.py", package / folder)
    above, bracket, below = (package / registry).read_text().partition(" = [\n")
    imported = f"from perfmodels.{folder.replace('/', '.')} import {toy}"
    (package / registry).write_text(f"{imported}\n{above}{bracket}    {entry},\n{below}")


def add_package(site, target):
    """Install another package as pip would: its module, and its metadata with an entry point."""
    shutil.copy(TOYS / "stopwatch_log.py", site)
    metadata = site / "stopwatch_log-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: stopwatch-log\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[perfmodels.readers]\nstopwatch = {target}\n")


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done


def perfmodel(*arguments):
    return python("-m", "perfmodels", *arguments)


def series_of(symbol):
    return json.loads(perfmodel("display", symbol, "--format", "json").stdout)["architectures"]


@pytest.mark.parametrize("how", ["in the package", "from another package"])
def test_a_reader(site, how):
    if how == "in the package":
        add_to_copy(site, "stopwatch_log", "importing/readers", "importing/registry.py", "stopwatch_log.READER")
    else:
        add_package(site, "stopwatch_log:READER")
    Path("laps.txt").write_text(LAPS)
    assert "1 file of stopwatch log" in perfmodel("import", "laps.txt", "--dry-run").stdout
    perfmodel("import", "laps.txt", "--from", "stopwatch")
    (series,) = series_of("sort")
    assert [(entry["size"], entry["time"]) for entry in series["entries"]] == [(1000, 0.002), (2000, 0.0045)]


def test_another_packages_broken_reader_holds_back_no_other(site):
    add_package(site, "stopwatch_log:MISSING")
    Path("k.csv").write_text("n,time (ms)\n1,2\n")
    done = perfmodel("import", "k.csv")
    assert "stopwatch_log:MISSING of another package does not load" in done.stderr
    assert "Imported 1 symbol" in done.stdout


def test_a_device(site):
    add_to_copy(site, "abacus", "calibration/devices", "calibration/devices/registry.py", "abacus.Abacus")
    Path("bench.py").write_text(
        "from perfmodels.calibration import kernel\n"
        "@kernel(devices='abacus')\n"
        "def add(n, xp):\n"
        "    xp.enqueue(n * 1e-3)\n"
    )
    perfmodel("calibrate", "bench.py", "--sizes", "2,4", "--budget", "0.1")
    found = series_of("add")
    assert [(series["name"], series["device"]["name"]) for series in found] == [
        ("abacus0", "Suanpan"),
        ("abacus1", "Soroban"),
    ]
    # A sleep is never short, so this holds on any machine, and only if the queue was waited for.
    assert all(entry["time"] >= 0.99e-3 * entry["size"] for series in found for entry in series["entries"])
    assert "abacus1" in perfmodel("compare", "add").stdout


def test_a_metric(site):
    add_to_copy(site, "lines", "measurements/metrics", "measurements/metrics/__init__.py", "lines.METRIC")
    Path("measure.py").write_text(
        "from perfmodels.calibration import calibrate\n"
        "def count(n):\n"
        "    for _ in range(n):\n"
        "        pass\n"
        "calibrate(count, [500, 1000, 2000, 4000], metric='lines', budget=0.2)\n"
    )
    python("measure.py")
    (series,) = series_of("count")
    assert series["metric"] == "lines"
    assert [entry["time"] for entry in series["entries"]] == pytest.approx([1000, 2000, 4000, 8000], abs=10)
    assert "(y in lines)" in perfmodel("display", "count").stdout
    assert " 6,00" in (predicted := perfmodel("predict", "count", "3000").stdout)
    assert " lines to " in predicted
    perfmodel("plot", "count", "-o", "count.svg")
    assert ",000 lines</text>" in Path("count.svg").read_text()
