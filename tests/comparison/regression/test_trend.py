"""Since when it has been slower."""

import json
from pathlib import Path

import numpy as np
import pytest

from perfmodels.comparison.regression.change_points import change_points


def history(seed):
    """With a heavy tail: one run in twenty meets a busy machine."""
    random = np.random.default_rng(seed)
    return random.normal(0, 0.03, 100) + 0.4 * (random.random(100) < 0.05)


def test_in_independent_noise_steps_are_placed_and_flat_histories_have_none():
    assert sum(bool(change_points(history(seed))) for seed in range(100)) <= 3
    found = [change_points(history(seed) + 0.18 * (np.arange(100) >= 40)) for seed in range(100)]
    assert sum(len(starts) == 1 and abs(starts[0] - 40) <= 1 for starts in found) >= 90


def test_an_imported_history(cli):
    for number, factor in enumerate([1, 1.01, 0.99, 1, 1.3, 1.31, 1.3, 1.3, 1.29, 1, 1, 1.01]):
        Path(f"{number}.csv").write_text(
            "n,ms\n" + "".join(f"{n},{n * factor + number * 1e-9}\n" for n in (1, 2, 4, 8))
        )
        cli("import", f"{number}.csv", "--as", "k", "--label", f"v{number}")
    (trend,) = json.loads(cli("trend", "k", "--format", "json").stdout)
    assert trend["points"][4]["ratio"] == pytest.approx(1.3)
    assert [(one["label"], round(one["change"], 2)) for one in trend["changes"]] == [("v4", 0.3), ("v9", -0.23)]
    assert "30% slower since v4" in cli("trend").stdout
    assert "+30%" in cli("runs", "k").stdout
    assert "--revision" in cli("display", "k", "--revision", "v1", "--revision", "v2", code=2).stderr


def in_spells(seed, memory):
    """A noise of 7% as on a shared machine, where each run keeps the share `memory` of the last one's luck."""
    random = np.random.default_rng(seed)
    values = [random.normal(0, 0.07)]
    for fresh in random.normal(0, 0.07 * np.sqrt(1 - memory**2), 99):
        values.append(memory * values[-1] + fresh)
    return np.array(values)


@pytest.mark.parametrize(("memory", "most"), [(0.7, 5), (0.8, 15), (0.9, 50)])
def test_false_changes_in_100_flat_histories_grow_with_the_length_of_slow_spells(memory, most):
    """Spells that last for dozens of revisions look like steps, which is why so small a step is never confirmed."""
    assert sum(bool(change_points(in_spells(seed, memory))) for seed in range(100)) <= most
