"""--replace removes exactly what that very file gave, all or nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import perfmodels
from support import imported

BEFORE, AFTER = "name,n,time_s / f,1,2 / g,1,3", "name,n,time_s / f,1,4 / h,1,5"


def stored(cli):
    symbols = {row["symbol"] for row in json.loads(cli("display", "--list", "--format", "json").stdout)}
    return {symbol: perfmodels.load(symbol).series[0].times.tolist() for symbol in symbols}


def test_a_symbol_that_the_file_no_longer_has_goes(cli):
    imported("name,n,time_s / other,1,9", "other.csv")
    imported(BEFORE)
    imported(AFTER, replace=True)
    assert stored(cli) == {"f": [4], "h": [5], "other": [9]}


def test_what_a_reused_path_gave_under_another_name_stays(cli):
    imported("n,time_s / 1,2", symbol="first")
    imported("n,time_s / 1,3", symbol="second", replace=True)
    assert stored(cli) == {"first": [2], "second": [3]}


def test_a_name_alone_deletes_nothing(store):
    imported("n,time_s / 1,2")
    (path,) = store.glob("*/*/*.json")
    run = json.loads(path.read_text())
    del run["extra"]["folder"]  # as version 0.1 stored it
    path.write_text(json.dumps(run))
    Path("b").mkdir()
    imported("n,time_s / 2,4", "b/k.csv", replace=True)
    assert perfmodels.load("k").series[0].sizes.tolist() == [1, 2]


DIES = """
import os, sys, perfmodels
steps = int(sys.argv[1])
def die(event, _arguments):
    global steps
    steps -= event in ("os.rename", "os.remove")
    if steps < 0:
        os._exit(9)
sys.addaudithook(die)
perfmodels.import_files("k.csv", replace=True)
"""


@pytest.mark.parametrize("steps", range(0, 14, 2))
def test_a_kill_leaves_the_old_timings_or_the_new(cli, steps):
    imported(BEFORE)
    Path("k.csv").write_text(AFTER.replace(" / ", "\n"))
    subprocess.run([sys.executable, "-B", "-c", DIES, str(steps)], check=False)
    is_committed = steps > 6  # each of the three files that are staged is renamed and then tidied
    assert stored(cli) == ({"f": [4], "h": [5]} if is_committed else {"f": [2], "g": [3]})
