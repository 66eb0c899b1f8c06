"""Building a copy of a project: by the user's command, or from its own `pyproject.toml` if it needs that."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from perfmodels.calibration.execution.workers import call_in_worker
from perfmodels.calibration.paired import checkout
from perfmodels.calibration.paired.trees import PACKAGE_FOLDERS
from perfmodels.calibration.plan.words import split_command
from perfmodels.common.text import quoted
from perfmodels.errors import CalibrationError

_DESCRIPTIONS = ("pyproject.toml", "setup.py")
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f", ".f90", ".cu")
_COMPILES = re.compile(r"ext[-_]modules|Extension\b|cython|maturin|mesonpy|scikit.build|setuptools.rust", re.IGNORECASE)
_GENERATES = re.compile(r"^\s*(version[-_]file|write[-_]to)\s*=|\bmypyc\b.*enable-by-default\s*=\s*true", re.MULTILINE)
_VERSION_VARIABLES = ("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION")  # a copy has no .git to ask
_LINES_OF_OUTPUT = 20  # the last ones of a build that failed
_TIMEOUT = 24 * 3600.0  # seconds


def project_to_build(root: Path, folder: Path) -> Path | None:
    """Relative to the root: the nearest project around a folder, if it compiles code or generates its version."""
    for project in (one for one in (folder, *folder.parents) if one.is_relative_to(root)):
        texts = [path.read_text(errors="replace") for name in _DESCRIPTIONS if (path := project / name).is_file()]
        if texts:
            text = "\n".join(texts)
            compiles = _COMPILES.search(text) and any(name.endswith(_SOURCES) for name in checkout.files_in(project))
            return project.relative_to(root) if compiles or _GENERATES.search(text) else None
    return None


def build_project(project: Path, version: str) -> None:
    """Build a copy with pip, and put what that has made beside its sources."""
    if not any((project / name).is_file() for name in _DESCRIPTIONS):
        return
    with tempfile.TemporaryDirectory(dir=project.parent) as built:
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", built, str(project)]
        advice = "\nTo build it in another way, give --build COMMAND."
        _run(command, project, dict.fromkeys(_VERSION_VARIABLES, version), "Building the project with pip", advice)
        for top in Path(built).iterdir():
            homes = [project / name for name in PACKAGE_FOLDERS]
            home = next((one for one in homes if (one / top.name).exists()), project)
            for file in [top] if top.is_file() else filter(Path.is_file, top.rglob("*")):
                target = home / file.relative_to(built)
                if not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, target)


def build_by_command(command: str, folder: Path) -> None:
    try:
        words = split_command(command)
    except ValueError as error:
        raise CalibrationError(f"--build {quoted(command)} cannot be read: {error}.") from None
    _run(words, folder, {}, f"--build {quoted(command)}")


def _run(command: Sequence[str], folder: Path, variables: Mapping[str, str], what: str, advice: str = "") -> None:
    # In a worker, since that ends with all that it has started however we do.
    code, output = call_in_worker(_run_here, command, folder, {**os.environ, **variables}, timeout=_TIMEOUT)
    if code is None:
        raise CalibrationError(f"{what} did not start in the copy of that revision: {output}.")
    if code:
        last = "\n".join(output.splitlines()[-_LINES_OF_OUTPUT:])
        raise CalibrationError(f"{what} exited with {code} in the copy of that revision:\n{last}{advice}")


def _run_here(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> tuple[int | None, str]:
    try:
        done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except (OSError, ValueError, IndexError) as error:
        return None, str(error)
    return done.returncode, done.stdout.decode(errors="replace")
