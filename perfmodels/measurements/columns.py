"""The numeric fields of an entry. Run files, JSON and CSV have them under these names."""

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
