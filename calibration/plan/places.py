"""Which architectures a kernel is measured on."""

import functools
import os
import re
from collections.abc import Sequence
from typing import Any

from perfmodels.calibration.definition import Traits
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cuda import find_devices
from perfmodels.calibration.plan.job import Place
from perfmodels.common.text import counted, quoted
from perfmodels.errors import CalibrationError, DataError
from perfmodels.model import architectures


def cpu_place(threads: int = 1, core: int | None = None) -> Place:
    name = f"cpu@{core}" if core is not None else "cpu" if threads == 1 else f"cpu:{threads}"
    return Place(name, {"name": machine.processor_name(), "threads": threads}, threads, core)


def check_threads(threads: float, subject: str) -> None:
    cores = machine.core_limit()
    if threads != int(threads) or not 1 <= threads <= cores:
        raise CalibrationError(
            f"{subject} asks for {threads:g} threads, and this process may use {counted(cores, 'core')}. "
            f"Choose a whole number from 1 to {cores}."
        )


class Places:
    """The architectures of this machine. CUDA is looked for once, and only when something could run on it."""

    def __init__(self, wanted: Sequence[str], gpus: list[Place] | None = None) -> None:
        if gpus is not None:  # a node's, of which this process may see only some
            self.gpus = gpus
        self.no_gpu: str | None = None
        """Why no CUDA device was found, once one has been looked for."""
        named = [place for text in wanted for name in text.split(",") for place in self._parse(name)]
        self.wanted = list({place.name: place for place in named}.values())

    @functools.cached_property
    def gpus(self) -> list[Place]:
        try:
            return [Place(f"cuda{index}", facts, gpu=index) for index, facts in enumerate(find_devices())]
        except CalibrationError as error:
            self.no_gpu = str(error)
            return []

    def _parse(self, text: str) -> list[Place]:
        name = architectures.canonical(text)
        if match := re.fullmatch(r"cpu(?::([0-9]{1,9}))?", name):
            check_threads(int(match[1] or 1), f"The architecture {name}")
            return [cpu_place(int(match[1] or 1))]
        if match := re.fullmatch(r"cpu@([0-9]{1,9})", name):
            cores = machine.allowed_cores() if hasattr(os, "sched_setaffinity") else []
            if int(match[1]) not in cores:
                raise CalibrationError(f"This process cannot be pinned to core {match[1]}. It may use: {cores}.")
            return [cpu_place(core=int(match[1]))]
        if re.fullmatch(r"cuda[0-9]*", name):
            if found := [place for place in self.gpus if architectures.matches(name, place.name)]:
                return found
            why = self.no_gpu or f"the devices are {', '.join(place.name for place in self.gpus)}"
            raise CalibrationError(f"The architecture {name} is not available: {why}. Choose another --arch.")
        raise DataError(f"{quoted(text)} is not an architecture. Choose cpu, cpu:THREADS, cpu@CORE, cuda or cudaN.")

    def of(self, traits: Traits) -> list[Place]:
        """Where a kernel runs: the architectures asked for that suit it, or else its default ones."""
        if self.wanted:
            return [p for p in self.wanted if traits.portable or ("cpu" if p.gpu is None else "cuda") in traits.devices]
        places = []
        if "cpu" in traits.devices:
            places.append(cpu_place())
            if traits.threaded and (threads := machine.default_threads()) > 1:
                places.append(cpu_place(threads))
        if "cuda" in traits.devices:
            places += self.gpus
        if "all-cuda" in traits.devices and len(self.gpus) > 1:
            facts: dict[str, Any] = {"name": f"{len(self.gpus)} GPUs, one after another"}
            places.append(Place("+".join(place.name for place in self.gpus), facts, gpu=0))
        return places
