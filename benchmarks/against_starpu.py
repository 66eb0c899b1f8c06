"""Displaying and plotting a large StarPU model, in units of the time that starpu_perfmodel_display takes for it."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from report import Report, command, compile_sources, interleaved, scratch, wall


def write_model(path: Path, count: int) -> None:
    random = np.random.default_rng(0)
    sizes = 8 * random.permutation(np.arange(1, count + 1))
    means = (2 + 1e-3 * sizes) * random.lognormal(0, 0.05, count)
    with path.open("w") as file:
        file.write(f"45\n1\n1\n0\n0\n1\n1\n{count}\n0 0 0 0 nan nan 0 0 0\nnan nan nan\n0\n")
        for index, (size, mean) in enumerate(zip(sizes.tolist(), means.tolist(), strict=True)):
            reals = "\t".join(f"{value:<15e}" for value in (2.0 * size, mean, mean / 20, 12 * mean, 12.03 * mean**2))
            file.write(f"{index * 2654435761 % 2**32:08x}\t{size:<15}\t{reals}\t12\n")


def peak_memory(arguments: list[str]) -> int:
    return os.wait4(subprocess.Popen(arguments, stdout=subprocess.DEVNULL).pid, 0)[2].ru_maxrss


def main() -> None:
    if not shutil.which("starpu_perfmodel_display"):
        sys.exit("This benchmark needs StarPU's tools, from Debian's starpu-tools.")
    report = Report()
    compile_sources()
    with scratch() as folder:
        models = folder / "codelets" / "45"
        models.mkdir(parents=True)
        os.environ.update(STARPU_PERF_MODEL_DIR=str(folder), STARPU_HOSTNAME="here")
        for name, count in (("large", 10**5), ("larger", 10**6)):
            write_model(models / f"{name}.here", count)
        display, larger = command("display", "-s", "large"), command("display", "-s", "larger")
        candidates = {
            "display": (display, 2),
            "display --format starpu": ([*display, "--format", "starpu"], 2),
            "plot": (command("plot", "-s", "large", "-o", folder / "large.png"), 10),
        }
        commands = [["starpu_perfmodel_display", "-s", "large"], *(arguments for arguments, _ in candidates.values())]
        theirs, *ours = interleaved([functools.partial(wall, arguments) for arguments in commands], 7)
        for (name, (_, most)), seconds in zip(candidates.items(), ours, strict=True):
            report.figure(f"100,000 entries: {name} / StarPU's display", seconds / theirs, "×", most=most)
        report.figure("ten times the entries: time of display", wall(larger) / wall(display), "×", most=10)
        report.figure(
            "ten times the entries: memory of display", peak_memory(larger) / peak_memory(display), "×", most=10
        )
    report.finish()


if __name__ == "__main__":
    main()
