"""Finding the profile of the last program that was recorded or imported."""

from perfmodels.catalog.selection import Selection
from perfmodels.common.text import quoted, short_date
from perfmodels.errors import NotFoundError
from perfmodels.measurements.profile import PROGRAM_ID, Profile
from perfmodels.measurements.series import RunInfo
from perfmodels.store.folder import RunFolder, Store, this_host


def find_profiles(selection: Selection, symbol: str | None = None) -> list[Profile]:
    """Those in a profiler's file, which is read in place, if `symbol` is its path. Otherwise the store's latest."""
    if symbol and selection.catalog.means_file(symbol):
        from perfmodels.importing.api import profiles_in

        return profiles_in(symbol)
    return [latest_profile(selection, symbol)]


def latest_profile(selection: Selection, symbol: str | None) -> Profile:
    """The profile of the last program, or with a `symbol`, of the last that had it. This host's come first."""
    store = selection.catalog.store
    hosts = [selection.host] if selection.host else [this_host(), None]
    for host in hosts:
        if info := _latest_program_run(store.run_folders(symbol or None, host), selection.revision):
            return _profile_of(info, store)
    which = ""
    if symbol:
        which += f" with {quoted(symbol)}"
    if selection.revision:
        which += f" of the label or id {quoted(selection.revision)}"
    raise NotFoundError(
        f"The store {store.path} has no program run{which}. Import the output of APEX, Kokkos or nsys with "
        "perfmodel-import, or time a program with perfmodels.calibration.Recorder."
    )


def _latest_program_run(run_folders: list[RunFolder], revision: str | None) -> RunInfo | None:
    files = [(name, run_folder) for run_folder in run_folders for name in run_folder.names()]
    files.sort(key=lambda file: file[0].stamp, reverse=True)
    # The runs of one command share an id, so one of them tells for all whether it was a program's.
    not_programs: set[str] = set()
    for name, run_folder in files:
        if name.id in not_programs or (revision and not name.is_of(revision)):
            continue
        for run in run_folder.readable([name]):
            if "profile" in run.info.extra:
                return run.info
            not_programs.add(name.id)
    return None


def _profile_of(info: RunInfo, store: Store) -> Profile:
    """Put a program together again from its runs, one for each symbol and process."""
    program = info.id[:PROGRAM_ID] if info.source == "recording" else info.id
    runs = []
    for run_folder in store.run_folders(host=info.host):
        own = [name for name in run_folder.names() if name.id.startswith(program) and name.revision == info.revision]
        newest_by_id = {name.id: name for name in reversed(own)}
        runs += [run.info for run in run_folder.readable(list(newest_by_id.values()))]
    origin = f"{info.extra.get('file')} ({info.extra.get('layout', info.source)})"
    return Profile.stored_in(f"{origin} on host {info.host}, {short_date(info.date)}", runs)
