"""Timing MPI's transfers between ranks."""

RMA = ("rma_get", "rma_put", "rma_acc")
MESSAGES = ("mpi_pingpong", "mpi_bcast", "mpi_allreduce")
SUITES = {"rma": RMA, "mpi": (*RMA, *MESSAGES), **{symbol: (symbol,) for symbol in (*RMA, *MESSAGES)}}

DESCRIPTIONS = {
    "rma": "One-sided get, put and accumulate from rank 0 to every other rank. Run it under mpirun, or with --ranks.",
    "mpi": "All of rma, and ping-pong, broadcast and allreduce.",
}
