"""The numeric fields of an entry. They stand apart from `entries`, so that a reader can know them without NumPy."""

COLUMNS = (
    "size",
    "time",
    "mean",
    "stddev",
    "samples",
    "uncertainty",
    "repeats",
    "rounding",
    "launch",
    "flops",
    "data_bytes",
    "moved_bytes",
    "bytes_in",
    "bytes_out",
)
