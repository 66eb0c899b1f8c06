"""Which architectures a kernel is measured on."""

from collections.abc import Sequence

from perfmodels.calibration.definition.traits import ALL_TOGETHER, Traits
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cpu import cpu_place, cpu_place_named
from perfmodels.calibration.devices.place import Place
from perfmodels.calibration.devices.registry import ACCELERATORS
from perfmodels.common.text import quoted
from perfmodels.errors import CalibrationError, DataError
from perfmodels.model.arch import CPU, Arch


class Places:
    """The architectures of this machine. A kind of accelerator is looked for once, and only if something needs it.

    Args:
        wanted: The architectures that the user named. With none, each kernel runs on its default ones.
        accelerators: To use in place of those that this process finds, since a rank may see only some of its node's.
    """

    def __init__(self, wanted: Sequence[str], accelerators: Sequence[Place] | None = None) -> None:
        self.why_missing: dict[str, str] = {}
        """For each kind that was looked for in vain, the reason."""
        self._found: dict[str, list[Place]] = {}
        if accelerators is not None:
            self._found = {kind: [place for place in accelerators if place.kind == kind] for kind in ACCELERATORS}
        by_name = {place.name: place for text in wanted for place in self._named(text)}
        self.wanted = list(by_name.values())

    def of(self, traits: Traits) -> list[Place]:
        """Where a kernel runs: the architectures asked for that suit it, or else its default ones."""
        if self.wanted:
            return [
                place for place in self.wanted if traits.portable or place.kind in (*traits.devices, *traits.on_request)
            ]
        places = _default_cpu_places(traits) if CPU in traits.devices else []
        for kind in ACCELERATORS:
            if kind in traits.devices:
                places += self._accelerators(kind)
            if ALL_TOGETHER + kind in traits.devices and len(self._accelerators(kind)) > 1:
                places.append(_together(self._accelerators(kind)))
        return places

    def _accelerators(self, kind: str) -> list[Place]:
        if kind not in self._found:
            try:
                self._found[kind] = ACCELERATORS[kind].places()
            except CalibrationError as error:
                self._found[kind] = []
                self.why_missing[kind] = str(error)
        return self._found[kind]

    def _named(self, text: str) -> list[Place]:
        """The places that one --arch means. A kind of accelerator without a number means all of that kind."""
        arch = Arch.parse(text)
        cpu = cpu_place_named(arch)
        if cpu:
            return [cpu]
        if arch.family not in ACCELERATORS or arch.core is not None:
            raise DataError(f"{quoted(text)} is not an architecture. Choose {_spellings()}.")
        present = self._accelerators(arch.family)
        meant = [place for place in present if arch.matches(place.name)]
        if not meant:
            why = self.why_missing.get(arch.family) or f"the devices are {', '.join(place.name for place in present)}"
            raise CalibrationError(f"The architecture {arch} is not available: {why}. Choose another --arch.")
        return meant


def _default_cpu_places(traits: Traits) -> list[Place]:
    """One thread, and for a threaded kernel also one on each core."""
    threads = machine.default_threads() if traits.threaded else 1
    return [cpu_place(), cpu_place(threads)] if threads > 1 else [cpu_place()]


def _together(accelerators: Sequence[Place]) -> Place:
    arch = Arch.together(Arch(place.name) for place in accelerators)
    return Place(arch.name, {"name": f"{len(accelerators)} GPUs, one after another"}, index=0)


def _spellings() -> str:
    spellings = ["cpu", "cpu:THREADS", "cpu@CORE"]
    for kind in ACCELERATORS:
        spellings += [kind, f"{kind}N"]
    return f"{', '.join(spellings[:-1])} or {spellings[-1]}"
