"""Progress, on stderr."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from perfmodels.text import printable

if TYPE_CHECKING:
    from perfmodels.calibration.runner import Progress


T = TypeVar("T")


def _redraw_interval() -> float:
    return 0.2 if sys.stderr.isatty() else 1e9


def counting(items: Sequence[T], what: str, quiet: bool) -> Iterable[T]:
    from tqdm import tqdm

    form = "{desc} {percentage:3.0f}%|{bar:24}| {n_fmt}/{total_fmt} {elapsed}"
    return tqdm(items, desc=what, bar_format=form, mininterval=_redraw_interval(), file=sys.stderr, disable=quiet)


class ProgressBar:
    """One bar for each job. In a log, where it cannot be redrawn, it is written only at the start and the end."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._job = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.close(done=failure is None)

    def update(self, progress: "Progress") -> None:
        from tqdm import tqdm

        if progress.job != self._job:
            self.close(done=True)
            self._job = progress.job
            tqdm.monitor_interval = 0  # its thread would only compete with the kernel
            self._bar = tqdm(
                desc=printable(f"[{progress.job + 1}/{progress.jobs}] {progress.title}"),
                total=100,
                bar_format="{desc} {percentage:3.0f}%|{bar:24}| {elapsed}{postfix}",
                mininterval=_redraw_interval(),
                miniters=0,
                file=sys.stderr,
            )
        self._bar.set_postfix_str(printable(progress.point), refresh=False)
        self._bar.update(max(int(100 * progress.fraction) - self._bar.n, 0))

    def close(self, done: bool) -> None:
        if self._bar is not None:
            self._bar.n = 100 if done else self._bar.n
            self._bar.set_postfix_str("", refresh=False)
            self._bar.close()
            self._bar = None
