import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from perfmodels.measurements.entries import Entries, Entry
from support import SIZES, sampled, save, series


def shown(cli, *args):
    def refuse(constant):
        pytest.fail(f"{constant} is not JSON")

    return json.loads(cli("display", *args, "--format", "json").stdout, parse_constant=refuse)


def test_the_whole_text(cli):
    save(series(sizes=[10, 100, 1000], time=lambda n: 1e-9 * n**2), revision="abc", label="base")
    assert cli("display", "k").stdout == (
        """\
Performance model of k on host here

cpu: Test device
  Over its few sizes the time goes like n^2.0. Predictions follow n^2.

      n     time        90% interval
  -----  -------  ------------------  ------------
     10   100 ns   97.8 ns to 102 ns
    100  10.0 µs  9.78 µs to 10.2 µs
  1,000  1.00 ms   978 µs to 1.02 ms
  2,000  4.00 ms  3.76 ms to 5.42 ms  extrapolated

  VALID, from 9 samples at 3 sizes, n = 10 to 1,000. Points that the fit has not seen are missed by about 0.0%.

  Revision abc (base), 2026-01-02 03:04 UTC
  Linear: y = alpha size ^ beta   (y in µs)
    alpha = 0.001, beta = 2; typical error 0.0%, worst 0.0%
  Non-Linear: y = a size ^ b + c   (y in µs)
    a = 0.001, b = 2, c = 0; typical error 0.0%, worst 0.0%

      n     time    ±95%     mean    stddev    samples    GFLOP/s    GB/s
  -----  -------  ------  -------  --------  ---------  ---------  ------
     10   100 ns    1.2%   100 ns   1.00 ns          3       2.00    8.00
    100  10.0 µs    1.2%  10.0 µs    100 ns          3       2.00    8.00
  1,000  1.00 ms    1.2%  1.00 ms   10.0 µs          3       2.00    8.00

No CUDA samples.
"""
    )


def test_json_is_in_seconds(cli):
    save(series("cuda0", variant={"dtype": "float32"}))
    document = shown(cli, "k")
    (arch,) = document["architectures"]
    assert (document["symbol"], document["host"]) == ("k", "here")
    keys = ("name", "variant", "size_unit", "samples", "valid", "warnings")
    assert [arch[key] for key in keys] == ["cuda0", "float32", "n", 30, True, []]
    assert [arch["offset_power"][key] for key in "abc"] == pytest.approx([1e-9, 2, 2e-6], rel=1e-6)
    first = [arch["entries"][0][key] for key in ("size", "time", "mean", "stddev", "samples")]
    assert first == pytest.approx([16, 2.256e-6, 2.256e-6, 2.256e-8, 3])
    assert "No CPU samples." in cli("display", "k").stdout


def test_too_few_sizes_are_invalid_with_the_reason(cli):
    save(series(sizes=[8]), series("cuda0", sizes=[8, 16]))
    one, two = shown(cli, "k")["architectures"]
    assert (one["valid"], one["power"], one["offset_power"]) == (False, None, None)
    assert (two["valid"], two["power"] is None, two["offset_power"]) == (True, False, None)
    assert "at least 3 different sizes, and the data has 2" in two["warnings"][0]
    text = cli("display", "k").stdout
    assert "INVALID, from 3 samples at 1 size, n = 8." in text
    assert "nan" not in text


def test_zeros_are_shown_left_out_and_mentioned(cli):
    entries = [Entry(size=n, time=t, mean=t) for n, t in [(0, 5.0), (1, 0.0), (2, 2.0), (4, 4.0), (8, 8.0)]]
    save(series(entries=Entries.of(entries)))
    (arch,) = shown(cli, "k")["architectures"]
    assert (len(arch["entries"]), arch["samples"], arch["power"]["beta"]) == (5, None, pytest.approx(1))
    assert "2 entries with a zero" in arch["warnings"][0]
    assert "2 entries with a zero" in cli("display", "k").stdout


def test_a_cost_without_a_size(cli):
    save(series(entries=Entries.of([sampled([0.1, 0.2, 0.3])]), size_unit=None))
    text = cli("display", "k").stdout
    assert "Time: 200 ms, with no size" in text
    assert "INVALID" not in text
    assert shown(cli, "k")["architectures"][0]["entries"][0]["size"] is None


