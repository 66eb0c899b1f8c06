"""The wheel and an install from a git URL, used from outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from support import ROOT, need

pytestmark = pytest.mark.long

FOLDERS = ("perfmodels", "calibration", "cli", "sample_models")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy, so that building leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("project")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(project, tmp_path_factory):
    """Built from the sdist, which must therefore be whole too."""
    out = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", out, project], check=True, capture_output=True
    )
    return next(out.glob("*.whl"))


@pytest.fixture
def git_url(project):
    need(shutil.which("git"), "git")
    git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for args in (["init"], ["add", *FOLDERS, "pyproject.toml", "README.md", "LICENSE"], ["commit", "-m", "test"]):
        subprocess.run([*git, *args], check=True, capture_output=True)
    return f"git+{project.as_uri()}"


def test_the_wheel_holds_every_source_file_under_one_name(project, wheel):
    expected = {
        str(Path("perfmodels", path.relative_to(project / "perfmodels" if name == "perfmodels" else project)))
        for name in FOLDERS
        for folder, _, files in os.walk(project / name)
        for path in (Path(folder, file) for file in files)
        if path.suffix in (".py", ".pyi", ".json", ".typed", ".html", ".css", ".js", ".h")
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("origin", ["wheel", "git_url"])
def test_the_four_commands_work_once_installed(origin, request, tmp_path):
    # An environment with nothing but the package, which borrows our dependencies instead of downloading them.
    home = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    (next(home.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    Path("calibration.py").write_text("raise SystemExit('a user module was mistaken for ours')")

    def run(command, *args):
        return subprocess.run([home / "bin" / command, *args], check=True, stdout=subprocess.PIPE, text=True).stdout

    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run("python", "-m", "pip", "install", *options, request.getfixturevalue(origin))
    assert "VALID" in run("perfmodel-calibrate", "gemm", "--budget", "0.5", "--sizes", "8..64", "--arch", "cpu")
    assert "Non-Linear" in run("perfmodel-display", "gemm")
    run("perfmodel-plot", "gemm", "-o", "gemm.png")
    assert Path("gemm.png").read_bytes().startswith(b"\x89PNG")
    code = "import perfmodels; print(perfmodels.load('gemm')['cpu'].fit().predict(3000), perfmodels.__file__)"
    seconds, module = run("python", "-c", code).split(maxsplit=1)
    assert (float(seconds) > 0, module.startswith(str(home))) == (True, True)
    assert "gemm" in run("perfmodel", "display", "--list", "--samples")
