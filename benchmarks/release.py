"""An earlier release, so that a benchmark can measure it in the same sitting."""

import os
import subprocess
import sys
from pathlib import Path

from report import ROOT

LAST, FIRST = "24a37b5", "983cb32"


def install(folder: Path, commit: str = LAST) -> dict[str, str]:
    """Gives the variables under which the commands run the release in place of this checkout."""
    source, packages = folder / "release.tar", folder / "release"
    subprocess.run(["git", "archive", "--prefix=perfmodels/", "--output", source, commit], cwd=ROOT, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", packages, source]
    subprocess.run(pip, check=True)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(packages), os.environ.get("PYTHONPATH")]))}
