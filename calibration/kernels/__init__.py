"""The built-in kernels."""

from typing import Any

from perfmodels.calibration import network
from perfmodels.calibration.definition import Kernel
from perfmodels.calibration.devices.registry import KINDS
from perfmodels.calibration.kernels import arrays, startup, transfers

DEFAULT = ("axpy", "gemm", "fft")  # what the command measures when no kernel is named
GROUPS = {
    "transfers": ("h2d", "d2h", "d2d", "memcpy"),
    "startup": ("cuda_context", "cublas_init", "cublas_shutdown", "opencl_context", "opencl_build", "blas_init"),
}

ALL = [value for module in (arrays, transfers, startup) for value in vars(module).values() if isinstance(value, Kernel)]


def named(name: str) -> list[Kernel]:
    """The implementations of a built-in symbol, or of every symbol in a group. An unknown name has none."""
    symbols = GROUPS.get(name, (name,))
    return [kernel for symbol in symbols for kernel in ALL if kernel.traits.symbol == symbol]


def catalogue() -> list[dict[str, Any]]:
    """The rows of --list: each symbol, each group, and the network suite."""
    symbols = dict.fromkeys(kernel.traits.symbol for kernel in ALL)
    rows = [_row(symbol, named(symbol)[0].traits.description) for symbol in symbols]
    rows += [_row(group, f"All of {', '.join(members)}.") for group, members in GROUPS.items()]
    for name, description in network.DESCRIPTIONS.items():
        rows.append({"kernel": name, "devices": ["mpi"], "threaded": False, "description": description})
    return rows


def _row(name: str, description: str) -> dict[str, Any]:
    traits = [kernel.traits for kernel in named(name)]
    return {
        "kernel": name,
        "devices": [kind for kind in KINDS if any(kind in (*one.devices, *one.on_request) for one in traits)],
        "threaded": any(one.threaded for one in traits),
        "description": description,
    }
