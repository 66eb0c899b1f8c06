"""Check the CUDA path on a real device, from empty compile caches: its targets, its tests and its sample models.

    python benchmarks/gpu.py [--out FOLDER] [PART ...]

It ends within eight minutes, and writes gpu-report.txt as it goes. The part `samples` also writes gpu.png and
gpu-samples.tar.gz, which is to be unpacked into the checkout. Each part is a process of its own, so that one that fails
does not stop the others.
"""

import argparse
import importlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import TextIO

from report import Report, scratch

# The most important first. Each is a function in a module of gpu_parts.
PARTS = {
    "spins": "with_cupy",
    "first_run": "commands",
    "bandwidth": "with_cupy",
    "peers": "with_torch",
    "plain_model": "with_torch",
    "steady_state": "with_torch",
    "memory": "with_cupy",
    "graphs": "with_cupy",
    "ten_times": "with_torch",
    "energy": "with_cupy",
    "failures": "with_cupy",
    "triton": "with_others",
    "jax": "with_others",
    "numba": "with_others",
    "compiled": "with_torch",
    "samples": "commands",
    "tests": "commands",
}
SECONDS = 470
SECONDS_FOR_A_PART = 150
CACHES = ("CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")


def run_here(part: str) -> None:
    report = Report()
    getattr(importlib.import_module(f"gpu_parts.{PARTS[part]}"), part)(report)
    report.finish()


def run_apart(part: str, seconds: float, file: TextIO) -> bool:
    """Tell whether it met all its targets."""
    start = time.monotonic()
    arguments = [sys.executable, "-u", __file__, "--here", part]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    say(f"\n== {part}\n", file)
    with subprocess.Popen(arguments, start_new_session=True, **pipes) as process:
        timer = threading.Timer(seconds, os.killpg, (process.pid, signal.SIGKILL))
        timer.daemon = True
        timer.start()
        for line in process.stdout:
            say(line, file)
        timer.cancel()
    ending = ", when its time was up" if process.returncode == -signal.SIGKILL else ""
    say(f"(ended after {time.monotonic() - start:.0f} s{ending})\n", file)
    return process.returncode == 0


def say(text: str, file: TextIO) -> None:
    for stream in (file, sys.stdout):
        print(text, end="", file=stream, flush=True)


def describe_devices() -> str:
    from perfmodels import CalibrationError
    from perfmodels.calibration.devices.cuda import Cuda

    try:
        return "".join(f"{facts['name']}, driver {facts['driver']}\n" for facts in Cuda.find())
    except CalibrationError as error:
        sys.exit(f"This benchmark needs a CUDA device: {error}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--out", type=Path, default=Path(), metavar="FOLDER")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        run_here(options.here)
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {min(unknown)}")

    deadline = time.monotonic() + SECONDS
    options.out.mkdir(parents=True, exist_ok=True)
    failed = []
    with scratch() as folder, (options.out / "gpu-report.txt").open("w", encoding="utf-8") as file:
        os.environ.update({name: str(folder / name) for name in CACHES}, GPU_REPORT_FOLDER=str(options.out.resolve()))
        say(describe_devices(), file)
        for part in options.parts or PARTS:
            seconds = min(deadline - time.monotonic(), SECONDS_FOR_A_PART)
            if seconds <= 0 or not run_apart(part, seconds, file):
                failed.append(part)
        say(f"\nMissed a target, failed or not run: {', '.join(failed)}.\n" if failed else "\nAll is met.\n", file)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
