"""How much memory this machine gives a process, within a container's or a job's limits."""

from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")

_NO_LIMIT = 2**60  # bytes; version 1 of control groups writes a huge number where there is no limit


def read_system_file(path: Path) -> str:
    """Its text, which is empty if this system does not have it."""
    try:
        return path.read_text().strip()
    except (OSError, ValueError):
        return ""


def control_groups(controller: str) -> list[Path]:
    """This process's control group and those above it, in both versions of the interface. Any may set a limit."""
    folders = []
    for line in read_system_file(Path("/proc/self/cgroup")).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names no controllers
            own = Path(name.lstrip("/"))
            folders += [CGROUP / controllers / part for part in (own, *own.parents)]
    return folders


def group_limits() -> dict[Path, int]:
    """The bytes that each control group with a limit allows."""
    limits = {}
    for folder in control_groups("memory"):
        # Above memory.high a group is slowed to a crawl.
        texts = [read_system_file(folder / name) for name in ("memory.max", "memory.high", "memory.limit_in_bytes")]
        limit = min((int(text) for text in texts if text.isdigit()), default=_NO_LIMIT)
        if limit < _NO_LIMIT:
            limits[folder] = limit
    return limits


def memory_limit() -> tuple[int, str]:
    """The bytes, and whose limit that is."""
    import psutil

    limits = [(psutil.virtual_memory().total, "this machine")]
    return min(limits + [(limit, "this container or job") for limit in group_limits().values()])
