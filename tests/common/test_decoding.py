"""Bytes to text, on tables as small as the ones that people import."""

import subprocess
import sys

import pytest

from perfmodels.common.decoding import decode


def table(names, unit, rows=3):
    lines = [f"{name},{100 * row},{1.3 * row:.3f}" for name in names for row in range(1, rows + 1)]
    return "\r\n".join([f"name,n,time ({unit})", *lines, ""])


@pytest.mark.parametrize("rows", [1, 3, 300])
@pytest.mark.parametrize(
    ("encoding", "names", "unit"),
    [
        ("cp1252", ["gemm"], "µs"),
        ("cp1252", ["résolution"], "ms"),
        ("cp1252", ["Größe", "Lösung"], "µs"),
        ("cp1251", ["умножение"], "ms"),
        ("cp1251", ["сортировка", "поиск"], "мс"),
        ("shift_jis", ["ソート", "検索"], "ms"),
    ],
)
def test_names_survive_a_code_page(encoding, names, unit, rows):
    text = table(names, unit, rows)
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["gemm", "é", "умножение", "行列積", "█▏→😀", "encoding=cp1251"])
@pytest.mark.parametrize("rows", [1, 300])
def test_names_survive_unicode(encoding, name, rows):
    text = table([name], "µs", rows)
    assert decode(text.encode(encoding)) == text


def test_a_lone_micro_sign_far_into_a_file_survives():
    text = table(["gemm"], "ms", 5000) + "gemv,1,2 µs\r\n"
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "café"), ("shift_jis", "行列積"), ("cp1250", "řazení")])
def test_a_named_encoding_settles_what_one_short_word_leaves_open(encoding, name):
    text = table([name], "ms", 300)
    assert decode(text.encode(encoding), encoding) == text


def test_the_library_loads_only_when_something_is_decoded():
    program = "import sys, perfmodels.common.decoding; sys.exit('chardet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_other_letter_is_in_the_last_line_of_a_large_file(encoding):
    content = b"gemm,1024,1.5 ms\n" * 1_100_000 + "gemm,16,1.5 µs\n".encode(encoding)
    assert decode(content)[-7:] == "1.5 µs\n"
