"""`perfmodel-calibrate rma` beside the same transfers in C, on two ranks, over interleaved launches."""

import json
import subprocess
from pathlib import Path

import numpy as np

from report import Report, command, scratch

LAUNCHES = 9
MPIRUN = ["mpirun", "--allow-run-as-root", "-n", "2"]


def output(*arguments: object) -> str:
    return subprocess.run([*MPIRUN, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def main() -> None:
    report, ours, theirs = Report(), [], []
    with scratch() as folder:
        subprocess.run(["mpicc", "-O2", Path(__file__).with_name("rma.c"), "-o", folder / "rma"], check=True)
        for _ in range(LAUNCHES):
            table = np.loadtxt(output(folder / "rma").splitlines())
            theirs.append(table[:, 1:].T)
            documents = json.loads(output(*command("calibrate", "rma", "-q", "--format", "json")))
            ours.append([[1e6 * entry["time"] for entry in d["architectures"][0]["entries"]] for d in documents])
    python, c = np.median(ours, axis=0), np.median(theirs, axis=0)
    for name, own, reference in zip(("get", "put", "accumulate"), python, c, strict=True):
        used = np.abs(own - reference) / (0.15 * reference + 2)
        worst = int(used.argmax())
        where = f"{table[worst, 0]:.0f} B: {own[worst]:.2f} and {reference[worst]:.2f} µs"
        report.figure(f"{name}: |ours − C| / (15% + 2 µs), at worst ({where})", used[worst], "×", most=1)
        report.figure(f"  at 8 B, ours − C (C takes {reference[0]:.2f} µs)", own[0] - reference[0], " µs")
    report.finish()


if __name__ == "__main__":
    main()
