import pytest

from perfmodels import DataError, load
from perfmodels.prediction.predicting import predict
from support import save, series


def test_python_predicts_what_the_command_does():
    save(series(), series("cuda0", lambda n: 1e-11 * n**2 + 1e-4))
    rows = predict(load("k"), {"size": [100, 4000]}).rows
    assert [row.arch for row in rows if row.fastest and row.clear] == ["cpu", "cuda0"]
    assert [row.time for row in rows] == pytest.approx([12e-6, 100.1e-6, 16e-3, 260e-6], rel=0.005)
    assert predict(load("k"), {}, within=0.01).rows[0].largest == pytest.approx(3161, rel=0.002)


def test_a_near_tie_has_no_clear_winner():
    save(series(), series("cuda0", lambda n: 1.001 * (1e-9 * n**2 + 2e-6)))
    (winner,) = [row for row in predict(load("k"), {"size": [100]}).rows if row.fastest]
    assert (winner.arch, winner.clear) == ("cpu", False)


def test_a_series_without_a_model_is_named_in_the_result():
    save(series(), series("cuda0", sizes=[64]))
    result = predict(load("k"), {"size": [64]})
    assert [row.arch for row in result.rows] == ["cpu"]
    assert [(note.kind, note.figures) for note in result.warnings] == [("no-model", {"series": "cuda0"})]


def test_sizes_in_different_units_are_not_set_side_by_side():
    save(series(), series("cuda0", size_unit="bytes"))
    with pytest.raises(DataError, match="different units"):
        predict(load("k"), {"size": [64]})
