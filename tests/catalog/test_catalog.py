import pytest

import starpu_files
from perfmodels import NotFoundError, load
from perfmodels.catalog.catalog import Catalog
from perfmodels.catalog.selection import Selection
from support import SIZES, save, series

STARPU_SIZES = [1024, 2048, 4096, 8192]


@pytest.fixture
def both():
    """Our store has `k` and `shared`, and StarPU's folder has `m` and `shared`."""
    for symbol in ("k", "shared"):
        save(symbol=symbol)
    return [starpu_files.put(starpu_files.model(), f"{symbol}.here") for symbol in ("m", "shared")]


def test_a_symbol_is_found_in_any_source(both):
    assert load("k")["cpu"].sizes.tolist() == SIZES
    assert load("m")["cpu"].sizes.tolist() == load(both[0])["cpu"].sizes.tolist() == STARPU_SIZES
    assert load(save(symbol="filed", store="elsewhere")).symbol == "filed"


@pytest.mark.usefixtures("both")
def test_where_both_have_a_symbol_ours_counts_unless_starpus_is_asked_for():
    assert load("shared")["cpu"].sizes.tolist() == SIZES
    assert Selection().load("shared", starpu_first=True)["cpu"].sizes.tolist() == STARPU_SIZES


@pytest.mark.usefixtures("both")
def test_a_listing_has_each_symbol_once():
    assert [(listing.symbol, listing.architectures) for listing in Catalog().listings()] == [
        ("k", ["cpu"]),
        ("m", ["cpu", "cuda0"]),
        ("shared", ["cpu"]),
    ]
    assert [listing.symbol for listing in Selection(archs=("cuda",)).listings()] == ["m"]


@pytest.mark.usefixtures("both")
def test_a_store_that_is_named_is_the_only_place_searched(store):
    with pytest.raises(NotFoundError, match="nor in the store"):
        load("m", store=store)


def test_this_hosts_symbols_come_before_those_of_others():
    save(symbol="far", host="there")
    assert Catalog().local_contents() == [("far", "there")]
    save(symbol="near")
    assert Catalog().local_contents() == [("near", "here")]
    assert (Catalog().symbols(), Catalog().symbols("there")) == (["far", "near"], ["far"])


def test_a_host_that_lacks_the_architecture_or_cannot_be_read_hides_no_other():
    save(host="a")
    save(series("cuda0"), host="b")
    save(host="c").write_text("{")
    save(host="d")
    notes = []
    assert [history.host for history in Selection(archs=("cpu",)).on_every_host("k", notes.append)] == ["a", "d"]
    assert [note.kind for note in notes] == ["skipped"]


def test_labels():
    save(label="v2")
    save(symbol="other", label="v1")
    catalog = Catalog()
    assert catalog.labels() == ["v1", "v2"]
    assert (catalog.has_revision("v1"), catalog.has_revision("v1", "k")) == (True, False)
