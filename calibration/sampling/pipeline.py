"""The pipeline that every calibration goes through: plan, sample, write.

| calibration | plans | each task | writes to |
|---|---|---|---|
| one machine | `plan.planning.make_plan` | `run.kernel_task.KernelTask` | run files |
| a cluster | the same, of which each rank keeps its part | the same | run files |
| the network | `network.links.links_of` | `network.task.LinkTask` | run files |
| two versions in turns | `paired.matching.match_jobs` | `paired.task.PairedTask` | a comparison |

`carry_out` takes the tasks in turn, `run.sampling.sample` measures each, and `run.output.Output` writes the run files.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from perfmodels.calibration.definition import Point
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.sampling.loop import OnVisit, Schedule, sample
from perfmodels.common.progress import Progress

OnProgress = Callable[[Progress], None]


class Task(ABC):
    """One planned series, or one pair of them, on its way through the pipeline."""

    title: str
    """Its name in progress bars and messages: "gemm on cpu"."""

    @abstractmethod
    def prepare(self, on_visit: OnVisit) -> Schedule:
        """Get ready to be sampled, and give a schedule that reports its visits to `on_visit`."""

    @abstractmethod
    def finish(self) -> None:
        """Judge the samples, once the schedule has come to its end."""

    def fail(self, failure: VisitFailed) -> None:
        """Hear that nothing could be measured. A task that records this lets the next one go on."""
        raise failure

    @abstractmethod
    def write(self) -> None:
        """Hand over what was measured. It is called however the sampling ended, even by an interruption."""


def carry_out(tasks: Sequence[Task], progress: OnProgress | None = None) -> None:
    """Sample and write each task in turn."""
    for number, task in enumerate(tasks):
        on_visit = _reporter(progress, number, len(tasks), task.title)
        schedule = task.prepare(on_visit)
        try:
            on_visit(None, 0.0)
            sample(schedule)
            task.finish()
        except VisitFailed as failure:
            task.fail(failure)
        finally:
            task.write()


def _reporter(progress: OnProgress | None, number: int, tasks: int, title: str) -> OnVisit:
    def report(point: Point | None, fraction: float) -> None:
        if progress:
            progress(Progress(number, tasks, title, str(point or ""), fraction))

    return report
