"""Facts about this machine: its processor, the cores and memory that a process may use, and its libraries."""

import functools
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil

from perfmodels.common.host_memory import control_groups, group_limits, read_system_file
from perfmodels.common.version import __version__

CPUS = Path("/sys/devices/system/cpu")
USABLE_MEMORY = 0.9  # the share of the free memory that one point may need

# Intel's Macs have the first; Apple's chips have the others, for their fast cores and for all.
_CACHES_OF_A_MAC = ("hw.l3cachesize", "hw.perflevel0.l2cachesize", "hw.l2cachesize")
_LIBRARIES = ("numpy", "scipy", "cupy", "torch", "jax", "numba", "triton", "pyopencl")
_THREAD_VARIABLES = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA", "RAYON")),
    "POLARS_MAX_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def processor_name() -> str:
    for line in read_system_file(Path("/proc/cpuinfo")).splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return _sysctl("machdep.cpu.brand_string") or platform.processor() or platform.machine()


@functools.cache
def _sysctl(name: str) -> str:
    """A fact that macOS gives in no file. It is empty on other systems, and where a Mac lacks it."""
    if platform.system() != "Darwin":
        return ""
    return subprocess.run(["/usr/sbin/sysctl", "-n", name], capture_output=True, text=True).stdout.strip()


def can_pin() -> bool:
    return hasattr(os, "sched_setaffinity")


def allowed_cores() -> list[int]:
    """The numbers of the cores on which this process may run."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def node() -> str:
    """The name of this node, which its ranks share whatever host they are stored as."""
    return os.environ.get("SLURMD_NODENAME") or platform.node()


def core_limit() -> int:
    """How many cores this process may keep busy. Slurm may grant fewer than it binds a job to."""
    return max(min([len(allowed_cores()), *_slurm_core_limits()]), 1)


def _slurm_core_limits() -> list[int]:
    """The cores that Slurm grants on this node, by each of its two accounts that is present."""
    on_node = os.environ.get("SLURM_CPUS_ON_NODE", "")
    per_task = os.environ.get("SLURM_CPUS_PER_TASK", "")
    node_id = os.environ.get("SLURM_NODEID", "")
    tasks = _slurm_tasks_per_node()
    limits = []
    if on_node.isdecimal():
        limits.append(int(on_node))
    if per_task.isdecimal() and node_id.isdecimal() and int(node_id) < len(tasks):
        limits.append(int(per_task) * tasks[int(node_id)])
    return limits


def _slurm_tasks_per_node() -> list[int]:
    """Slurm writes [2, 2, 2, 1] as "2(x3),1"."""
    layout = os.environ.get("SLURM_STEP_TASKS_PER_NODE") or os.environ.get("SLURM_TASKS_PER_NODE", "")
    tasks = []
    for count, nodes in re.findall(r"(\d{1,6})(?:\(x(\d{1,6})\))?", layout):
        tasks += [int(count)] * int(nodes or 1)
    return tasks


def default_threads() -> int:
    """One thread for each physical core that this process may use, within a container's quota."""
    threads = min(core_limit(), _physical_cores())
    for folder in control_groups("cpu"):
        version_1 = [read_system_file(folder / "cpu.cfs_quota_us"), read_system_file(folder / "cpu.cfs_period_us")]
        quota, period = read_system_file(folder / "cpu.max").split() or version_1
        if quota.isdigit() and period.isdigit():
            threads = min(threads, max(1, int(quota) // int(period)))
    return threads


def _physical_cores() -> int:
    """Among the allowed ones, of which two may be threads of one core."""
    siblings = {read_system_file(CPUS / f"cpu{core}/topology/thread_siblings_list") for core in allowed_cores()}
    return (psutil.cpu_count(logical=False) or sys.maxsize) if "" in siblings else len(siblings)


def environment_with(threads: int) -> dict[str, str]:
    """The environment for a new process whose libraries are to use that many threads.

    Libraries read these variables as they load; threadpoolctl covers those that are loaded already.
    """
    return {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, str(threads))}


def free_memory() -> int:
    """The bytes that this process can still use, within a container's or a job's limits."""
    free = psutil.virtual_memory().available
    for folder, limit in group_limits().items():
        usage = dict(line.split() for line in read_system_file(folder / "memory.stat").splitlines())
        # The file cache counts against the limit too, but gives way. What lies in /dev/shm does not.
        anonymous = int(usage.get("anon") or usage.get("total_rss") or 0)
        free = min(free, limit - anonymous - int(usage.get("total_shmem") or usage.get("shmem") or 0))
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _hard_limit = process.rlimit(psutil.RLIMIT_AS)  # ulimit -v
        if address_space != psutil.RLIM_INFINITY:
            free = min(free, address_space - process.memory_info().vms)
    return max(int(free), 1)


def peak_memory() -> int:
    """The most memory that this process has held, in bytes."""
    for line in read_system_file(Path("/proc/self/status")).splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) * 1024
    if sys.platform == "win32":
        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def peak_memory_of_children() -> int:
    """The most that a process which this one has waited for held, in bytes. It is never below this one's own size."""
    if sys.platform != "linux":
        return 0
    import resource

    return 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


def largest_cache() -> int | None:
    """The bytes of the first core's largest cache, if the system tells."""
    listed = [read_system_file(path) for path in (CPUS / "cpu0/cache").glob("index*/size")]
    sizes = [int(size[:-1]) * 1024 for size in listed if size.endswith("K")]
    sizes += [int(size) for size in map(_sysctl, _CACHES_OF_A_MAC) if size.isdecimal()]
    return max(sizes, default=0) or None


def describe() -> dict[str, Any]:
    """The facts that a run records of its machine."""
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
    for name in _LIBRARIES:
        version = getattr(sys.modules.get(name), "__version__", None)
        if version:
            found[name] = str(version)
    for pool in threadpoolctl.threadpool_info():
        if pool.get("version"):
            found.setdefault(pool["internal_api"], pool["version"])
    return found
