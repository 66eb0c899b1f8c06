"""The git commit that a run is stored with."""

import subprocess
from pathlib import Path

_DESCRIBE = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
_TIMEOUT = 5  # seconds; a slow file system must not hold up a measurement


def git_commit(folder: Path) -> str | None:
    """The commit checked out in `folder`, with "-dirty" if tracked files differ from it. None without git."""
    try:
        answer = subprocess.run(_DESCRIBE, cwd=folder, capture_output=True, text=True, timeout=_TIMEOUT)
    except (OSError, subprocess.SubprocessError):
        return None
    return answer.stdout.strip() or None
