"""Making sure that the old side ran its own revision's code. If it ran today's, the two would be found equally fast."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from perfmodels.calibration.paired import trees
from perfmodels.calibration.paired.executor import Side
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.common.notes import Note
from perfmodels.common.text import listed


class Findings(NamedTuple):
    """What the files that the two sides have loaded show."""

    remarks: list[Note]
    doubts: list[Note]
    """With any of these, the comparison is no ground for a pass."""


def check_code(old: InTree, new: InTree, old_executor: Side, new_executor: Side) -> Findings:
    """Ask the running workers what they have loaded.

    Raises:
        VisitFailed: The old side has loaded compiled code from the checkout, or lacks what the new side has loaded.
    """
    findings = Findings([], [])
    borrowed = old_executor.call(trees.loaded_from, old.checkout) or {}
    _refuse_compiled(borrowed)
    own = old_executor.call(trees.loaded_from, old.root)
    if own is None:  # the worker has died
        return findings

    if borrowed:
        _judge_borrowed(sorted(borrowed), old, findings)
    if own.keys() <= set(old.lent):
        finding = "The old side ran no file of its revision, so today's code was timed on both sides."
        findings.doubts.append(Note("no-old-code", finding))
    if shadowed := _shadowed(old, set(old_executor.call(trees.installed_modules, old.root) or [])):
        finding = f"Both sides ran an installed copy of {listed(shadowed, 3)}."
        findings.doubts.append(Note("installed-copy", finding, "Install the project with pip -e.", files=shadowed))
    today = new_executor.call(trees.loaded_from, new.root)
    if today is not None:
        _require_same_build(old, new, own.keys(), today.keys())
    if not findings.doubts and {**borrowed, **own} == today:
        finding = f"Both sides loaded the same code from the repository: {listed(sorted(own), 5)}."
        findings.remarks.append(Note("same-code", finding, files=sorted(own)))
    return findings


def _require_same_build(old: InTree, new: InTree, then: Collection[str], now: Collection[str]) -> None:
    """A package may fall back on Python where its compiled module is missing, which is no change of the code."""
    if new.root == new.checkout:  # otherwise both sides were built alike
        unbuilt = [
            name for name in now if trees.is_compiled(name) and name not in then and not (old.root / name).exists()
        ]
        if unbuilt:
            raise VisitFailed(
                f"only the new side has the compiled {listed(unbuilt)}, so they would run different kinds of code. "
                "Say how it is built, with --build."
            )


def _refuse_compiled(borrowed: dict[str, str]) -> None:
    if compiled := sorted(filter(trees.is_compiled, borrowed)):
        raise VisitFailed(
            f"the old side loaded {listed(compiled)} from your checkout, so it would time today's code. Load it "
            "by a path relative to the kernel's file, and build the old one with --build."
        )


def _judge_borrowed(borrowed: list[str], old: InTree, findings: Findings) -> None:
    """A benchmark that is newer than the revision may bring the helpers that lie beside it, but nothing else."""
    beside_benchmark = {Path(lent).parent for lent in old.lent}
    imports = f"The old side imports {listed(borrowed)} from your checkout"
    if all(Path(name).parent in beside_benchmark for name in borrowed):
        findings.remarks.append(Note("new-helpers", f"{imports}, as it has none.", files=borrowed))
    else:
        findings.doubts.append(Note("borrowed-code", f"{imports}.", "Try --build.", files=borrowed))


def _shadowed(old: InTree, installed: set[str]) -> list[str]:
    """The files that differ between the revisions, and of which an installed namesake was loaded instead."""
    shadowed = []
    for path in old.root.rglob("*.py"):
        relative = path.relative_to(old.root)
        today = old.checkout / relative
        has_namesake = not installed.isdisjoint(_importable_as(relative, old.root))
        if has_namesake and today.is_file() and today.read_bytes() != path.read_bytes():
            shadowed.append(str(relative))
    return shadowed


def _importable_as(relative: Path, root: Path) -> list[str]:
    """The file's path from each folder that is not a package itself: mylib/numpy/__init__.py is no copy of NumPy."""
    folders = [folder for folder in relative.parents if not (root / folder / "__init__.py").exists()]
    return [relative.relative_to(folder).as_posix() for folder in folders]
