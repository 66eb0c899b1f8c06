"""The predictor's accuracy on outside curves (where PERFMODELS_CORPUS names them), and its speed."""

import functools
import importlib.util
import os
import sys
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import perfmodels
from perfmodels.calibration import calibrate, kernel, kernels
from report import Report, interleaved

TARGETS = {"between": 5.5, "sparse": 11, "beyond": 17}


def constant_band_score(score: Any, curves: Any, side: bool, task: str) -> float:
    """The interval score of the same predictions with one width for all, the best width chosen in hindsight."""
    widths = np.linspace(0.01, 1.5, 150)[:, None]
    by_source: dict[str, list[Any]] = {}
    for (source, _), (sizes, times) in curves.items():
        shown, axis = dict(score.tasks(sizes)).get(task), np.sqrt(sizes) if side else sizes
        if shown is not None:
            misses = abs(np.log(perfmodels.fit(axis[shown], times[shown]).predict(axis[~shown]) / times[~shown]))
            by_source.setdefault(source, []).append((2 * widths + 20 * np.maximum(misses - widths, 0)).mean(axis=1))
    return 100 * float(np.mean([np.mean(scores, axis=0) for scores in by_source.values()], axis=0).min())


def load_scoring(folder: Path, name: str = "score") -> Any:
    """The script that comes with the outside curves."""
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location(name, folder / f"{name}.py")
    score = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(score)
    warnings.simplefilter("ignore")
    return score


def accuracy(report: Report, folder: Path) -> None:
    score = load_scoring(folder)
    curves = score.load(folder / "curves.csv")
    for side in (False, True):
        tag = ", --side" if side else ""
        best, formula = (score.score(score.fitter(name), curves, side) for name in ("best", "offset_power"))
        report.figure(f"failures{tag}", best["failures"], most=0)
        for task, most in TARGETS.items():
            report.figure(f"{task}{tag}: error", best[f"{task}_error"], "%", most=most)
            report.figure(f"{task}{tag}: covered by the 90% interval", best[f"{task}_covered"], "%", least=85, most=95)
            constant = constant_band_score(score, curves, side, task)
            report.figure(
                f"{task}{tag}: interval score, against a constant band's", best[f"{task}_interval"], most=constant
            )
        for task, most in (("between", 12.5), ("sparse", 16)):
            report.figure(f"{task}{tag}: error of offset_power", formula[f"{task}_error"], "%", most=most)
        timers = [
            lambda name=name, side=side: score.score(score.fitter(name), curves, side)["fit_ms"]
            for name in ("best", "curve_fit")
        ]
        ours, theirs = interleaved(timers, 3)
        report.figure(f"a fit and its first prediction / curve_fit{tag}", ours / theirs, "×", most=0.6)


def ratio(ours: Callable[[], object], theirs: Callable[[], object], calls: int) -> float:
    one, other = interleaved([functools.partial(timeit.timeit, f, number=calls) for f in (ours, theirs)], 9)
    return one / other


def speed(report: Report) -> None:
    random = np.random.default_rng(0)
    sizes = 2.0 ** np.arange(4, 24)
    times = (1e-9 * sizes + 1e-6) * random.lognormal(0, 0.1, len(sizes))
    model, x, y = perfmodels.fit(sizes, times), np.log(sizes), np.log(times)
    one = ratio(lambda: model.predict(3000.0), lambda: np.interp(3000.0, sizes, times), 20_000)
    report.figure("predicting one size / numpy.interp", one, "×", most=1)
    scattered = np.exp(random.uniform(x[0], x[-1] + 2, 10**6))
    for name, many in (("random", scattered), ("ascending", np.sort(scattered))):
        cost = ratio(lambda many=many: model.predict(many), lambda many=many: np.exp(np.interp(np.log(many), x, y)), 1)
        report.figure(f"predicting a million {name} sizes / log-log numpy.interp", cost, "×", most=3)
    sizes = scattered[:100_000]
    times = (1e-9 * sizes + 1e-6) * random.lognormal(0, 0.1, len(sizes))
    seconds = timeit.timeit(lambda: perfmodels.fit(sizes, times).interval(1e9), number=1)
    report.figure("fitting 100,000 sizes", seconds, " s", most=1)


def rectangular_gemm(report: Report) -> None:
    """Fit on the default grid, and predict shapes off it that were measured in the same shuffled rounds."""
    grid = [(m, n, k) for m in (16, 64, 256, 1024) for n in (16, 64, 256, 1024) for k in (16, 64, 256, 1024)]
    unseen = np.exp(np.random.default_rng(0).uniform(np.log(16), np.log(1024), (40, 3))).astype(int).tolist()
    shapes, (gemm,) = np.array([*grid, *unseen]), kernels.named("gemm_mnk")
    numbered = kernel(gemm.function, setup=lambda i: gemm.setup(*shapes[i - 1].tolist(), np, np.float64), mutates=False)
    times = calibrate(numbered, range(1, len(shapes) + 1), arch="cpu", budget=15, save=False)["cpu"].times
    seen, flops = np.arange(len(shapes)) < len(grid), 2 * shapes.prod(axis=1)
    terms = perfmodels.fit_terms(dict(zip("mnk", shapes[seen].T, strict=True)), times[seen])
    predictions = (
        terms.predict(dict(zip("mnk", shapes[~seen].T, strict=True))),
        perfmodels.fit(flops[seen], times[seen]).predict(flops[~seen]),
    )
    several, single = (100 * np.expm1(abs(np.log(predicted / times[~seen])).mean()) for predicted in predictions)
    report.figure("gemm at 40 unseen shapes: error of the terms, against that on flops", several, "%", most=single)


def main() -> None:
    report = Report()
    if corpus := os.environ.get("PERFMODELS_CORPUS"):
        accuracy(report, Path(corpus, "accuracy"))
    else:
        print("PERFMODELS_CORPUS is not set, so the accuracy on outside curves is not measured.")
    speed(report)
    rectangular_gemm(report)
    report.finish()


if __name__ == "__main__":
    main()
