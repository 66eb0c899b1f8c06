"""The predictor in several parameters, on timings that others published.

PERFMODELS_CORPUS=FOLDER python benchmarks/surfaces.py
"""

import os
import sys
from pathlib import Path

from fitting import load_scoring
from report import Report

ERROR_TARGETS = {"half": 8.5, "sparse": 13, "beyond": 30, "scaling": 48}


def main() -> None:
    if not os.environ.get("PERFMODELS_CORPUS"):
        sys.exit("Set PERFMODELS_CORPUS to the folder of outside data.")
    folder = Path(os.environ["PERFMODELS_CORPUS"], "accuracy")
    scoring = load_scoring(folder, "surfaces")
    surfaces = scoring.load(folder / "surfaces.csv")
    ours, peer = (scoring.score(fitter, surfaces) for fitter in (scoring.best, scoring.rbf))
    report = Report()
    report.figure("failures", ours["failures"], most=0)
    for task, target in ERROR_TARGETS.items():
        report.figure(f"{task}: error", ours[f"{task}_error"], "%", most=target)
        report.figure("    that of a cubic interpolator on logarithms", peer[f"{task}_error"], "%")
        report.figure("    covered by the 90% interval", ours[f"{task}_covered"], "%", least=85, most=95)
    report.figure("the slowest fit", ours["slowest_s"], " s")
    report.finish()


if __name__ == "__main__":
    main()
