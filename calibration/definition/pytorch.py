"""The objects of PyTorch that cannot be copied and put back like other inputs. PyTorch is never imported here."""

import sys
from typing import Any


def is_opaque_tensor(value: object) -> bool:
    """Whether it is a tensor that is no plain block of numbers, as a sparse or a nested one."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return False
    return bool(value.layout != torch.strided or value.is_nested or value.is_meta)


def version_of(tensor: Any) -> int | None:
    """A count of the operations that have changed it in place. A tensor made in inference mode keeps none."""
    return None if tensor.is_inference() else int(tensor._version)


def is_lazy(value: object) -> bool:
    """Whether it is a module or a parameter that gets its shape only from the first call."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    if isinstance(value, torch.nn.modules.lazy.LazyModuleMixin):
        return bool(value.has_uninitialized_params())
    return bool(torch.nn.parameter.is_lazy(value))


def trained_by(value: object) -> list[Any] | None:
    """The parameters that an optimizer or a gradient scaler changes, or None for any other value.

    Their own state is built by the first step. If that were put back, every step would be the first.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    if isinstance(value, torch.optim.Optimizer):
        return [parameter for group in value.param_groups for parameter in group["params"]]
    return [] if type(value).__name__ == "GradScaler" else None
