"""Giving a built-in kernel other code on some kinds of device, under the same symbol and variant."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from perfmodels.calibration.definition import Kernel, Point
from perfmodels.calibration.definition.kernel_type import Call


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Prebound(Kernel):
    """Its `function` takes `xp` and the inputs, and gives a launch whose arguments are all worked out."""

    def prepare(self, point: Point, provided: Mapping[str, Any]) -> Call:
        assert self.setup is not None
        inputs = self._set_up(self.setup, point, provided).positional
        launch = self.function(provided["xp"], *inputs)
        return Call(lambda *_inputs: launch(), inputs)


def with_versions(*, fits_a_graph: bool = True, **binders: Callable[..., Any]) -> Callable[[Kernel], Kernel]:
    """A decorator. Each further keyword is a kind of device, and its value a function like those of `on_device`.

    A kind on which the kernel did not run before is used only where --arch asks for it, and no other kind at all.
    """

    def decorate(kernel: Kernel) -> Kernel:
        on_request = tuple(kind for kind in binders if kind not in kernel.traits.devices)
        traits = dataclasses.replace(kernel.traits, portable=False, on_request=on_request, fits_a_graph=fits_a_graph)
        kernel = dataclasses.replace(kernel, traits=traits)
        versions = {kind: _Prebound(**{**vars(kernel), "function": binder}) for kind, binder in binders.items()}
        return dataclasses.replace(kernel, versions=versions)

    return decorate