def test_a_copy_is_shown_as_latency_and_bandwidth(cli):
    entries = [sampled([8e-6 + n / 12e9], size=n, moved_bytes=n) for n in 4 ** np.arange(3, 13)]
    save(series(entries=Entries.of(entries), size_unit="bytes"))
    assert "Latency 8.01 µs at 64 B, bandwidth 12.0 GB/s at 16 MiB" in cli("display", "k").stdout


def test_regimes_are_put_in_words(cli):
    save(series(time=lambda n: 1e-9 * n**2 * (3 if n > 600 else 1)))
    assert "between 512 and 1,024 the cost per byte rises 3.00×" in cli("display", "k").stdout
    assert shown(cli, "k")["architectures"][0]["regimes"][0]["factor"] == pytest.approx(3)


def test_arch_and_variant_select(cli):
    save(*(series(arch, variant={"dtype": t}) for arch in ("cuda10", "cuda2", "cpu:4", "cpu") for t in ("f32", "f64")))
    for options, names in [
        ([], ["cpu", "cpu:4", "cuda2", "cuda10"]),
        (["--arch", "cpu"], ["cpu"]),
        (["--arch", "CUDA"], ["cuda2", "cuda10"]),
        (["--arch", "cpu:4,cuda2"], ["cpu:4", "cuda2"]),
    ]:
        assert [arch["name"] for arch in shown(cli, "k", "--variant", "f32", *options)["architectures"]] == names
    assert "It has: cpu (f32)" in cli("display", "k", "--arch", "cuda0", code=1).stderr


def test_an_unknown_symbol_says_where_it_looked_and_what_to_try(cli, store):
    message = cli("display", "gem", code=1).stderr
    assert all(words in message for words in ("could not be loaded", str(store), "--samples"))
    save(symbol="gemm")
    assert "Did you mean: gemm?" in cli("display", "gem", code=1).stderr
    cli("display", code=2)


def test_list(cli):
    assert shown(cli, "--list") == []
    save(symbol="b", host="other")
    save(series("cuda0"), symbol="a")
    save(symbol="a")
    assert shown(cli, "--list") == [
        {"symbol": "a", "host": "here", "architectures": ["cpu", "cuda0"]},
        {"symbol": "b", "host": "other", "architectures": ["cpu"]},
    ]
    assert [row["symbol"] for row in shown(cli, "--list", "--host", "other")] == ["b"]


def test_names_stay_text(cli):
    name = "=cmd|<b>*\x1b[2J"
    save(symbol=name)
    rows = list(csv.DictReader(io.StringIO(cli("display", name, "--format", "csv").stdout)))
    assert (rows[0]["symbol"], [int(row["size"]) for row in rows]) == ("'=cmd|<b>*\\x1b[2J", SIZES)
    for listing in ([name], ["--list"]):
        assert r"=cmd\|&lt;b&gt;\*" in cli("display", *listing, "--format", "markdown").stdout
        assert "*\\x1b[2J" in cli("display", *listing).stdout
    assert shown(cli, name)["symbol"] == name


def test_an_ascii_terminal_and_a_closed_pipe():
    save(symbol="日本")
    command, environment = ["perfmodel-display", "日本"], {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"(y in us)" in subprocess.check_output(command, env=environment)
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


@pytest.mark.parametrize(
    ("args", "absent"),
    [(["--help"], {"numpy"}), (["display", "k"], {"scipy", "numpy.ma", "matplotlib", "cupy", "psutil"})],
)
def test_heavy_libraries_stay_unloaded(args, absent):
    save(series(), series(metric="memory", time=lambda n: 8 * n + 4096))
    log = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "perfmodels", *args], capture_output=True, text=True
    )
    loaded = {line.split("|")[-1].strip() for line in log.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & absent


def test_the_bundled_samples_all_have_models(cli):
    listed = shown(cli, "--list", "--samples")
    assert {"axpy", "gemm", "fft", "sort"} <= {row["symbol"] for row in listed}
    for row in listed:
        for arch in shown(cli, row["symbol"], "--samples", "--host", row["host"])["architectures"]:
            assert arch["valid"]
            assert arch["device"]["name"]
