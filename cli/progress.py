"""Progress, on stderr."""

import sys
from typing import Any, Self

from perfmodels.common.progress import Progress
from perfmodels.common.text import printable

_REDRAW_SECONDS = 0.2
_NEVER = 1e9  # seconds


class ProgressBar:
    """One bar for each job. In a log, where it cannot be redrawn, it is written only at the start and the end."""

    def __init__(self, delay: float = 0, hidden: bool = False) -> None:
        """Work that is over within `delay` seconds shows none."""
        self._delay = delay
        self._hidden = hidden
        self._bar: Any = None
        self._job = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.close(done=failure is None)

    def update(self, progress: Progress) -> None:
        if self._hidden:
            return
        if progress.job != self._job:
            self.close(done=True)
            self._open(progress)
        self._bar.set_postfix_str(printable(progress.point), refresh=False)
        self._bar.update(max(int(100 * progress.fraction) - self._bar.n, 0))

    def _open(self, progress: Progress) -> None:
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would only compete with the kernel
        title = progress.title
        if progress.jobs > 1:
            title = f"[{progress.job + 1}/{progress.jobs}] {title}"
        self._job = progress.job
        self._bar = tqdm(
            desc=printable(title),
            total=100,
            bar_format="{desc} {percentage:3.0f}%|{bar:24}| {elapsed}{postfix}",
            mininterval=_REDRAW_SECONDS if sys.stderr.isatty() else _NEVER,
            miniters=0,
            delay=self._delay,
            file=sys.stderr,
        )

    def close(self, done: bool) -> None:
        if self._bar is not None:
            if done:
                self._bar.n = 100
            self._bar.set_postfix_str("", refresh=False)
            self._bar.close()
            self._bar = None
