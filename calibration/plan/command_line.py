"""The arguments of perfmodel-calibrate that measure a job's series again, for --suggest."""

from perfmodels.calibration.plan.job import Job
from perfmodels.calibration.plan.program import CommandSource
from perfmodels.calibration.plan.sources import BuiltIn, InModule
from perfmodels.measurements.metrics import TIME


def arguments_for(job: Job) -> list[str] | None:
    """Without the sizes and the numeric parameters. None for a function that only a Python program holds."""
    words = _kernel(job)
    if words is None:
        return None
    if job.traits.symbol != job.own_symbol:
        words += ["--as", job.traits.symbol]
    words += ["--arch", job.target.name]
    if job.metric != TIME.name:
        words += ["--metric", job.metric]
    if job.input:
        words += ["--input", str(job.input.path), "--cut", job.input.cut]
    if job.dtype:
        words += ["--dtype", job.dtype]
    if job.cold:
        words += ["--cache", "cold"]
    words += [flag for flag, is_on in (("--single-calls", job.single_calls), ("--graph", job.graph)) if is_on]
    if job.cpu_clock:
        words += ["--clock", "cpu"]
    for name, value in job.choices:
        words += ["--param", f"{name}={value}"]
    return words


def _kernel(job: Job) -> list[str] | None:
    source = job.source
    if isinstance(source, BuiltIn):
        return [job.own_symbol]
    if isinstance(source, InModule):
        # Of a whole file, only this symbol's kernels are meant.
        return [f"{source.module}:{source.name or job.own_symbol}"]
    if isinstance(source, CommandSource):
        words = ["--command", source.command]
        if source.shell:
            words.append("--shell")
        for flag, value in (("--time-from", source.time_from), ("--unit", source.unit), ("--setup", source.setup)):
            words += [flag, value] if value else []
        return words
    return None
