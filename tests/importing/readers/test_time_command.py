"""What `time` prints behind a program's own output."""

from pathlib import Path

import pytest

import perfmodels
from support import imported as read

BASH = "436620 /  / real\t2m1.504s / user\t3m0.004s / sys\t0m0.100s"
GNU = "0.90user 0.01system 1:02:03elapsed 99%CPU (0avgtext+0avgdata 2000maxresident)k"
VERBOSE = "\tElapsed (wall clock) time (h:mm:ss or m:ss): 1:02.50 / \tMaximum resident set size (kbytes): 2000"


@pytest.mark.parametrize(
    ("text", "seconds"), [(BASH, 121.504), (BASH.replace(".", ","), 121.504), (GNU, 3723), (VERBOSE, 62.5)]
)
def test_only_the_elapsed_time_counts(text, seconds):
    assert read(text, "k.txt", size=100) == {("k", None): {100: seconds}}


@pytest.mark.parametrize("text", [GNU, VERBOSE])
def test_the_peak_memory_is_kept(text):
    read(text, "k.txt", size=100)
    assert perfmodels.load("k", metric="memory").series[0].times.tolist() == [2000 * 1024]


def test_a_loop_in_one_log_gives_each_run_its_size():
    log = " / ".join(f"size {n} / real\t0m{n}.000s / user\t0m0.500s / sys\t0m0.000s" for n in (1, 2, 4))
    assert read(log, "k.txt", format="time", size_from=r"size (\d+)") == {("k", None): {1: 1, 2: 2, 4: 4}}


def test_a_failed_run_is_no_timing():
    failed = f"Command terminated by signal 9 / {GNU}"
    with pytest.raises(perfmodels.DataError, match="terminated by signal 9"):
        read(failed, "k.txt")
    assert list(read(failed, "k.txt", keep_failed=True).values()) == [{None: 3723}]


def test_a_programs_own_timings_come_first():
    Path("k.txt").write_text("n=10 time=1 s\nn=20 time=2 s\n\nreal\t0m3.100s\nuser\t0m3.000s\nsys\t0m0.000s\n")
    (history,) = perfmodels.import_files("k.txt").histories
    assert [one.times.tolist() for one in history.series] == [[1, 2]]
