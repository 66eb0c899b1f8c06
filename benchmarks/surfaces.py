"""The predictor in several parameters, on timings that others published.

PERFMODELS_CORPUS=FOLDER python benchmarks/surfaces.py [--left-out]

With --left-out it also scores each source with the constants that suit the other sources best, which takes minutes.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import release
from fitting import load_scoring
from perfmodels.fitting import tuning
from report import Report, scratch

ERROR_TARGETS = {"half": 8.5, "sparse": 13, "beyond": 30, "scaling": 48}
# The values among which the constants were chosen.
OF_SURFACES = {"LAW_SHARE": (0.35, 0.5, 0.65), "STRETCH_PENALTY": (3.0, 7.0), "ALONE_SHARE": (0.0, 0.25)}
OF_SCALING = {"OVERHEAD": (0.03, 0.17, 0.7), "FALLING": (0.5, 2.0, 8.0)}


def left_out(report: Report, scoring: Any, surfaces: Any, step: type, tried: dict[str, tuple[float, ...]]) -> None:
    sources = sorted({key[0] for key in surfaces})
    trials = []
    for values in itertools.product(*tried.values()):
        with contextlib.ExitStack() as stack:
            for name, value in zip(tried, values, strict=True):
                stack.enter_context(mock.patch.object(step, name, value))
            of_each = [{key: rows for key, rows in surfaces.items() if key[0] == source} for source in sources]
            scores = [scoring.score(scoring.best, own) for own in of_each]
        trials.append([[score.get(f"{task}_error", np.nan) for task in ERROR_TARGETS] for score in scores])
    errors = np.log1p(np.array(trials) / 100)  # by trial, source and task
    chosen = [np.nansum(np.delete(errors, source, axis=1), axis=(1, 2)).argmin() for source in range(len(sources))]
    for task, found in zip(ERROR_TARGETS, errors[chosen, range(len(sources))].T, strict=True):
        if np.isfinite(found).any():
            report.figure(f"{task}: error on sources that were left out", 100 * np.expm1(np.nanmean(found)), "%")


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
    with scratch() as temporary:
        script = [sys.executable, folder / "surfaces.py", "--json", "terms"]
        released = json.loads(
            subprocess.check_output(script, env=os.environ | release.install(temporary, release.FIRST))
        )["terms"]
    report.figure("the slowest fit / the release's", ours["slowest_s"] / released["slowest_s"], "×", most=0.1)
    again = scoring.score(scoring.best, surfaces)["slowest_s"]
    report.figure("    once SciPy has been imported", again / released["slowest_s"], "×")
    if "--left-out" in sys.argv:
        curves = {key: rows for key, rows in surfaces.items() if key[2] == "scaling"}
        left_out(report, scoring, curves, tuning.Laws, OF_SCALING)
        left_out(report, scoring, {key: surfaces[key] for key in surfaces.keys() - curves}, tuning.Surface, OF_SURFACES)
    report.finish()


if __name__ == "__main__":
    main()
