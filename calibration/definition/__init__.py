"""What a kernel is, how it is declared, and how sizes and parameters reach its arguments."""

from perfmodels.calibration.definition.arguments import WANTS_ARRAYS, call_at
from perfmodels.calibration.definition.decorator import KernelOptions, kernel
from perfmodels.calibration.definition.kernel_type import Kernel, declared
from perfmodels.calibration.definition.traits import Function, Point, Sizes, TimerKind, Traits, dtype_name, plain_sizes

__all__ = [
    "WANTS_ARRAYS",
    "Function",
    "Kernel",
    "KernelOptions",
    "Point",
    "Sizes",
    "TimerKind",
    "Traits",
    "call_at",
    "declared",
    "dtype_name",
    "kernel",
    "plain_sizes",
]
