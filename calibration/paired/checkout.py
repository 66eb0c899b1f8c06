"""A temporary copy of a git revision. The user's working tree, index and refs are only read."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perfmodels.calibration.plan.words import split_command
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
_LINES_OF_OUTPUT = 20  # the last ones of a build that failed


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


@contextlib.contextmanager
def copy_of_working_tree(root: Path) -> Iterator[Path]:
    """All its files as they are now, but for those that git ignores."""
    names = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    with tempfile.TemporaryDirectory(prefix="perfmodels-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve() / "tree" / (root.name or "root")
        for name in dict.fromkeys(filter(None, names)):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            if (root / name).is_symlink() or (root / name).is_file():
                shutil.copy(root / name, copy / name, follow_symlinks=False)
            elif (root / name).is_dir():  # a submodule
                shutil.copytree(root / name, copy / name, symlinks=True)
        yield copy


@contextlib.contextmanager
def copy_of(root: Path, commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="perfmodels-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve() / "tree" / (root.name or "root")
        _extract(root, commit, copy, Path(scratch) / "index")
        yield copy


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
            _extract(root / name, facts.split()[2], copy / name, index)


def build(command: str, folder: Path) -> None:
    """Run the user's --build in the copy."""
    try:
        done = subprocess.run(
            split_command(command),
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            stdin=subprocess.DEVNULL,
        )
    except (OSError, ValueError, IndexError) as error:
        raise CalibrationError(
            f"--build {quoted(command)} did not start in the copy of that revision: {error}."
        ) from None
    if done.returncode:
        last = "\n".join(done.stdout.decode(errors="replace").splitlines()[-_LINES_OF_OUTPUT:])
        raise CalibrationError(
            f"--build {quoted(command)} exited with {done.returncode} in the copy of that revision:\n{last}"
        )
