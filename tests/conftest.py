import contextlib
import gc
import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from perfmodels import CalibrationError
from perfmodels.calibration.devices import cuda_driver, nvml
from perfmodels.calibration.devices.opencl import OpenCL
from perfmodels.cli.main import main
from repositories import git
from support import STANDIN, need

# Otherwise every process that a test starts spins up a pool of threads that it never uses.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all of pytest's objects


@pytest.fixture(autouse=True)
def store(tmp_path, tmp_path_factory, monkeypatch):
    """Every test has an empty store, a known host and a folder of its own."""
    monkeypatch.setenv("PERFMODELS_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("PERFMODELS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("PERFMODELS_HOST", "here")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith(("STARPU_", "XDG_CACHE_HOME"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STARPU_HOME", str(tmp_path))
    monkeypatch.setenv("STARPU_HOSTNAME", "here")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "store"


@pytest.fixture
def cli():
    """Run `perfmodel ARGS` in this process, and check its exit code."""

    def run(*args, code=0, **options):
        result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False, **options)
        assert result.exit_code in (code if isinstance(code, tuple) else [code]), result.output
        return result

    return run


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty git repository, as the current folder."""
    need(shutil.which("git"), "git")
    (tmp_path / "a project").mkdir()
    monkeypatch.chdir(tmp_path / "a project")
    git("init", "--initial-branch", "main")
    return Path.cwd()


@pytest.fixture
def gpu(monkeypatch):
    """The CuPy stand-in, here and in workers. It gives the module that keeps its clock."""

    def take_out():
        names = [name for name in sys.modules if name.split(".")[0] in ("cupy", "cupyx", "pynvml", "simulation")]
        return {name: sys.modules.pop(name) for name in names}

    real = take_out()
    monkeypatch.syspath_prepend(STANDIN)
    monkeypatch.setenv("PYTHONPATH", str(STANDIN))
    import simulation

    monkeypatch.setattr(cuda_driver, "library", lambda: simulation)
    start_nvml = nvml._start_nvml
    start_nvml.cache_clear()
    yield simulation
    take_out()
    sys.modules.update(real)
    start_nvml.cache_clear()


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)


@pytest.fixture(scope="session")
def opencl_cache(tmp_path_factory):
    """The drivers read these variables once, as they load."""
    os.environ["POCL_CACHE_DIR"] = str(tmp_path_factory.mktemp("pocl"))
    os.environ["PYOPENCL_NO_CACHE"] = "1"


@pytest.fixture
def opencl(opencl_cache):
    """A real OpenCL device, open."""
    try:
        targets = OpenCL.targets()
    except CalibrationError as error:
        targets = []
        print(error)
    need(targets, "An OpenCL driver")
    with contextlib.closing(OpenCL(targets[0], time.perf_counter)) as device:
        yield device
