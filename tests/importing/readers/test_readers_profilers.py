"""The profilers' outputs and our own export, as people paste and re-save them."""

import json

import pytest

from perfmodels.errors import DataError
from perfmodels.importing import reading
from perfmodels.importing.document import Document
from perfmodels.importing.reader import Hints
from support import TESTS

FIXTURES = TESTS / "fixtures" / "imports"
APEX, ARMCI, KOKKOS, JSON = (
    (FIXTURES / name).read_text()
    for name in ("apex/tables-2.5.txt", "armci/three-ranks.txt", "kokkos/two-lines.txt", "kokkos/timer.json")
)
TASKS = '"task","num calls","total microseconds"\n'
TIMERS = "CPU Timers : #calls | mean | total\nfoo : 2 0.50 1.00\n"
RATES = " 2.000 4.000 976.562 488.281 244.141\n"


def read(text):
    return reading.read(Document("k.txt", text.encode()), Hints())


def micros(text):
    return [(t.name, t.size, round(t.mean * 1e6, 6)) for report in read(text) for t in report.timings]


def skipped(text):
    return [what for report in read(text) for what, _ in report.skipped]


@pytest.mark.parametrize(
    "text",
    [
        TASKS + '"bar",5,"12,345"\n',
        "task;num calls;total microseconds\nbar;5;12.345\n",
        "Total Microseconds, Task, Num  Calls\n12345, bar, 5\n",
        "NUM CALLS\tTASK\tTOTAL MICROSECONDS\n5\tbar\t12345\n",
        f'node01: {TASKS}node01: "bar",5,12345\n',
        TASKS + '"bar","5","12345"\n"Total","5","12345"\n',
        TASKS + '"bar",5,12345\nTotal,,12345\n',
    ],
)
def test_apex_csv_resaved(text):
    assert micros(text) == [("bar", None, 2469)]


def test_apex_csv_claims_and_splits_only_its_own():
    assert micros("name,n,num samples,time_ms\nfoo,100,2,1.5\n") == [("foo", 100, 1500)]
    assert micros("name,num calls,total,unit\nfoo,2,3,ms\n") == [("foo", None, 1500)]
    for row in ('"a,b",3,900,77', '"a","3","900","77"'):
        with pytest.raises(DataError, match="line 2"):
            read(TASKS + row)
    lines = (FIXTURES / "apex/profiles-2.7.csv").read_text().replace('"', "").splitlines()
    (report,) = read("\n".join('"' + line.replace(",", '","') + '"' for line in lines))
    assert [timing.variant["rank"] for timing in report.timings] == ["rank 0", "rank 1"]
    assert micros(TASKS + '"a",1,5\n"total",1,9\n')[1] == ("total", None, 9)


@pytest.mark.parametrize(
    "text",
    [
        'symbol,host,arch,variant,size_unit,size,time,m\nk,h,cpu,,n,"2,000",0.5,3\n',
        "symbol;host;arch;variant;size_unit;size;time;param:m\nk;h;cpu;;n;2.000;0,5;3\n",
        "Time, Size, Symbol, Host, Arch, Variant, Size_Unit, Param:m, Why\n0.5, 2000, k, h, cpu, , n, 3, a test\n",
    ],
)
def test_own_export_resaved(text):
    (report,) = read(text)
    assert [(t.name, t.size, t.mean, t.params) for t in report.timings] == [("k", 2000, 0.5, {"m": 3})]
    assert len(report.notes) == ("Why" in text)


@pytest.mark.parametrize(("first", "second"), [(KOKKOS, APEX), (ARMCI, KOKKOS), (APEX, ARMCI), (JSON, APEX)])
def test_two_tools_in_one_file(first, second):
    assert micros(first + second) == micros(first) + micros(second)


def test_armci_rows():
    assert [len(report.timings) for report in read(ARMCI + ARMCI.split("\n", 3)[3])] == [12, 12]
    assert micros(ARMCI + "3 1,024 1.000" + RATES)[-3] == ("rma_get", 1024, 1)
    assert micros(ARMCI + "3 1024 nan" + RATES)[12:] == [("rma_put", 1024, 2), ("rma_acc", 1024, 4)]
    for line in ("3 1024 nan" + RATES, "Warning: foo3 1024 1.000" + RATES, "done\n2 4 0.5\n"):
        assert len(skipped(ARMCI + line)) == 1


def test_apex_among_output():
    text = TIMERS + "residual : 0.001\nbar: 2 0.25 0.50\nbaz :1000 0.00 0.30\n-----\n\nstep 3 : 10 iterations\n"
    assert micros(text) == [("foo", None, 5e5), ("bar", None, 2.5e5), ("baz", None, 300)]
    assert skipped(text) == ["line 3 ('residual : 0.001')"]


def test_pasted_text():
    for text in (APEX, KOKKOS):
        assert micros(text.replace(" ", "\t")) == micros(text)
    assert micros(KOKKOS.replace("\n (", " (")) == micros(KOKKOS)
    assert micros("- a\n (ParFor)  _0.200000_2_0.100000_100.000000_10.000000\n") == [("a", None, 1e5)]


def test_kokkos_json():
    for prefix in ("node01: ", "# ", "[rank0]: "):
        assert micros("".join(prefix + line for line in JSON.splitlines(True))) == micros(JSON)
    valid = json.loads(JSON.replace('"hi"', "hi"))
    for options in ({"separators": (",", ":")}, {"sort_keys": True}, {"sort_keys": True, "indent": 1}):
        assert sorted(micros(json.dumps(valid, **options))) == [("say hi, twice", None, 3.45), ("step", None, 6000)]
    for rest in ("", "[done]\n", JSON):
        with pytest.raises(DataError, match="cut short"):
            read(JSON[: JSON.rindex("]")] + rest)


def test_hyperfine_total_row():
    text = "command,mean,stddev,median,user,system,min,max\nsum,1,0,1,1,0,1,1\nb,2,0,2,2,0,2,2\nTotal,3,,,,,,\n"
    assert ([name for name, *_ in micros(text)], skipped(text)) == (["sum", "b"], ["line 4 (Total)"])
