"""A temporary copy of a git revision. The user's working tree, index and refs are only read."""

import contextlib
import glob
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from perfmodels.common.text import listed, quoted
from perfmodels.errors import CalibrationError, DataError, NotFoundError

# The modes of `git ls-tree`.
_LINK = "120000"
_SUBMODULE = "160000"

_HOOK_VARIABLES = ("GIT_INDEX_FILE", "GIT_DIR", "GIT_WORK_TREE")  # inside a git hook they name the user's own
# So that our index is a plain and complete one, and nothing of the user's is run.
_SETTINGS = (
    *("-c", "core.splitIndex=false"),
    *("-c", "core.sparseCheckout=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", f"core.hooksPath={os.devnull}"),
)


def _git(folder: Path, *args: str, index: Path | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    command = ["git", "--no-optional-locks", *_SETTINGS, *args]
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise CalibrationError(f"--against needs git, which did not start: {error.strerror}. Install it.") from None
    if done.returncode:
        raise CalibrationError(f"git failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def repository_of(folder: Path) -> Path:
    try:
        return Path(_git(folder, "rev-parse", "--show-toplevel")).resolve()
    except CalibrationError as error:
        raise CalibrationError(f"{error}\n--against needs the kernel's file to be in a git repository.") from None


def commit_of(root: Path, revision: str) -> str:
    try:
        return _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except CalibrationError:
        branches = _git(root, "for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes").split()
        raise NotFoundError(
            f"The repository {root} has no revision {quoted(revision)}. Its branches: {listed(branches) or 'none'}."
            f"{_if_shallow(root)}"
        ) from None


def commits_in(root: Path, text: str) -> list[str]:
    """Both ends of `A..B` and the commits between, the oldest first. Of a merge, only the first parent is followed."""
    start, dots, end = text.partition("..")
    if not (start and dots) or end.startswith("."):
        raise DataError(f"{quoted(text)} is not a range of commits. Write it as GOOD..BAD, such as v1.0..main.")
    first, last = commit_of(root, start), commit_of(root, end or "HEAD")
    between = _git(root, "rev-list", "--reverse", "--first-parent", f"{first}..{last}").split()
    if not between or _git(root, "rev-list", "--max-count=1", f"{last}..{first}"):
        raise DataError(
            f"{quoted(start)} is not an ancestor of {quoted(end or 'HEAD')}.{_if_shallow(root)} "
            "Put the older one first."
        )
    return [first, *between]


def _if_shallow(root: Path) -> str:
    if _git(root, "rev-parse", "--is-shallow-repository") != "true":
        return ""
    return " This is a shallow clone: run git fetch --unshallow, or in GitHub Actions set fetch-depth: 0."


def title_of(root: Path, commit: str) -> str:
    return _git(root, "log", "--max-count=1", "--no-show-signature", "--format=%s", commit)


def facts_of(root: Path, commit: str) -> dict[str, Any]:
    """What a history shows of it. Its `depth` is the number of its ancestors, which is larger for each descendant."""
    date = _git(root, "log", "--max-count=1", "--no-show-signature", "--format=%cI", commit)
    return {"title": title_of(root, commit), "date": date, "depth": int(_git(root, "rev-list", "--count", commit))}


def descends_from(root: Path, commit: str, ancestor: str) -> bool:
    """False too for a commit that this repository does not have."""
    try:
        _git(root, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
    except CalibrationError:
        return False
    return commit != ancestor


def merged_by(root: Path, commit: str) -> list[str]:
    """The commits that a merge has brought in, behind the one that their branch began at. Nothing for any other."""
    _, *parents = _git(root, "rev-list", "--max-count=1", "--parents", commit).split()
    if len(parents) != 2:
        return []
    own = _git(root, "rev-list", "--reverse", "--first-parent", f"{parents[0]}..{parents[1]}").split()
    return [*_git(root, "rev-list", "--max-count=1", "--parents", own[0]).split()[1:2], *own] if own else []


def files_in(folder: Path) -> list[str]:
    """Those that git does not ignore."""
    names = _git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return list(dict.fromkeys(filter(None, names)))


def version_at(root: Path, commit: str) -> str:
    """That of the last tag."""
    with contextlib.suppress(CalibrationError):
        if found := re.search(r"\d+(\.\d+)+", _git(root, "describe", "--tags", "--abbrev=0", commit)):
            return found[0]
    return "0.0.0"


@contextlib.contextmanager
def copy_of_working_tree(root: Path) -> Iterator[Path]:
    """All its files as they are now, but for those that git ignores."""
    with _target_for_copy(root) as copy:
        for name in files_in(root):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            if (root / name).is_symlink() or (root / name).is_file():
                shutil.copy(root / name, copy / name, follow_symlinks=False)
            elif (root / name).is_dir():  # a submodule
                shutil.copytree(root / name, copy / name, symlinks=True)
        yield copy


@contextlib.contextmanager
def copy_of(root: Path, commit: str) -> Iterator[Path]:
    with _target_for_copy(root) as copy:
        _extract(root, commit, copy, copy.parents[1] / "index")
        yield copy


@contextlib.contextmanager
def _target_for_copy(root: Path) -> Iterator[Path]:
    """It first removes the copies of commands that were killed."""
    prefix = f"perfmodels-copy-{socket.gethostname()}-"
    for left in Path(tempfile.gettempdir()).glob(f"{glob.escape(prefix)}*"):
        process = left.name.removeprefix(prefix).partition("-")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{prefix}{os.getpid()}-", ignore_cleanup_errors=True) as scratch:
        yield Path(scratch).resolve() / "tree" / (root.name or "root")


def _extract(root: Path, commit: str, copy: Path, index: Path) -> None:
    """Through an index of our own: an archive would drop what is marked export-ignore, and a worktree is recorded."""
    copy.mkdir(parents=True, exist_ok=True)
    index.unlink(missing_ok=True)
    _git(root, "read-tree", commit, index=index)
    _git(root, "checkout-index", "--all", "--force", f"--prefix={copy}/", index=index)
    for line in _git(root, "ls-tree", "-r", "-z", commit).split("\0"):
        facts, _, name = line.partition("\t")
        if facts.startswith(_LINK) and (link := copy / name).is_symlink() and link.readlink().is_relative_to(root):
            target = copy / link.readlink().relative_to(root)  # or it would lead back to today's code
            link.unlink()
            link.symlink_to(target)
        if facts.startswith(_SUBMODULE) and (root / name / ".git").exists():
            try:
                _extract(root / name, facts.split()[2], copy / name, index)
            except CalibrationError as error:
                raise CalibrationError(
                    f"The submodule {quoted(name)} lacks the commit that this revision needs ({error}). "
                    f"Fetch it in full: git -C {shlex.quote(name)} fetch --unshallow."
                ) from None
