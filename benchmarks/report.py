"""Printing each figure beside its target, and what the benchmarks share."""

import compileall
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class Report:
    def __init__(self) -> None:
        self.missed = 0

    def figure(
        self, what: str, value: float, unit: str = "", least: float | None = None, most: float | None = None
    ) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        bounds = [
            f"{word} {limit:.4g}{unit}" for word, limit in (("at least", least), ("at most", most)) if limit is not None
        ]
        target = f"{', '.join(bounds)}: {'met' if met else 'MISSED'}" if bounds else ""
        print(f"{what:<72} {value:>9.3g}{unit:<4} {target}", flush=True)
        self.missed += not met

    def check(self, what: str, holds: bool) -> None:
        print(f"{what:<86} {'met' if holds else 'MISSED'}", flush=True)
        self.missed += not holds

    def finish(self) -> None:
        sys.exit(1 if self.missed else 0)


def command(name: str, *args: object) -> list[str]:
    return [sys.executable, "-m", "perfmodels", name, *map(str, args)]


def compile_sources() -> None:
    """As pip does on installing; the peers are not compiled anew on each start either."""
    for folder in ("perfmodels", "calibration", "cli", "sample_models"):
        compileall.compile_dir(ROOT / folder, quiet=1)


def wall(arguments: Sequence[object]) -> float:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    return time.perf_counter() - start


def usage(arguments: Sequence[object]) -> tuple[float, float]:
    """Seconds and peak MB. Through a small process of its own, since a child's figure starts at its parent's size."""
    code = (
        "import resource, subprocess as s, sys, time; start = time.perf_counter(); "
        "s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, kibibytes = map(float, subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)]).split())
    return seconds, kibibytes * 1024 / 1e6


def interleaved(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """The median of each, taken in turns so that a change of load touches all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder for the store and the cache, so that nothing is known of the host at first."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PERFMODELS_STORE"] = f"{folder}/store"
        os.environ["PERFMODELS_CACHE"] = f"{folder}/cache"
        yield Path(folder)
