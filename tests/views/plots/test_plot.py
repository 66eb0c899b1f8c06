import itertools
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from perfmodels import load
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.prediction.analysis import analyse
from perfmodels.views.plots.figure import styled
from perfmodels.views.plots.plot import PlotOptions, draw
from support import SIZES, sampled, save, series


def drawn(**options):
    with styled([]):
        figure = draw(analyse(load("k")), "title", PlotOptions(**options))
        FigureCanvasAgg(figure).draw()
    return figure


def points(axes):
    return [line for line in axes.lines if line.get_linestyle() == "None"]


def svg_text(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(("name", "start"), [("k.png", b"\x89PNG"), ("new/k.SVG", b"<?xml"), ("k.pdf", b"%PDF")])
def test_formats(cli, name, start):
    save()
    cli("plot", "k", *([] if name == "k.png" else ["-o", name]))
    assert Path(name).read_bytes().startswith(start)


def test_eight_architectures_have_eight_colours_and_a_legend_clear_of_the_data():
    save(*(series(f"cuda{i}", lambda n, i=i: (i + 1) * 1e-9 * n**2 + 1e-5) for i in range(8)))
    figure = drawn()
    top, strip = figure.axes
    assert len({line.get_color() for line in points(top)}) == len(points(strip)) == 8
    assert (top.get_xscale(), top.get_yscale()) == ("log", "log")
    legend = figure.legends[0].get_window_extent()
    assert not any(legend.overlaps(axes.get_tightbbox()) for axes in figure.axes)
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1
    assert "1 ms" in [label.get_text() for label in top.get_yticklabels()]


def test_the_curve_is_dashed_beyond_the_data():
    save()
    assert "extrapolated" not in [text.get_text() for text in drawn().legends[0].get_texts()]
    top = drawn(extend=10).axes[0]
    reach = {line.get_linestyle(): line.get_xdata()[np.isfinite(line.get_ydata())] for line in top.lines}
    assert (reach["-"].max(), reach["--"].max()) == pytest.approx((SIZES[-1], 10 * SIZES[-1]))
    assert reach["--"].min() <= SIZES[-1]


@pytest.mark.parametrize(("show", "label", "rate"), [("flops", "GFLOP/s", 2), ("bandwidth", "GB/s", 8)])
def test_rates(show, label, rate):
    save(series(time=lambda n: 1e-9 * n**2))
    top = drawn(show=show, extend=4).axes[0]
    assert top.get_ylabel() == label
    for line in top.lines:
        assert np.nanmax(abs(line.get_ydata() / rate - 1)) < 0.01


def test_names_are_drawn_as_they_are(cli):
    names = ["_a $x_1$ <b>", "$\\frac{$"]
    for name in names:
        save(symbol=name)
    cli("plot", *names, "-o", "both.svg")
    assert {f"{name} on cpu" for name in names} <= set(svg_text("both.svg"))


def test_a_symbol_never_becomes_a_path(cli, tmp_path):
    for name in ("../up", "a/b", "a_b", "日本"):
        save(symbol=name)
        assert "Glyph" not in cli("plot", name).stderr
    assert len(list(tmp_path.glob("*.png"))) == 4


def test_one_point_and_no_size(cli):
    save(series(sizes=[64]))
    assert "No curve is drawn" in cli("plot", "k", "-o", "one.svg").stderr
    assert "nothing to compare" in svg_text("one.svg")
    save(series(entries=Entries.of([sampled([0.1, 0.2])]), size_unit=None), symbol="start")
    cli("plot", "start", "-o", "start.svg")
    assert "200 ms" in svg_text("start.svg")
    assert "cannot share an axis" in cli("plot", "k", "start", code=1).stderr


def test_several_parameters_as_agreement_and_as_a_slice():
    grid = itertools.product([2, 8, 32, 128], repeat=2)
    save(series(entries=Entries.of(sampled([1e-6 * m * n], params={"m": m, "n": n}) for m, n in grid), size_unit=None))
    (line,) = points(drawn().axes[0])
    assert line.get_xdata() == pytest.approx(line.get_ydata())
    for options in ({"along": "m", "at": {"n": 8}}, {"at": {"n": 8}}):
        (line,) = points(drawn(**options).axes[0])
        assert line.get_ydata() == pytest.approx([16e-6, 64e-6, 256e-6, 1024e-6])


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["-o", "k.gif"], 2, ".png, .svg or .pdf"),
        (["--extend", "far"], 2, "10x"),
        (["--show", "flops"], 1, "no flops"),
        (["--along", "q"], 1, "not a parameter"),
        (["-o", "file/k.png"], 1, "cannot be written"),
    ],
)
def test_mistakes_name_the_cure(cli, args, code, words):
    save(series(entries=Entries.of(Entry(size=n, time=n, mean=n) for n in (1, 2, 4))))
    Path("file").touch()
    assert words in cli("plot", "k", *args, code=code).stderr


@pytest.mark.parametrize(
    ("limits", "expected"), [((14, 9000), [20, 100, 1000, 5000]), ((90, 1100), [100, 1000])], ids=["ends", "enough"]
)
def test_an_axis_is_labelled_near_both_ends(limits, expected):
    from perfmodels.views.plots.ticks import reaching_the_ends

    assert reaching_the_ends([10, 100, 1000, 10_000], limits, binary=False) == expected
