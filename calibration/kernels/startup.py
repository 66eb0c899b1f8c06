"""Costs that a process pays once. Each sample is a fresh process, which `startup_probe` runs."""

import json
import subprocess
import sys
from pathlib import Path

from perfmodels.calibration.definition import kernel
from perfmodels.calibration.devices import opencl
from perfmodels.calibration.devices.machine import environment_with
from perfmodels.errors import CalibrationError
from perfmodels.measurements.arch import Arch

_EACH_AND_ALL = ("cuda", "all-cuda")  # a series for each GPU, and one for their total


def _probe(*arguments: str, threads: int = 1) -> dict[str, float]:
    """Run `startup_probe`, and give the seconds of each step that it took."""
    # By path, so that nothing of this package, and so no NumPy, is loaded before the clock starts.
    command = [sys.executable, "-P", str(Path(__file__).with_name("startup_probe.py")), *arguments]
    environment = environment_with(threads)
    done = subprocess.run(command, capture_output=True, text=True, env=environment, stdin=subprocess.DEVNULL)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise CalibrationError(f"the fresh process failed: {last_line}")
    times: dict[str, float] = json.loads(done.stdout.splitlines()[-1])
    return times


def _cuda_step(step: str, arch: str) -> float:
    numbers = [str(gpu.number) for gpu in Arch(arch).parts]
    return _probe(step, *numbers)[step]


@kernel(devices=_EACH_AND_ALL, timer="self", mutates=False)
def cuda_context(arch: str) -> float:
    """Start the CUDA driver and create a context."""
    return _cuda_step("context", arch)


@kernel(devices=_EACH_AND_ALL, timer="self", mutates=False)
def cublas_init(arch: str) -> float:
    """Load cuBLAS and create its first handle."""
    return _cuda_step("init", arch)


@kernel(devices=_EACH_AND_ALL, timer="self", mutates=False)
def cublas_shutdown(arch: str) -> float:
    """Destroy the cuBLAS handle."""
    return _cuda_step("shutdown", arch)


@kernel(devices="opencl", timer="self", mutates=False)
def opencl_context(arch: str) -> float:
    """Load the OpenCL drivers, and create a context and a queue."""
    return _opencl_step("context", arch)


@kernel(devices="opencl", timer="self", mutates=False)
def opencl_build(arch: str) -> float:
    """Build a one-line OpenCL kernel that no cache has, and launch it once."""
    return _opencl_step("build", arch)


def _opencl_step(step: str, arch: str) -> float:
    platform, device = opencl.position_of(Arch(arch).number or 0)
    return _probe("opencl", step, str(platform), str(device))[step]


@kernel(devices="cpu", timer="self", mutates=False)
def blas_init(arch: str) -> float:
    """Load the CPU's BLAS and make its first call."""
    import numpy  # noqa: F401 (it loads the library that is looked for)
    import threadpoolctl

    paths = [pool["filepath"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    paths.sort(key=lambda path: "numpy" not in path)  # SciPy may have brought a second one
    return _probe("blas", *paths[:1], threads=Arch(arch).threads or 1)["blas"]
