"""Writing a file so that readers see all of it or none."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write under a hidden name, sync, and rename over `path`."""
    temporary = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
