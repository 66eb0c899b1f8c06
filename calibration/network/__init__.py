"""Timing MPI's transfers between ranks. Rank 0 leads and stores the series, and the others follow."""

from collections.abc import Sequence

from perfmodels.common.text import listed
from perfmodels.errors import DataError

ONE_SIDED = ("rma_get", "rma_put", "rma_acc")
COLLECTIVE = ("mpi_bcast", "mpi_allreduce")
SYMBOLS = (*ONE_SIDED, "mpi_pingpong", *COLLECTIVE)
SUITES = {"rma": ONE_SIDED, "mpi": SYMBOLS, **{symbol: (symbol,) for symbol in SYMBOLS}}

DESCRIPTIONS = {
    "rma": "One-sided get, put and accumulate from rank 0 to every other rank. Run it under mpirun, or with --ranks.",
    "mpi": "All of rma, and ping-pong, broadcast and allreduce.",
}


def network_symbols(names: Sequence[str]) -> list[str]:
    """The symbols of the suites that are named, or none if the names are those of kernels."""
    others = [name for name in names if name not in SUITES]
    if len(others) == len(names):
        return []
    if others:
        raise DataError(f"The network is timed by itself. Calibrate {listed(others)} in another command.")
    return list(dict.fromkeys(symbol for name in names for symbol in SUITES[name]))
