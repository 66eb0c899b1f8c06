"""Facts about this machine: its processor, the cores and memory that we may use, and the code that is running."""

import contextlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil

from perfmodels.common.version import __version__

_CGROUP = Path("/sys/fs/cgroup")
_LIBRARIES = ("numpy", "scipy", "cupy", "torch", "jax", "numba")


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except (OSError, ValueError):
        return ""


def processor_name() -> str:
    for line in _read(Path("/proc/cpuinfo")).splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def node() -> str:
    """What ranks on one node have in common, whatever host they are stored as."""
    return os.environ.get("SLURMD_NODENAME") or platform.node()


def core_limit() -> int:
    """How many cores this process may keep busy. Slurm may grant fewer than it binds a job to."""
    limits = [len(allowed_cores())]
    on_node, per_task, place = (os.environ.get(f"SLURM_{n}", "") for n in ("CPUS_ON_NODE", "CPUS_PER_TASK", "NODEID"))
    # The tasks of each node, as 2(x3),1.
    layout = os.environ.get("SLURM_STEP_TASKS_PER_NODE") or os.environ.get("SLURM_TASKS_PER_NODE", "")
    tasks = [int(n) for n, times in re.findall(r"(\d{1,6})(?:\(x(\d{1,6})\))?", layout) for _ in range(int(times or 1))]
    if on_node.isdecimal():
        limits.append(int(on_node))
    if per_task.isdecimal() and place.isdecimal() and int(place) < len(tasks):
        limits.append(int(per_task) * tasks[int(place)])
    return max(min(limits), 1)


def _control_groups(controller: str) -> list[Path]:
    """This process's control group and those above it, in both versions of the interface. Any may set a limit."""
    folders = []
    for line in _read(Path("/proc/self/cgroup")).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            folders += [_CGROUP / controllers / part for part in (own, *own.parents)]
    return folders


def default_threads() -> int:
    """One thread for each physical core that we may use."""
    threads = min(core_limit(), psutil.cpu_count(logical=False) or sys.maxsize)
    for folder in _control_groups("cpu"):
        words = _read(folder / "cpu.max").split() or [_read(folder / f"cpu.cfs_{n}_us") for n in ("quota", "period")]
        if all(word.isdigit() for word in words):
            threads = min(threads, max(1, int(words[0]) // int(words[1])))
    return threads


def environment_with(threads: int) -> dict[str, str]:
    """For a new process. Libraries read these as they load; threadpoolctl covers those that are loaded already."""
    names = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA", "RAYON")]
    return {**os.environ, **dict.fromkeys([*names, "VECLIB_MAXIMUM_THREADS"], str(threads))}


def free_memory() -> int:
    """The bytes that this process can still use, within a container's or a job's limits."""
    free = psutil.virtual_memory().available
    for folder in _control_groups("memory"):
        limit = _read(folder / "memory.max") or _read(folder / "memory.limit_in_bytes")
        if limit.isdigit() and int(limit) < 2**60:
            used = dict(line.split() for line in _read(folder / "memory.stat").splitlines())
            # The file cache counts against the limit too, but gives way.
            free = min(free, int(limit) - int(used.get("anon") or used.get("total_rss") or 0))
    if sys.platform == "linux":
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    return max(int(free), 1)


def peak_memory() -> int:
    """The most memory that this process has held, in bytes."""
    for line in _read(Path("/proc/self/status")).splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) * 1024
    return int(psutil.Process().memory_info().rss)


def largest_cache() -> int | None:
    sizes = [_read(path) for path in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")]
    return max((int(size[:-1]) * 1024 for size in sizes if size.endswith("K")), default=None)


def describe() -> dict[str, Any]:
    return {
        "processor": processor_name(),
        "cores": os.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "cache_bytes": largest_cache(),
        "system": f"{platform.system()} {platform.machine()}",
    }


def versions() -> dict[str, str]:
    """The versions of the numerical libraries that this process has loaded."""
    import threadpoolctl

    found = {"perfmodels": __version__, "python": platform.python_version()}
    found |= {
        name: str(version) for name in _LIBRARIES if (version := getattr(sys.modules.get(name), "__version__", 0))
    }
    for pool in threadpoolctl.threadpool_info():
        if pool.get("version"):
            found.setdefault(pool["internal_api"], pool["version"])
    return found


def git_commit(folder: Path) -> str | None:
    """The commit checked out in `folder`, with "-dirty" if tracked files differ from it."""
    command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=5).stdout.strip() or None
    return None
