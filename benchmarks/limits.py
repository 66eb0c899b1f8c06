"""Whether time and memory grow linearly: each command at a large size, against a tenth of it."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

import stores
from report import Report, command, compile_sources, interleaved, scratch, usage, wall

LINEAR = 12  # for ten times the input; sorting and caches take a little more than ten
ROUNDS = 3  # in turns, so that a slow spell of the machine does not look like growth
NOISE = np.random.default_rng(0)
Commands = Callable[[Path, int], list[list[str]]]


def used(make: Commands, count: int) -> list[tuple[float, float]]:
    with scratch() as folder:  # a new store each time, since an import of the same file again stores nothing
        return [usage(one) for one in make(folder, count)]


def compare(report: Report, what: str, make: Commands, names: list[str], large: int) -> None:
    small, big = np.median([[used(make, count) for count in (large // 10, large)] for _ in range(ROUNDS)], axis=0)
    for name, (short, little), (long, much) in zip(names, small, big, strict=True):
        report.figure(f"{name}, {large:,} {what} / a tenth: time ({long:.1f} s)", long / short, "×", most=LINEAR)
        report.figure(f"  memory ({much:,.0f} MB)", much / little, "×", most=LINEAR)


def entries(folder: Path, count: int) -> list[list[str]]:
    sizes, store = np.arange(1, count + 1), folder / f"entries-{count}"
    times = (1 + sizes / 1000) * NOISE.lognormal(0, 0.02, count)
    np.savetxt(folder / "k.csv", np.transpose([sizes, times]), ["%d", "%.5f"], ",", header="n,time_ms", comments="")
    tasks = [("import", folder / "k.csv"), ("display", "k"), ("predict", "k", 5), ("export", "k", "--to", "csv")]
    return [command(*task, "--store", store) for task in tasks]


def runs(folder: Path, count: int) -> list[list[str]]:
    store, one = folder / f"runs-{count}", stores.series("cpu", 1, NOISE)
    for sequence in range(1, count + 1):
        stores.save(store, "revised", "node", sequence, one)
        stores.save(store, "pooled", "node", 1, one, revision="same")
    return [command("runs", "revised", "--store", store), command("display", "pooled", "--store", store)]


def symbols(folder: Path, count: int) -> list[list[str]]:
    store, one = folder / f"symbols-{count}", stores.series("cpu", 1, NOISE)
    for number in range(count):
        stores.save(store, f"kernel_{number}", "node", 1, one)
    return [command(*task, "--store", store) for task in (("display", "--list"), ("export", "--to", "csv"))]


def log(folder: Path, megabytes: int) -> list[list[str]]:
    line = "step 12345 of the solver: the residual is 0.000123 after 17 iterations\n"
    table = "Kernels:\n- relax\n (ParFor) 0.040000 10 0.004000 100.000000 50.000000\n"
    (folder / f"log-{megabytes}").write_text(line * (megabytes * 10**6 // len(line)) + table)
    return [command("import", folder / f"log-{megabytes}", "--dry-run")]


def samples(folder: Path, megabytes: int) -> list[list[str]]:
    """Rows of about 37 bytes: repetitions of ten kernels at a hundred sizes."""
    path = folder / f"samples-{megabytes}.csv"
    with path.open("w") as file:
        file.write("kernel,n,time_ms\n")
        for row, luck in enumerate(NOISE.lognormal(0, 0.02, megabytes * 10**6 // 37).tolist()):
            size = 1000 + 64 * (row % 100)
            file.write(f"solver_step_{row // 100 % 10},{size},{size * luck / 1000:.15f}\n")
    return [command("import", path, "--store", folder / f"samples-{megabytes}")]


def main() -> None:
    report = Report()
    compile_sources()
    compare(report, "entries", entries, ["import", "display", "predict", "export"], 10**6)
    compare(report, "MB of log", log, ["import"], 260)
    compare(report, "MB of samples", samples, ["import"], 260)
    compare(report, "runs", runs, ["runs", "display of their pool"], 5000)
    compare(report, "symbols", symbols, ["--list", "export"], 10_000)
    with scratch() as folder:
        runs(folder, 1)
        runs(folder, 5000)
        both = [command("display", "revised", "--store", folder / f"runs-{count}") for count in (1, 5000)]
        one, many = interleaved([functools.partial(wall, line) for line in both], 11)
        report.figure("display with 5,000 revisions / with one", many / one, "×", most=1.5)
    report.finish()


if __name__ == "__main__":
    main()
