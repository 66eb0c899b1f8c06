"""Which of the libraries that a kernel calls may round float32 to TensorFloat-32, whose peak is several times higher.

That a library is loaded says nothing: a PyTorch optimizer loads Triton, and any PyTorch has cuDNN. So one call is
watched.
"""

import os
import re
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from perfmodels.calibration.definition.inputs import gpu_library_of, mutable_parts

_CUDNN_FUNCTION = re.compile(r"_?conv(olution|(_transpose)?\dd)|lstm|gru|rnn_(tanh|relu)")
_NAMES = {"cupy": "CuPy", "torch": "PyTorch", "jax": "JAX"}


def allowed_for(call: Callable[[], Any], inputs: tuple[Any, ...]) -> list[str]:
    """The libraries' names. `call` runs the kernel on `inputs`, and is called only where settings do not tell."""
    if os.environ.get("NVIDIA_TF32_OVERRIDE") == "0":
        return []
    watcher, result = _Watcher(), None
    if "torch" in sys.modules or "triton" in sys.modules:
        result = watcher.watch(call)
    used = set(map(gpu_library_of, mutable_parts((inputs, result)))) & _NAMES.keys()
    # With no array in sight, it may be using any of them.
    multiplying = [name for module, name in _NAMES.items() if module in (used or sys.modules) and _allows(module)]
    return multiplying + sorted(watcher.found)


def _allows(module: str) -> bool:
    """Whether a loaded library's matrix product may use it."""
    if module == "cupy":
        return os.environ.get("CUPY_TF32", "0") not in ("", "0")
    if module == "jax":
        return sys.modules["jax"].config.jax_default_matmul_precision not in ("highest", "float32")
    matmul = sys.modules["torch"].backends.cuda.matmul
    return _is_on(matmul, matmul)


def _is_on(operation: Any, backend: Any) -> bool:
    # From PyTorch 2.9, reading the older setting raises once a program has used the newer one.
    if hasattr(operation, "fp32_precision"):
        return bool(operation.fp32_precision == "tf32")
    return bool(backend.allow_tf32)


class _Watcher:
    """Sees PyTorch's calls of cuDNN, and Triton's launches."""

    def __init__(self) -> None:
        self.found: set[str] = set()

    def watch(self, call: Callable[[], Any]) -> Any:
        earlier = sys.getprofile()
        sys.setprofile(self._on_event)
        try:
            return call()
        finally:
            sys.setprofile(earlier)

    def _on_event(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "c_call" and "torch" in sys.modules and _CUDNN_FUNCTION.fullmatch(value.__name__):
            cudnn = sys.modules["torch"].backends.cudnn
            if cudnn.enabled and _is_on(getattr(cudnn, "conv", None), cudnn):
                self.found.add("cuDNN")
        elif event == "return" and frame.f_code.co_qualname == "JITFunction.run":
            # A launch gives the kernel that Triton has compiled, whose instructions name their types.
            instructions = getattr(value, "asm", {}).get("ptx", "")
            if ".tf32" in instructions:
                self.found.add("Triton")
