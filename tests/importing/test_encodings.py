"""A table reads the same in whatever encoding it was saved."""

from pathlib import Path

import pytest

import perfmodels


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "сортировка"),
        ("shift_jis", "行列の積"),
        ("cp1252", "größe_prüfen"),
        ("utf-8", "日本語_größe"),
        ("utf-8-sig", "сортировка"),
        ("utf-16", "行列の積"),
    ],
)
def test_a_kernels_name_survives(encoding, name):
    Path("t.csv").write_bytes(f"kernel,n,time (ms)\r\n{name},100,1.5\r\n{name},200,3\r\n".encode(encoding))
    (history,) = perfmodels.import_files("t.csv", arch="cpu").histories
    assert (history.symbol, history["cpu"].times.tolist()) == (name, [1.5e-3, 3e-3])
