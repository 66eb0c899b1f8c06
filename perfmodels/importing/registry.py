"""The readers. A new one is a file that defines a `Reader`, and a line in `_REGISTRY`.

Another package adds its own through the entry point group `perfmodels.readers`.
"""

import functools

from perfmodels.common.notes import Note, warn_user
from perfmodels.importing.reader import Reader
from perfmodels.importing.readers import (
    armci,
    asv,
    criterion,
    go,
    imb,
    jmh,
    nccl,
    nsys,
    osu,
    own_csv,
    own_json,
    pairs,
    pyperf,
    pytest_benchmark,
    pytorch,
    time_command,
    workbook,
)
from perfmodels.importing.readers.apex import csv_file as apex_csv
from perfmodels.importing.readers.apex import screen as apex_screen
from perfmodels.importing.readers.extrap import json_file as extrap_json
from perfmodels.importing.readers.extrap import text as extrap_text
from perfmodels.importing.readers.gbench import json_file as gbench_json
from perfmodels.importing.readers.gbench import text as gbench_text
from perfmodels.importing.readers.hyperfine import exports as hyperfine
from perfmodels.importing.readers.kokkos import dat_file as kokkos_dat
from perfmodels.importing.readers.kokkos import json_file as kokkos_json
from perfmodels.importing.readers.kokkos import text as kokkos_text
from perfmodels.importing.readers.nvbench import json_file as nvbench_json
from perfmodels.importing.readers.nvbench import tables as nvbench_tables
from perfmodels.importing.tables import reader as any_table

ENTRY_POINTS = "perfmodels.readers"

# Several readers may share a name. If --from gives that name and none of them recognises the file, the last is used.
# Otherwise the order only decides that of the help.
_REGISTRY = [
    apex_screen.READER,
    apex_csv.READER,
    kokkos_dat.READER,
    kokkos_json.READER,
    kokkos_text.READER,
    armci.READER,
    own_csv.READER,
    osu.READER,
    gbench_json.READER,
    gbench_text.READER,
    nvbench_tables.READER,
    nvbench_json.READER,
    pytest_benchmark.READER,
    hyperfine.READER,
    extrap_json.READER,
    extrap_text.READER,
    nsys.READER,
    imb.READER,
    nccl.READER,
    go.READER,
    criterion.READER,
    jmh.READER,
    pyperf.READER,
    asv.READER,
    pytorch.READER,
    pairs.READER,
    time_command.READER,
    own_json.READER,
    workbook.READER,
    any_table.READER,
]


@functools.cache
def all_readers() -> tuple[Reader, ...]:
    """Ours, and then those of other packages. One that does not load is a warning, and holds back no other."""
    from importlib.metadata import entry_points

    readers = list(_REGISTRY)
    for entry_point in entry_points(group=ENTRY_POINTS):
        try:
            reader = entry_point.load()
            if not isinstance(reader, Reader):
                raise TypeError("it is no perfmodels.importing.reader.Reader")
        except Exception as error:
            finding = f"The reader {entry_point.value} of another package does not load: {error}."
            warn_user(Note("broken-reader", finding, "Upgrade or remove that package.", name=entry_point.name))
        else:
            readers.append(reader)
    return tuple(readers)


def formats() -> list[str]:
    """The names that --from takes."""
    return list(dict.fromkeys(reader.name for reader in all_readers()))
