"""What pandas parses in pieces gives the same as what is read line by line."""

import random
from pathlib import Path

import pytest

import perfmodels
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints
from perfmodels.importing.tables import bulk, reader, split

ODD_ROWS = [
    "",
    "# paused at 12",
    "kernel,run,n,date,time_ms,exit_code",
    "a,1,64,2026-01-01,timeout,0",
    "a,1,64,2026-01-01,-1,0",
    "a,1,64,2026-01-01,inf,0",
    "a,1,64,2026-01-01,5us,0",
    "a,1,64,2026-01-01,0.001,137",
    '"two\nlines",1,64,2026-01-01,2.5,0',
]


def table(seed, odd_rows=ODD_ROWS):
    noise, rows = random.Random(seed), []
    for run in range(6000):
        size = noise.choice([64, 128, 4096])
        rows.append(f"{noise.choice('abc')},{run},{size},2026-01-{run % 28 + 1:02},{size * noise.random():.5f},0")
    for row in odd_rows:
        rows.insert(noise.randrange(1500, len(rows)), row)
    return "\n".join(["kernel,run,n,date,time_ms,exit_code", *rows, ""])


def read(text):
    reports = reader.read(Document.of_text("k.csv", text), Hints())
    timings = [timing for report in reports for timing in report.timings]
    values = [value for timing in timings for value in timing.raw or [timing.mean]]
    return [(one.name, one.size, one.calls) for one in timings], [report.skipped for report in reports], values


@pytest.fixture
def in_pieces(monkeypatch):
    """Gives the outcome of reading a text as a large table, and how many pieces pandas took."""

    def outcome(text):
        taken, parse = [], bulk.BulkParser.parse
        with monkeypatch.context() as patch:
            for name in ("LARGE_TABLE", "_FIRST_PIECE"):
                patch.setattr(split, name, 30_000)
            patch.setattr(split, "_PIECE", 3000)
            patch.setattr(bulk, "_MANY_VALUES", 50)
            patch.setattr(bulk.BulkParser, "parse", lambda *args: taken.append(parse(*args)) or taken[-1])
            return read(text), sum(map(bool, taken))

    return outcome


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace('"two\nlines"', "a").replace(",", "  "),
    ],
)
def test_pieces_give_the_same_timings_and_lines(seed, saved, in_pieces):
    text = saved(table(seed))
    (*facts, values), taken = in_pieces(text)
    *expected_facts, expected_values = read(text)
    assert taken > 30
    assert facts == expected_facts
    assert values == pytest.approx(expected_values, rel=1e-12)


@pytest.mark.parametrize("row", ["a,1,64,2026-01-01,1.2.3,0", "a,1,64,2026-01-01,1,5,0", 'a,1,64,"x,2,0'])
def test_a_damaged_row_is_named_by_its_line(row, in_pieces):
    text = table(0, [row])
    with pytest.raises(DataError, match=f"^line {text.splitlines().index(row) + 1}: "):
        in_pieces(text)


def test_many_sizes_are_stored_as_few_are(monkeypatch):
    rows = [f"{name},{n},{p},{n * p / 7:.2g}" for name in "ab" for p in (2, 1) for n in (9, 3, 700, 40)]
    Path("k.csv").write_text("\n".join(["name,n,threads,time_ms", *rows]))
    by_points = perfmodels.import_files("k.csv", dry_run=True).histories
    monkeypatch.setattr("perfmodels.importing.tables.rows._MANY_SIZES", 2)
    monkeypatch.setattr("perfmodels.importing.runs._of_points", None)
    for one, other in zip(by_points, perfmodels.import_files("k.csv").histories, strict=True):
        assert [(s.entries, s.warnings) for s in one.series] == [(s.entries, s.warnings) for s in other.series]


@pytest.mark.parametrize("times", [[5], [5, 50, 500]])
def test_a_long_log_gives_every_report_with_its_lines(times):
    noise = "".join(f"step {step} of the solver is done\n" for step in range(160_000))
    Path("k.log").write_text(
        "".join(f"{noise}BenchmarkA 1 {time} ns/op\n--- FAIL: B\nPASS\n" for time in times) + noise
    )
    result = perfmodels.import_files("k.log")
    assert [round(series.times[0] * 1e9) for series in result.histories[0].series] == times
    assert "line 160002" in result.skipped[0].name
