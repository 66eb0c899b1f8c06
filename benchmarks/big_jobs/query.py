"""DuckDB: a window function and a group."""

import duckdb

from perfmodels.calibration import kernel

SIZE = 25_000_009


def setup(n):
    return (n,)


@kernel(setup=setup)
def job(n):
    ranked = f"select i % 1000 as k, row_number() over (order by hash(i)) as r from range({n}) t(i)"
    with duckdb.connect(config={"threads": 1}) as database:
        return database.sql(f"select k, sum(r) from ({ranked}) group by k").fetchall()
