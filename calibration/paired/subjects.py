"""What is compared between revisions: a kernel, a suite or a program, as it is in one copy of the repository."""

import contextlib
import dataclasses
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from perfmodels.calibration.paired import building, checkout
from perfmodels.calibration.paired.trees import InTree, own_version
from perfmodels.calibration.plan import sources
from perfmodels.calibration.plan.job import KernelSource
from perfmodels.calibration.plan.program import CommandSource
from perfmodels.calibration.plan.sources import InModule
from perfmodels.calibration.plan.words import split_command
from perfmodels.calibration.suites.cases import Suite, python_files, suite_at
from perfmodels.common.notes import Note
from perfmodels.errors import DataError

Subject = InModule | Suite | CommandSource

_OF_BENCHMARKS = re.compile(r"(test|bench|asv|perf(?!models))\w*|\w*_(tests?|bench(marks?)?)|conftest", re.IGNORECASE)
_RUNS_ITS_FOLDER = re.compile(r"python[\d.]*|(ba|da|z)?sh|make|cargo|go|npm|node|java|julia|Rscript|perl|ruby")


def subject_named(text: str) -> KernelSource:
    return suite_at(text) or sources.find(text)


class Repository:
    """The git repository that a subject lies in. Its working tree is only read.

    Args:
        build: A command to run in the root of each copy. Without one, a project that needs it is built with pip.
    """

    def __init__(self, subject: KernelSource, build: str | None) -> None:
        if not isinstance(subject, Subject):
            raise DataError("--against takes a kernel of your own, as bench.py:f. A built-in one has no revisions.")
        self.subject = subject
        self.root = checkout.repository_of(subject.folder)
        self._build = build
        is_python = not (build or isinstance(subject, CommandSource))
        self._project = building.project_to_build(self.root, subject.folder.resolve()) if is_python else None

    @contextlib.contextmanager
    def at(self, commit: str) -> Iterator[InTree]:
        """The subject in a temporary copy of a commit."""
        with checkout.copy_of(self.root, commit) as copy:
            yield self._built_in(copy, commit)

    @contextlib.contextmanager
    def as_it_is_now(self) -> Iterator[InTree]:
        """With any changes that are not committed. What needs building is built in a copy: a binary may be old."""
        if self._build or self._project:
            with checkout.copy_of_working_tree(self.root) as copy:
                yield self._built_in(copy, "HEAD")
        else:
            yield InTree(self.subject, self.root, self.root)

    def _built_in(self, copy: Path, commit: str) -> InTree:
        subject = self.subject
        folder = self._moved(subject.folder, copy)
        folder.mkdir(parents=True, exist_ok=True)
        lent: list[Path] = []
        if isinstance(subject, CommandSource):
            subject = subject.moved(self.root, copy)
        elif isinstance(subject, Suite):
            lent = self._benchmark_files(subject)
            subject = dataclasses.replace(subject, module=self._moved(subject.module, copy))
        elif isinstance(subject.module, Path):
            lent = [] if (folder / subject.module.name).exists() else [subject.folder.resolve() / subject.module.name]
            subject = InModule(folder / subject.module.name, subject.name, folder)
        else:
            subject = InModule(subject.module, subject.name, folder)
        names = [file.relative_to(self.root) for file in lent]
        for name in names:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            if (copy / name).exists() or (copy / name).is_symlink():
                own_version(copy, name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).replace(own_version(copy, name))
            shutil.copy(self.root / name, copy / name)
        if self._build:
            building.build_by_command(self._build, copy)
        elif self._project:
            building.build_project(copy / self._project, checkout.version_at(self.root, commit))
        return InTree(subject, copy, self.root, tuple(map(str, names)))

    def _moved(self, path: Path, copy: Path) -> Path:
        return copy / path.resolve().relative_to(self.root)

    def _benchmark_files(self, suite: Suite) -> list[Path]:
        """Today's benchmarks with their helpers and data, but nothing of the library that they time."""
        folder = suite.folder.resolve()
        parents = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(self.root)]
        own = [parent for parent in parents[:-1] if _OF_BENCHMARKS.fullmatch(parent.name)]
        # A package of such a name may be the library itself, unless it is the very folder that was named.
        own = [parent for parent in own if parent == folder or parent.name.lower() in ("test", "tests", "benchmarks")]
        files = [file for file in own[-1].rglob("*") if "__pycache__" not in file.parts] if own else []
        files += [file.resolve() for file in python_files(suite.module) if suite.kind == "asv" or file == suite.module]
        files += [
            file for file in python_files(folder) if re.fullmatch(r"test_\w*|\w*_test|bench_\w*|conftest", file.stem)
        ]
        files += [parent / "conftest.py" for parent in parents]
        return [file for file in dict.fromkeys(files) if file.is_file() and file.is_relative_to(self.root)]


def caveat_about_program(tree: InTree, working_folder: Path) -> Note | None:
    """A program that names nothing in its copy may be the same installed one on both sides."""
    program = tree.inner
    if not isinstance(program, CommandSource):
        return None
    words = split_command(program.command)
    if _RUNS_ITS_FOLDER.fullmatch(Path(words[0]).name):
        return None
    found = [*(working_folder / word for word in words), Path(tree.moved(shutil.which(words[0]) or "/"))]
    if any(path.is_relative_to(tree.root) and path.is_file() for path in found):
        return None
    finding = "The command names no file of the repository, so both sides may have run the same program."
    return Note("no-old-code", finding, "Name it by its path in the repository, as ./solver.")
