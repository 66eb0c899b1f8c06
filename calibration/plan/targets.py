"""Which architectures a kernel is measured on."""

from collections.abc import Sequence

from perfmodels.calibration.definition.traits import ALL_TOGETHER, Traits
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cpu import cpu_target, cpu_target_named
from perfmodels.calibration.devices.registry import ACCELERATORS
from perfmodels.calibration.devices.target import Target
from perfmodels.common.text import quoted
from perfmodels.errors import CalibrationError, DataError
from perfmodels.measurements.arch import CPU, Arch


class Targets:
    """The architectures of this machine. A kind of accelerator is looked for once, and only if something needs it.

    Args:
        wanted: The architectures that the user named. With none, each kernel runs on its default ones.
        accelerators: To use in place of those that this process finds, since a rank may see only some of its node's.
    """

    def __init__(self, wanted: Sequence[str], accelerators: Sequence[Target] | None = None) -> None:
        self.why_missing: dict[str, str] = {}
        """For each kind that was looked for in vain, the reason."""
        self._found: dict[str, list[Target]] = {}
        if accelerators is not None:
            self._found = {kind: [target for target in accelerators if target.kind == kind] for kind in ACCELERATORS}
        by_name = {target.name: target for text in wanted for target in self._named(text)}
        self.wanted = list(by_name.values())

    def of(self, traits: Traits) -> list[Target]:
        """Where a kernel runs: the architectures asked for that suit it, or else its default ones."""
        if self.wanted:
            return [
                target
                for target in self.wanted
                if traits.portable or target.kind in (*traits.devices, *traits.on_request)
            ]
        targets = _default_cpu_targets(traits) if CPU in traits.devices else []
        for kind in ACCELERATORS:
            if kind in traits.devices:
                targets += self._accelerators(kind)
            if ALL_TOGETHER + kind in traits.devices and len(self._accelerators(kind)) > 1:
                targets.append(_together(self._accelerators(kind)))
        return targets

    def _accelerators(self, kind: str) -> list[Target]:
        if kind not in self._found:
            try:
                self._found[kind] = ACCELERATORS[kind].targets()
            except CalibrationError as error:
                self._found[kind] = []
                self.why_missing[kind] = str(error)
        return self._found[kind]

    def _named(self, text: str) -> list[Target]:
        """The targets that one --arch means. A kind of accelerator without a number means all of that kind."""
        arch = Arch.parse(text)
        cpu = cpu_target_named(arch)
        if cpu:
            return [cpu]
        if arch.family not in ACCELERATORS or arch.core is not None:
            raise DataError(f"{quoted(text)} is not an architecture. Choose {_spellings()}.")
        present = self._accelerators(arch.family)
        meant = [target for target in present if arch.matches(target.name)]
        if not meant:
            why = self.why_missing.get(arch.family) or f"the devices are {', '.join(target.name for target in present)}"
            raise CalibrationError(f"The architecture {arch} is not available: {why}. Choose another --arch.")
        return meant


def _default_cpu_targets(traits: Traits) -> list[Target]:
    """One thread, and for a threaded kernel also one on each core."""
    threads = machine.default_threads() if traits.threaded else 1
    return [cpu_target(), cpu_target(threads)] if threads > 1 else [cpu_target()]


def _together(accelerators: Sequence[Target]) -> Target:
    arch = Arch.together(Arch(target.name) for target in accelerators)
    return Target(arch.name, {"name": f"{len(accelerators)} GPUs, one after another"}, index=0)


def _spellings() -> str:
    spellings = ["cpu", "cpu:THREADS", "cpu@CORE"]
    for kind in ACCELERATORS:
        spellings += [kind, f"{kind}N"]
    return f"{', '.join(spellings[:-1])} or {spellings[-1]}"
