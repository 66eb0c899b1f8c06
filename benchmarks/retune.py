"""Tune the fitter's constants again, and judge the result on sources that had no say in it.

    PERFMODELS_CORPUS=FOLDER python benchmarks/retune.py [STEP...]

A STEP is a class of `perfmodels/fitting/tuning.py`, such as Beyond. By default all are tried, which takes an hour.

Each constant is tried a little lower and a little higher. Then each source is left out in turn: the changes that help
the other sources are made together, and the fitter is scored on the one that was left out. The changes that help all
sources are printed last. They are worth copying into tuning.py only if the scores on left-out sources improved.
"""

import argparse
import contextlib
import inspect
import os
import statistics
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from fitting import load_scoring
from perfmodels import fit
from perfmodels.fitting import tuning

TASKS = ("between", "sparse", "beyond")
FIGURES = [f"{task}_{what}" for what in ("error", "interval") for task in TASKS]
STEP_FACTOR = 1.4  # between a constant and the values that are tried
LEAST_GAIN = 0.002  # of the mean figure; a smaller one is not worth another constant's digits

Scores = dict[str, dict[str, float]]
"""Each source's figures. Lower is better."""


class Change(NamedTuple):
    step: type
    name: str
    value: float

    def __str__(self) -> str:
        return f"{self.step.__name__}.{self.name}: {getattr(self.step, self.name):.4g} -> {self.value:.4g}"


class Scorer:
    def __init__(self, folder: Path) -> None:
        self._scoring = load_scoring(folder)
        self.curves: dict[str, dict[Any, Any]] = {}
        for (source, name), curve in self._scoring.load(folder / "curves.csv").items():
            self.curves.setdefault(source, {})[source, name] = curve

    def scores(self, changes: Iterable[Change], sources: Iterable[str]) -> Scores:
        """Sizes are shown both as they are and as their square roots, so that no exponent is favoured."""
        scores = {}
        with contextlib.ExitStack() as stack:
            for change in changes:
                stack.enter_context(mock.patch.object(change.step, change.name, change.value))
            for source in sources:
                both = [self._scoring.score(fit, self.curves[source], side) for side in (False, True)]
                scores[source] = {
                    name: statistics.mean(one[name] for one in both) for name in FIGURES if name in both[0]
                }
        return scores


def candidates(steps: Sequence[type]) -> Iterator[Change]:
    """Two for each constant that is a single number. Grids and ranges are left alone."""
    for step in steps:
        for name, value in vars(step).items():
            if name.isupper() and isinstance(value, int):
                yield from (Change(step, name, other) for other in (value - 1, value + 1) if other > 0)
            elif name.isupper() and isinstance(value, float):
                yield from (Change(step, name, other) for other in (value / STEP_FACTOR, value * STEP_FACTOR))


def gain(now: Scores, then: Scores, source: str) -> float:
    """The mean share by which a source's figures have fallen."""
    return statistics.mean(1 - now[source][name] / figure for name, figure in then[source].items())


def helpful(trials: Mapping[Change, Scores], current: Scores, sources: Sequence[str]) -> list[Change]:
    """For each constant, the value that helps these sources most, if it helps most of them."""
    best: dict[tuple[type, str], tuple[float, Change]] = {}
    for change, scores in trials.items():
        gains = [gain(scores, current, source) for source in sources]
        mean = statistics.mean(gains)
        best_so_far, _ = best.get((change.step, change.name), (LEAST_GAIN, None))
        if mean > best_so_far and statistics.median(gains) > 0:
            best[change.step, change.name] = mean, change
    return [change for _, change in best.values()]


def print_figures(title: str, scores: Scores) -> None:
    means = [statistics.mean(own[name] for own in scores.values() if name in own) for name in FIGURES]
    print(f"{title:<24}", *(f"{mean:>16.2f}" for mean in means))


def main() -> None:
    steps = dict(inspect.getmembers(tuning, inspect.isclass))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("steps", nargs="*", metavar="STEP")
    names = parser.parse_args().steps or list(steps)
    if unknown := set(names) - set(steps):
        parser.error(f"{min(unknown)} is no step. Choose among: {', '.join(steps)}.")
    if not os.environ.get("PERFMODELS_CORPUS"):
        sys.exit("Set PERFMODELS_CORPUS to the folder that holds accuracy/curves.csv and its scoring script.")

    scorer = Scorer(Path(os.environ["PERFMODELS_CORPUS"], "accuracy"))
    sources = list(scorer.curves)
    current = scorer.scores([], sources)
    trials = {change: scorer.scores([change], sources) for change in candidates([steps[name] for name in names])}
    left_out: Scores = {}
    for source in sources:
        others = [other for other in sources if other != source]
        left_out |= scorer.scores(helpful(trials, current, others), [source])

    constants = {(change.step, change.name) for change in trials}
    effective = {(change.step, change.name) for change, scores in trials.items() if scores != current}
    print(f"Of {len(constants)} constants, {len(effective)} have an effect on the curves of {len(sources)} sources.\n")
    print(f"{'':<24}", *(f"{name:>16}" for name in FIGURES))
    print_figures("as they are", current)
    print_figures("retuned, on left-out", left_out)
    print("\nThe changes that help on all sources:")
    for change in helpful(trials, current, sources):
        print(f"  {change}")


if __name__ == "__main__":
    main()
