"""The energy of a whole program run, from the counters that APEX samples."""

from perfmodels.importing.reader import Report, Timing
from perfmodels.model.arch import CPU
from perfmodels.model.metrics import ENERGY

# Each sample is the joules since the one before. The second pair is Cray's, for the whole node.
_COUNTERS = (("Package-0 Energy", "DRAM Energy"), ("Energy",))
_COVERS = (
    "The energy is that of APEX's samples: it lacks the time after the last one, and RAPL's packages after the first."
)


def add_program_energy(report: Report) -> None:
    for names in _COUNTERS:
        counters = [report.counters[name] for name in names if name in report.counters]
        if any((counter.get("minimum") or 0) < 0 for counter in counters):
            report.skipped.append(("program", "an energy counter wrapped around, so its sum is wrong"))
            return
        if joules := sum((counter.get("mean") or 0) * counter["samples"] for counter in counters):
            report.timings.append(Timing(name="program", mean=joules, calls=1, arch=CPU, metric=ENERGY.name))
            report.notes.append(_COVERS)
            return
    report.skipped.append(("program", "the file has no energy counter"))
