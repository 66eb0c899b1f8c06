"""What can be checked against the real CuPy, NVRTC and NVML bindings without a device."""

import ast
import importlib.util
import inspect
import json
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

from perfmodels.calibration.devices.cuda_events import HOLD_SOURCE
from perfmodels.calibration.kernels import device_source
from support import ROOT, need

# Objects that the stand-in reaches through a call, and the real classes that they stand for.
REACHED = {"_Pool": "cupy.cuda.MemoryPool", "_PlanCache": "cupy.fft._cache.PlanCache"}

DESCRIBE = """
import functools, importlib, inspect, json, sys, cupy, cupyx.profiler, cupy.fft._cache
found = {}
for path in json.load(sys.stdin):
    first, *rest = path.split(".")
    try:
        value = functools.reduce(getattr, rest, sys.modules[first])
    except AttributeError:
        continue
    except ImportError:  # the name exists, and its library is not installed
        found[path] = None
        continue
    try:
        found[path] = list(inspect.signature(value).parameters)
    except (TypeError, ValueError):
        found[path] = (value.__doc__ or "").partition("\\n")[0]
print(json.dumps(found))
"""


@pytest.fixture(autouse=True)
def real_cupy():
    need(importlib.util.find_spec("cupy"), "CuPy")


def with_real_cupy(code, given):
    done = subprocess.run([sys.executable, "-I", "-c", code], input=json.dumps(given), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def surface(value, path):
    """Every public path under a stand-in object, with the parameters of those that can be called."""
    for name, member in vars(value).items():
        if name.startswith("_"):
            continue
        target = member.__init__ if inspect.isclass(member) else member
        names = list(inspect.signature(target).parameters) if inspect.isfunction(target) else []
        yield f"{path}.{name}", [n for n in names if n != "self" and not n.startswith("_")]
        if inspect.isclass(member) or isinstance(member, types.ModuleType | types.SimpleNamespace):
            yield from surface(member, f"{path}.{name}")


def real_parameters(described):
    if isinstance(described, str):  # a compiled function has its signature as the first line of its docstring
        if not (match := re.match(r"[\w.]+\((.*)\)", described)):
            return None
        described = [re.split(r"[=:]", part)[0].split()[-1] for part in match[1].split(",") if part.strip()]
    return described and [name for name in described if name != "self"]


def test_the_stand_in_has_only_real_names_and_signatures(gpu):
    import cupy
    import cupyx.profiler

    ours = dict([*surface(cupy, "cupy"), *surface(cupyx, "cupyx")])
    ours |= {path: names for name, real in REACHED.items() for path, names in surface(getattr(cupy, name), real)}
    del ours["cupy.cuda.Event.ptr"]  # set on instances, which need a driver
    real = with_real_cupy(DESCRIBE, list(ours))
    assert set(ours) - set(real) == set()
    compared = {path: theirs for path in ours if ours[path] and (theirs := real_parameters(real[path])) is not None}
    assert len(compared) > 25
    assert {path: theirs[: len(ours[path])] for path, theirs in compared.items()} == {
        path: ours[path] for path in compared
    }


def test_with_no_driver_the_run_says_so_in_one_line_and_goes_on():
    if with_real_cupy("import cupy; print(cupy.cuda.runtime.driverGetVersion())", None):
        pytest.skip("this machine has an NVIDIA driver")
    command = ["perfmodel-calibrate", "scal", "--sizes", "1k", "--budget", "0.1", "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.splitlines()[0] == "No GPU is measured: no NVIDIA driver is installed."
    refused = subprocess.run([*command, "--arch", "cuda0"], capture_output=True, text=True)
    assert (refused.returncode, len(refused.stderr.splitlines()), "no NVIDIA driver" in refused.stderr) == (1, 1, True)


def source_in(path):
    assignments = [node for node in ast.parse((ROOT / path).read_text()).body if isinstance(node, ast.Assign)]
    return next(node.value.value for node in assignments if node.targets[0].id == "SOURCE")


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_our_cuda_source_compiles(architecture):
    need(importlib.util.find_spec("nvidia"), "NVRTC")
    code = f"""
import json, sys
from cupy.cuda import nvrtc
names = []
for name, source in json.load(sys.stdin).items():
    program = nvrtc.createProgram(source, "k.cu", [], [])
    nvrtc.compileProgram(program, ["--gpu-architecture={architecture}"])
    names += [name] * (name.encode() in nvrtc.getCUBIN(program))
print(json.dumps(names))
"""
    sources = {
        "hold_stream": HOLD_SOURCE,
        "square": source_in("examples/raw_kernel.py"),
        "spin": source_in("benchmarks/gpu_parts/with_cupy.py"),
    }
    built_in = {
        "axpy": "float64",
        "dot_parts": "float32",
        "add_parts": "float16",
        "stencil": "bfloat16",
    }
    built_in["fill_random"] = "float16"
    sources |= {name: device_source.source("cuda", dtype) for name, dtype in built_in.items()}  # each holds them all
    assert with_real_cupy(code, sources) == list(sources)


def test_the_nvml_names_exist():
    need(importlib.util.find_spec("pynvml"), "nvidia-ml-py")
    import pynvml

    used = set(re.findall(r"nvml\.(\w+)", (ROOT / "calibration" / "devices" / "nvml.py").read_text()))
    assert len(used) >= 6
    assert used <= set(dir(pynvml))


def test_the_stand_in_for_nvml_has_only_real_names(gpu):
    import pynvml

    ours = [name for name in vars(pynvml) if name.lower().startswith("nvml")]
    assert set(ours) <= set(with_real_cupy("import json, pynvml; print(json.dumps(dir(pynvml)))", None))


def test_the_gauge_reads_the_bytes_in_use_from_cupys_own_pool():
    code = f"""
import json, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
import cupy_without_a_driver, cupy
from perfmodels.calibration.devices.cuda_memory import cuda_gauge

cupy.empty(12_976_128, "u1")  # as a generator's state; later arrays are cut out of its block, which then stays
x = cupy.empty(1024, "u1")
cupy.get_default_memory_pool().free_all_blocks()
with cuda_gauge(cupy) as gauge:
    held = gauge.restart()
    for _ in range(3):
        cupy.empty(4096, "u1")
    print(json.dumps([held, gauge.peak(), cupy.get_default_memory_pool().total_bytes()]))
"""
    assert with_real_cupy(code, None) == [1024, 1024 + 4096, 12_976_128]
