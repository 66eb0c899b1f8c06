"""Calibrate the examples again into `examples/store`, on which the manual's commands run."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from report import ROOT, command, scratch

STORE = ROOT / "examples" / "store"
CALIBRATIONS = [
    "examples/planning.py:join",
    "examples/parts.py",
    "examples/networks.py:train --budget 20",
    "examples/networks.py:encode --sizes 1..16 --param length=32..512 --budget 20",
    "examples/tuning.py:transpose --sizes 256..2048 --param block=8..2048:x4",
    "examples/tuning.py:convolve --sizes 1k..256k:x4 --param taps=4..4096:x4 --param kind=direct,fft",
]


def calibrate(*arguments: object, cwd: Path = ROOT, **variables: str) -> None:
    words = command("calibrate", *arguments, "--store", STORE)
    subprocess.run(words, cwd=cwd, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)


def calibrate_library(folder: Path) -> None:
    subprocess.run([sys.executable, ROOT / "examples/make_library.py", folder / "library"], check=True)
    calibrate("bench.py", "--commits", "v1..main", "--metric", "time", "--host", "example", cwd=folder / "library")


def calibrate_nodes() -> None:
    """One machine stands for five nodes. On one of them Python traces its allocations, which slows it down."""
    for node in range(1, 6):
        options = ["--sizes", "2k..32k", "--metric", "time", "--host", f"node{node}"]
        calibrate("examples/cluster.py", *options, PYTHONTRACEMALLOC="1" if node == 4 else "")


def main() -> None:
    shutil.rmtree(STORE, ignore_errors=True)
    with scratch() as folder:
        for arguments in CALIBRATIONS:
            calibrate(*shlex.split(arguments), "--host", "example")
        calibrate_library(folder)
        calibrate_nodes()
    # The commands that --suggest prints must work in any clone.
    for path in STORE.rglob("*.json"):
        text = path.read_text().replace(f"{ROOT}{os.sep}", "")
        path.write_text(text.replace(f"{sysconfig.get_path('stdlib')}{os.sep}", ""))


if __name__ == "__main__":
    main()
