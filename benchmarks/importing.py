"""Importing one large table against pandas, others against the release, and many small files in a row."""

import contextlib
import sys
import time
from pathlib import Path

import limits
import numpy as np
import pandas as pd

import perfmodels
import release
from report import Report, command, compile_sources, scratch, usage

SIZE = 260e6  # bytes
ROUNDS = 3
PANDAS = "import pandas, sys; pandas.read_csv(sys.argv[1]).groupby(['kernel', 'n']).time_s.agg(['median', 'std'])"


def write_table(path: Path, further_columns: bool) -> None:
    """Ten kernels at twenty sizes, in random order."""
    noise, rows = np.random.default_rng(0), 500_000
    with path.open("w") as file:
        while file.tell() < SIZE:
            sizes = 2 ** noise.integers(4, 24, rows)
            times = 1e-9 * sizes * noise.lognormal(0, 0.1, rows)
            columns = {"kernel": np.char.add("kernel", noise.integers(0, 10, rows).astype(str)), "n": sizes}
            if further_columns:
                columns |= {"run": file.tell() + np.arange(rows), "gflops": 1e-9 * sizes / times}
            table = pd.DataFrame({**columns, "time_s": times})
            table.to_csv(file, header=not file.tell(), index=False, float_format="%.9g")


def large_table(report: Report, folder: Path, further_columns: bool) -> None:
    path = folder / "large.csv"
    write_table(path, further_columns)
    pairs = [
        (
            usage(command("import", path, "--store", folder / f"{further_columns}{turn}")),
            usage([sys.executable, "-c", PANDAS, path]),
        )
        for turn in range(ROUNDS)
    ]
    (seconds, megabytes), (their_seconds, _) = np.median(pairs, axis=0)
    what = f"260 MB in {5 if further_columns else 3} columns"
    report.figure(f"{what}: time / pandas.read_csv and a group-by", seconds / their_seconds, "×", most=3)
    report.figure(f"{what}: peak memory / the file's size", 1e6 * megabytes / path.stat().st_size, "×", most=4)


def against_the_release(report: Report, folder: Path) -> None:
    variables = [f"{name}={value}" for name, value in release.install(folder).items()]
    inputs = {"a log of 260 MB": limits.log(folder, 260)[0], "a million sizes": limits.entries(folder, 10**6)[0]}
    for what, arguments in inputs.items():
        pairs = [
            [
                usage([*start, *arguments, "--store", folder / f"{what}{turn}{bool(start)}"])
                for start in ([], ["env", *variables])
            ]
            for turn in range(ROUNDS)
        ]
        (seconds, megabytes), (then_seconds, then_megabytes) = np.median(pairs, axis=0)
        report.figure(f"{what}: {seconds:.1f} s / the release's", seconds / then_seconds, "×", most=1 / 3)
        report.figure(f"{what}: {megabytes:,.0f} MB / the release's", megabytes / then_megabytes, "×", most=0.5)


def in_a_row(folder: Path, count: int) -> float:
    """The seconds for importing so many files of one symbol, each by a call of its own."""
    folder.mkdir()
    noise, files = np.random.default_rng(count), [folder / f"{number}.csv" for number in range(count)]
    for file in files:
        rows = [f"solve,{size},{size * noise.lognormal(0, 0.05):.6f}" for size in (100, 200, 400, 800)]
        file.write_text("\n".join(["kernel,n,time_us", *rows]))
    start = time.perf_counter()
    for file in files:
        perfmodels.import_files(file, store=folder / "store")
    return time.perf_counter() - start


def main() -> None:
    report = Report()
    compile_sources()
    with scratch() as folder, contextlib.chdir(folder):  # in the checkout, the release would not be found
        in_a_row(folder / "warm-up", 5)
        ratios = [in_a_row(folder / f"a{turn}", 500) / in_a_row(folder / f"b{turn}", 50) for turn in range(ROUNDS)]
        report.figure("500 imports in a row / 50", float(np.median(ratios)), "×", most=12)
        large_table(report, folder, further_columns=False)
        large_table(report, folder, further_columns=True)
        against_the_release(report, folder)
    report.finish()


if __name__ == "__main__":
    main()
