"""The built-in kernels."""

from typing import Any

from perfmodels.calibration import network
from perfmodels.calibration.definition import Kernel
from perfmodels.calibration.kernels import arrays, startup, transfers

DEFAULT = ("axpy", "gemm", "fft")
GROUPS = {
    "transfers": ("h2d", "d2h", "d2d", "memcpy"),
    "startup": ("cuda_context", "cublas_init", "cublas_shutdown", "blas_init"),
}

ALL = [value for module in (arrays, transfers, startup) for value in vars(module).values() if isinstance(value, Kernel)]


def named(name: str) -> list[Kernel]:
    """The implementations of a built-in symbol, or of every symbol in a group."""
    return [kernel for symbol in GROUPS.get(name, (name,)) for kernel in ALL if kernel.traits.symbol == symbol]


def catalogue() -> list[dict[str, Any]]:
    descriptions = {kernel.traits.symbol: kernel.traits.description for kernel in reversed(ALL)}
    descriptions |= {group: f"All of {', '.join(symbols)}." for group, symbols in GROUPS.items()}
    return [
        {
            "kernel": name,
            "devices": [kind for kind in ("cpu", "cuda") if any(kind in k.traits.devices for k in named(name))],
            "threaded": any(kernel.traits.threaded for kernel in named(name)),
            "description": descriptions[name],
        }
        for name in dict.fromkeys([*(kernel.traits.symbol for kernel in ALL), *GROUPS])
    ] + [
        {"kernel": name, "devices": ["mpi"], "threaded": False, "description": text}
        for name, text in network.DESCRIPTIONS.items()
    ]
