"""The main jobs, by real processes, as every system must do them. `make test-windows` runs these under Wine."""

import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import perfmodels
from repositories import git
from support import ROOT, TESTS

pytestmark = pytest.mark.long
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="other systems can do it")

STATING = """
from perfmodels.calibration import kernel

@kernel(timer="self", symbol="walk", size_unit="bytes")
def {name}(n):
    return {cost} * n
"""


def run(*args, code=0):
    command = [sys.executable, "-m", "perfmodels", *map(str, args)]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=90)
    assert done.returncode == code, done.stderr.decode(errors="replace")
    return (done.stdout + done.stderr).decode("utf-8")


def test_calibrate_display_predict_plot_and_export():
    Path("k.py").write_text(STATING.format(name="f", cost=1e-9))
    run("calibrate", "k.py", "--sizes", "1k..64k", "--budget", "1")
    assert "µs" in run("display", "walk", "--format", "markdown")
    assert perfmodels.load("walk")["cpu"].fit().predict(3000) == pytest.approx(3e-6, rel=0.01)
    assert "3.00 µs" in run("predict", "walk", 3000)
    run("plot", "walk", "-o", "walk.png")
    assert Path("walk.png").read_bytes().startswith(b"\x89PNG")
    for _ in range(2):
        run("export", "walk", "--to", "starpu", "-o", "sampling", "--force")
    assert [path.name for path in Path("sampling/backup/1").iterdir()] == ["walk.here"]


def test_real_work_is_timed():
    run("calibrate", "axpy", "--sizes", "1k,1M", "--budget", "0.5", "--arch", "cpu")
    assert perfmodels.load("axpy")["cpu"].sizes.tolist() == [1000, 10**6]


def test_import_and_export():
    run("import", TESTS / "fixtures/imports/pairs")
    run("export", "gemm", "--to", "csv", "-o", "gemm.csv")
    assert "already has" in run("import", "gemm.csv")


def test_the_gate_against_another_file_and_stored_timings():
    for name, cost in (("old", 1e-6), ("new", 2e-6)):
        Path(f"{name}.py").write_text(STATING.format(name="f", cost=cost))
        run("calibrate", f"{name}.py", "--sizes", "10,20", "--budget", "10", "--label", name)
    assert "+100" in run("compare", "walk", "--baseline", "old", "--fail-above", "5%", code=3)
    gate = ["compare", "--measure", "old.py:f", "new.py:f", "--sizes", "10,20", "--budget", "30", "--fail-above", "5%"]
    assert "+100" in run(*gate, code=3)


def test_the_gate_against_a_commit(repository):
    Path("k.py").write_text(STATING.format(name="f", cost=1e-6))
    git("add", "k.py")
    git("commit", "-m", "Add the kernel")
    gate = ["compare", "--measure", "k.py", "--against", "main", "--sizes", "10,20", "--fail-above", "5%"]
    run(*gate, "--budget", "2")
    Path("k.py").write_text(STATING.format(name="f", cost=2e-6))
    assert "+100" in run(*gate, "--budget", "2", code=3)


def test_a_program_keeps_the_separators_of_its_path():
    script = Path("a folder", "tool.py").absolute()
    script.parent.mkdir()
    script.write_text("import sys; print('took', sys.argv[1])")
    command = f'"{sys.executable}" "{script}" {{size}}'
    run("calibrate", "--command", command, "--time-from", r"took (\d+)", "--unit", "ms", "--sizes", 7, "--budget", 1)
    assert perfmodels.load("tool")["cpu"].times == pytest.approx([0.007])


def test_a_kernel_that_dies_is_named():
    Path("k.py").write_text("import os\ndef f(n): os._exit(7)")
    assert "exit code 7" in run("calibrate", "k.py:f", "--sizes", 1, code=1)


def test_a_kernel_that_hangs_ends_with_its_children():
    Path("k.py").write_text(
        "import pathlib, subprocess, sys\n"
        "def f(n):\n"
        "    child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(200)'])\n"
        "    pathlib.Path('child').write_text(str(child.pid))\n"
        "    child.wait()"
    )
    assert "--timeout" in run("calibrate", "k.py:f", "--sizes", 1, "--timeout", 10, code=1)
    child = int(Path("child").read_text())
    assert child not in psutil.pids() or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_a_clone_without_symbolic_links():
    links = ["calibration", "cli", "sample_models"]
    shutil.copytree(ROOT / "perfmodels", "perfmodels", ignore=lambda at, _: links * (Path(at) == ROOT / "perfmodels"))
    for name in links:
        shutil.copytree(ROOT / name, name)
        Path("perfmodels", name).write_text(f"../{name}")
    code = "import perfmodels.calibration as found; print(found.__file__)"
    found = subprocess.check_output([sys.executable, "-c", code], text=True, stdin=subprocess.DEVNULL)
    assert Path(found.strip()).samefile("calibration/__init__.py")


@on_windows
@pytest.mark.parametrize(
    ("args", "code"),
    [(["--command", "a | b", "--shell"], 2), (["axpy", "--ranks", 2], 1), (["axpy", "--arch", "cpu@0"], 1)],
)
def test_what_windows_cannot_do_is_refused_in_a_sentence(args, code):
    error = run("calibrate", *args, code=code).strip().splitlines()[-1]
    assert error.startswith("Error: ")
    assert "Windows" in error or "Linux" in error
    assert ". " not in error
