"""`measure`: two versions of a kernel against each other, from two files or from a git revision and the checkout."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from perfmodels.calibration.definition import Sizes
from perfmodels.calibration.paired import checkout
from perfmodels.calibration.paired.matching import match_jobs
from perfmodels.calibration.paired.schedule import LOOKS
from perfmodels.calibration.paired.task import PairedTask
from perfmodels.calibration.paired.trees import InTree
from perfmodels.calibration.plan import sources
from perfmodels.calibration.plan.job import Source
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.sources import InModule
from perfmodels.calibration.run.pipeline import carry_out
from perfmodels.common.notes import Note
from perfmodels.common.progress import Progress
from perfmodels.comparison.regression.gate import Changes, Gate
from perfmodels.errors import DataError

DEFAULT_BUDGET = 12.0  # seconds


def measure(
    old: str,
    new: str | None = None,
    /,
    *,
    against: str | None = None,
    build: str | None = None,
    fail_above: float | None = None,
    sizes: Sizes | None = None,
    params: Mapping[str, Sizes] | None = None,
    arch: str | Sequence[str] = (),
    dtype: Any = None,
    metric: str = "time",
    budget: float = DEFAULT_BUDGET,
    timeout: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Changes:
    """Time two versions of a kernel in turns, in separate processes. Nothing is stored.

    Args:
        old: A kernel as `perfmodel-calibrate` takes it, such as "old.py:solve". With `against`, the only kernel.
        new: The kernel to compare with it.
        against: A git revision. The kernel as it was there is the old side, and as it is now the new one.
        build: A command to run first in the copy of that revision, such as "make".
        fail_above: The slowdown that counts as a regression, as a fraction: 0.05 for 5%.
        sizes: Numbers, or text such as "1k..1M". By default a few quick ones are chosen.
        params: The values of each further axis, by its name.
        arch: One architecture or several. By default all that suit the kernel.
        dtype: One dtype or several, for a kernel that takes one.
        metric: What is compared: "time", "memory" or "energy".
        budget: The most seconds for each kernel and architecture. It ends sooner once the verdict is clear.
        timeout: The seconds after which a call is given up.
        progress: Is called after each visit to a size.

    Returns:
        How much slower the new side is, as fractions with intervals, and with `fail_above` a verdict.

    Raises:
        DataError: The arguments do not go together.
        CalibrationError: A side cannot be loaded or built.

    Example:
        >>> from perfmodels.calibration import measure
        >>> measure("bench.py:solve", against="main", fail_above=0.05).verdict  # doctest: +SKIP
        'pass'
    """
    if (new is None) == (against is None) or not isinstance(old, str) or not isinstance(new, str | None):
        raise DataError("Name two kernels, as old.py:f new.py:f, or one and a git revision with --against.")
    if build and not against:
        raise DataError("--build goes with --against.")
    options = Options(
        sizes=sizes,
        params=params or {},
        archs=arch,
        dtypes=dtype,
        metric=[metric],
        budget=budget,
        timeout=timeout,
        workers=True,
    )
    gate = Gate(against or old, fail_above)
    with contextlib.ExitStack() as stack:
        if new is None:
            sides = stack.enter_context(_with_revision(sources.find(old), str(against), build, gate))
        else:
            sides = sources.find(old), sources.find(new)
        pairs = match_jobs(*sides, options, gate)
        carry_out([PairedTask(*jobs, options, gate, family=len(pairs)) for jobs in pairs], progress)
    return gate.judge(len(pairs), LOOKS)


@contextlib.contextmanager
def _with_revision(source: Source, revision: str, build: str | None, gate: Gate) -> Iterator[tuple[Source, Source]]:
    """The kernel in a temporary copy of the revision, and in the checkout."""
    if not isinstance(source, InModule):
        raise DataError("--against takes a kernel of your own, as bench.py:f. A built-in one has no revisions.")
    root = checkout.repository_of(source.folder)
    commit = checkout.commit_of(root, revision)
    gate.baseline = revision if commit.startswith(revision) else f"{revision} ({commit[:10]})"
    with checkout.copy_of(root, commit) as copy:
        folder = copy / source.folder.resolve().relative_to(root)
        folder.mkdir(parents=True, exist_ok=True)
        module = folder / source.module.name if isinstance(source.module, Path) else source.module
        lent = []
        if isinstance(module, Path) and not module.exists():
            lent.append(str(module.relative_to(copy)))
            shutil.copy(source.module, module)
            finding = f"{revision} has no {module.name}, so both sides run today's, each with its own imports."
            gate.notes.append(Note("new-benchmark", finding, file=module.name))
        if build:
            checkout.build(build, copy)
        yield InTree(InModule(module, source.name, folder), copy, root, tuple(lent)), InTree(source, root, root)
