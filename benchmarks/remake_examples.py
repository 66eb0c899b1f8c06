"""Calibrate the examples again into `examples/store`, on which the manual's commands run."""

import os
import shlex
import shutil
import subprocess

from report import ROOT, command, scratch

STORE = ROOT / "examples" / "store"
CALIBRATIONS = [
    "examples/planning.py:join",
    "examples/tuning.py:transpose --sizes 256..2048 --param block=8..2048:x4",
    "examples/tuning.py:convolve --sizes 1k..256k:x4 --param taps=4..4096:x4 --param kind=direct,fft",
]


def main() -> None:
    shutil.rmtree(STORE, ignore_errors=True)
    with scratch():
        for arguments in CALIBRATIONS:
            words = command("calibrate", *shlex.split(arguments), "--store", STORE, "--host", "example")
            subprocess.run(words, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    # The commands that --suggest prints must work in any clone.
    for path in STORE.rglob("*.json"):
        path.write_text(path.read_text().replace(f"{ROOT}{os.sep}", ""))


if __name__ == "__main__":
    main()
