"""Git repositories of kernels that state their own times."""

import subprocess
from pathlib import Path


def stating(expression, imports=""):
    head = f"{imports}\nfrom perfmodels.calibration import kernel"
    return f"{head}\n@kernel(timer='self')\ndef f(n):\n    return {expression}\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def git(*args):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    return subprocess.run(["git", *identity, *args], check=True, capture_output=True, text=True).stdout


def commit(files, message="test"):
    write(files)
    git("add", "-A")
    git("commit", "--allow-empty", "-m", message)
    return git("rev-parse", "HEAD").strip()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
