import pytest

from perfmodels.errors import DataError
from perfmodels.measurements.metrics import METRICS, metric_named


@pytest.mark.parametrize(
    ("name", "amount", "shown", "typed"),
    [("time", 1.5e-3, "1.50 ms", "1.5ms"), ("energy", 2.5e-3, "2.50 mJ", "2.5mJ"), ("memory", 2**20, "1 MiB", "1MiB")],
)
def test_a_metric_writes_and_reads_its_own_unit(name, amount, shown, typed):
    metric = metric_named(name)
    assert metric.format(amount) == shown
    assert metric.parse(typed) == pytest.approx(amount)


@pytest.mark.parametrize(("name", "typed"), [("time", "3J"), ("energy", "3ms"), ("memory", "3ms")])
def test_another_metrics_unit_is_refused(name, typed):
    with pytest.raises(DataError, match=typed):
        METRICS[name].parse(typed)


def test_a_metric_of_a_later_version_is_shown_without_a_unit():
    assert metric_named("cache-misses").format(1.5e-3) == "0.00150"
