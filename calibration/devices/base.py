"""What every kind of processor provides. No kind inherits from another: what they share is here."""

import contextlib
import importlib
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import threadpoolctl

from perfmodels.calibration.definition import TimerKind
from perfmodels.calibration.devices import libraries
from perfmodels.calibration.devices.energy import Counter
from perfmodels.calibration.devices.gauges import Gauge
from perfmodels.calibration.devices.sensors import Absent, Sensor
from perfmodels.calibration.devices.stopwatch import Clock, Stopwatch, SynchronizingStopwatch
from perfmodels.calibration.devices.target import Facts, Target
from perfmodels.common.notes import Note
from perfmodels.common.text import first_line
from perfmodels.errors import CalibrationError

_ACCELERATE = Note(
    "threads-unlimited",
    "NumPy uses Apple's Accelerate, whose threads cannot be limited once it runs, so it may have used every core.",
    "Measure with perfmodel-calibrate, or set VECLIB_MAXIMUM_THREADS before Python starts.",
)


def _uses_accelerate() -> bool:
    return bool(np.show_config(mode="dicts")["Build Dependencies"]["blas"]["name"] == "accelerate")


class Device(ABC):
    """A processor that is open for one job, in the process that measures, until `close`."""

    kind: ClassVar[str]
    """Its name in architectures and in `@kernel(devices=...)`, in lower-case letters: "cuda"."""

    has_graphs: ClassVar[bool] = False
    """Whether it implements `graph_stopwatch`."""

    has_memory_gauge: ClassVar[bool] = False

    xp: Any = np
    """The array module that a kernel's argument `xp` gets."""

    def __init__(self, target: Target, clock: Clock) -> None:
        self.target = target
        self.clock = clock
        self.notes: list[Note] = []
        """Reasons to doubt the timings, which become the series' warnings."""
        self.on_close = contextlib.ExitStack()
        """Undoes whatever opening the device has changed."""
        self._prepared_for: tuple[int, int] | None = None

    @abstractmethod
    def stopwatch(self, timer: TimerKind) -> Stopwatch:
        """A new stopwatch, for one point of a kernel with that option `timer`."""

    def graph_stopwatch(self) -> Stopwatch:
        """A new stopwatch that launches each batch of calls as one graph."""
        raise NotImplementedError

    @abstractmethod
    def free_memory(self) -> int:
        """The bytes that are left for a kernel's inputs."""

    def release_memory(self) -> None:  # noqa: B027 (a device without a memory pool has nothing to do)
        """Give back the memory of inputs that have been dropped."""

    @classmethod
    def energy_counter(cls, target: Target) -> Counter:
        """It raises `Absent`, with the reason and what to do, if none can be read."""
        raise Absent(
            "this kind of device has no energy counter that perfmodels knows. Import a meter's readings as CSV"
        )

    @abstractmethod
    def flush_cache(self) -> None:
        """Push a kernel's data out of the caches. With --cache cold it is called before each call, untimed."""

    @classmethod
    def program_environment(cls, number: int | None) -> dict[str, str]:
        """The environment variables that send a --command to the device with that number. The CPU has no number."""
        return {}

    @classmethod
    def confined(cls, target: Target) -> tuple[dict[str, str], Target]:
        """The environment variables that keep a worker to this target, and the target as that worker then sees it."""
        return {}, target

    def is_throttled(self) -> bool:
        """Whether it is running far below its usual speed just now, for heat or for lack of power."""
        return False

    def is_lost(self) -> bool:
        """After a failure, whether only a new process can use it again."""
        return False

    def settings(self, call: Callable[[], Any], inputs: tuple[Any, ...]) -> dict[str, Any]:
        """What a series should record, in its `extra`, of the libraries that a kernel uses. It may make one `call`."""
        return {}

    @contextlib.contextmanager
    def profiled(self) -> Iterator[None]:
        """Tell a profiler that what happens inside is the part to look at."""
        yield

    @classmethod
    def sensors(cls, target: Target) -> list[Sensor]:
        """The device's own readings for a run's counters, such as its clock frequency."""
        return []

    def prepare_libraries(self, threads: int | None = None) -> None:
        """Set up the libraries that are loaded. Call it again after a kernel's first call, which may load more."""
        threads = threads or self.target.threads
        if self._prepared_for == (threads, len(sys.modules)):
            return  # nothing has been imported since
        self._limit_threads(threads)
        if lifted := libraries.compiling_for_every_size():
            self.on_close.enter_context(lifted)
        self._prepared_for = (threads, len(sys.modules))

    def _limit_threads(self, threads: int) -> None:
        controller = threadpoolctl.ThreadpoolController()
        self.on_close.enter_context(controller.limit(limits=threads))
        for pool in controller.info():
            if pool["user_api"] == "blas" and pool["num_threads"] != threads:
                raise CalibrationError(
                    f"{pool['internal_api']} runs {pool['num_threads']} threads when asked for {threads}. "
                    f"Use --arch cpu:{pool['num_threads']}, or a build of it that allows more."
                )
        if _uses_accelerate() and os.environ.get("VECLIB_MAXIMUM_THREADS") != str(threads) and not self._prepared_for:
            self.notes.append(_ACCELERATE)
        torch = sys.modules.get("torch")
        if torch is not None:
            self.on_close.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)

    def close(self) -> None:
        self.on_close.close()


class Accelerator(Device):
    """A kind of device that a machine may have none or several of, named `KIND0`, `KIND1` and so on.

    A subclass sets `kind` and `title`, and implements `find`, `synchronize`, `free_memory` and `flush_cache`. Its
    constructor opens the device `target.index`. It imports its library only inside those methods, so that a
    calibration which does not use it never loads it.
    """

    title: ClassVar[str]
    """Its name in messages: "CUDA"."""

    has_numpy_interface: ClassVar[bool] = False
    """Whether its `xp` can stand in for NumPy. Kernels that take `xp`, as the built-in ones, then run on it unasked."""

    @classmethod
    @abstractmethod
    def find(cls) -> Sequence[Facts]:
        """The facts of each device of this kind, in order.

        Raises:
            CalibrationError: There is none. The message is a clause that says why: "no driver is installed".
        """

    @classmethod
    def targets(cls) -> list[Target]:
        """The devices that `find` finds."""
        return [Target.of_accelerator(cls.kind, number, facts) for number, facts in enumerate(cls.find())]

    @abstractmethod
    def synchronize(self) -> None:
        """Wait until the device has done all that was queued on it."""

    def stopwatch(self, timer: TimerKind) -> Stopwatch:
        """By default each call is timed on the host's clock, up to a `synchronize`."""
        return SynchronizingStopwatch(self.clock, self.notes, self.synchronize)

    def memory_gauge(self) -> contextlib.AbstractContextManager[Gauge]:
        """What reads the bytes in use on it. Only a kind that `has_memory_gauge` implements it."""
        raise NotImplementedError

    def is_lost(self) -> bool:
        try:
            self.synchronize()
        except Exception:
            return True
        return False


def import_library(module: str, title: str, extra: str) -> Any:
    """An accelerator's library, for `Accelerator.find`. `extra` is the one of ours that installs it."""
    try:
        return importlib.import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module:
            raise CalibrationError(f"{title} is not installed (it comes with the extra {extra})") from None
        raise CalibrationError(f"{title} is installed but cannot be imported ({first_line(error)})") from None
