"""Where timings come from, for a title."""

from perfmodels.common.text import listed
from perfmodels.measurements.history import History
from perfmodels.measurements.series import RunInfo


def origin(*histories: History) -> str:
    """As in "on host node7". An import that names no host was measured who knows where, so it goes by its files."""
    runs = [run for history in histories for run in history.runs]
    is_import = all(history.runs for history in histories) and all(run.source == "import" for run in runs)
    if is_import and not any(run.extra.get("host_is_known") for run in runs):
        files = dict.fromkeys(map(imported_file, runs))
        return f"from {listed(('standard input' if file == '-' else file for file in files), 2)}"
    hosts = dict.fromkeys(history.host for history in histories)
    return f"on {'host' if len(hosts) == 1 else 'hosts'} {listed(hosts)}"


def imported_file(run: RunInfo) -> str:
    """The name of an imported run's file, without the number of the report within it."""
    return str(run.extra.get("file")).partition(", report ")[0]
