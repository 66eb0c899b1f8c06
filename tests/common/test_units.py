import pytest

from perfmodels import DataError
from perfmodels.common import units


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("64,128", [64, 128]),
        (" 128 , 64,64, ", [64, 128]),
        ("1k,4Ki,1e6,1.5k,2^10,2**3,1_000,2MiB,3KB", [8, 1000, 1024, 1500, 3000, 4096, 10**6, 2**21]),
        ("1.1k", [1100]),
        ("64..512", [64, 128, 256, 512]),
        ("1k..10k", [1000, 2000, 4000, 8000, 10_000]),
        ("1k..8.2k", [1000, 2000, 4000, 8200]),
        ("1k..1M:x10", [10**3, 10**4, 10**5, 10**6]),
        ("10..35:+10", [10, 20, 30, 35]),
        ("100..200", [100, 119, 141, 168, 200]),
        ("7..7", [7]),
    ],
)
def test_sizes_as_people_type_them(text, sizes):
    assert units.parse_sizes(text) == sizes


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "No size"),
        ("0", "above 0"),
        ("-4", "not a size"),
        ("nan", "not a size"),
        ("1.5", "whole number"),
        ("10,000", "not thousands"),
        ("1,024", "not thousands"),
        ("1M..1k", "backwards"),
        ("1...8", "not a range"),
        ("8..", "not a range"),
        ("1..1e30", "limit"),
        ("1..1e9:+1", "more than"),
        ("1..8:x1", "factor above 1"),
        ("9999^999", "finite"),
    ],
)
def test_bad_sizes_say_why(text, words):
    with pytest.raises(DataError, match=words):
        units.parse_sizes(text)


@pytest.mark.parametrize(
    ("suffix", "typed", "as_dd", "in_bytes"),
    [
        ("", 1, 1, False),
        ("bytes", 1, 1, True),
        ("k", 1000, 1024, False),
        ("kB", 1000, 1000, True),
        ("Mi", 2**20, 2**20, False),
        ("gib", 2**30, 2**30, True),
    ],
)
def test_only_a_bare_prefix_depends_on_who_wrote_it(suffix, typed, as_dd, in_bytes):
    assert units.size_suffix(suffix) == (typed, in_bytes)
    assert units.scaled_size("2", suffix, bare_base=1024) == 2 * as_dd


def test_other_letters_are_no_suffix_of_a_size():
    assert units.size_suffix("ms") is None
    with pytest.raises(DataError, match="'ms' is not the suffix"):
        units.scaled_size("2", "ms")


def test_durations_need_a_unit():
    assert [units.parse_duration(text) for text in ("10ms", "2 s", "5µs", "1.5min")] == pytest.approx(
        [0.01, 2, 5e-6, 90]
    )
    assert units.parse_duration("3", bare="s") == 3
    for text in ("10", "0ms", "ms", "3 parsecs"):
        with pytest.raises(DataError, match="not a duration"):
            units.parse_duration(text)


def test_a_bare_percentage_is_not_guessed():
    assert units.parse_percent("2%") == units.parse_percent("0.02") == 0.02
    with pytest.raises(DataError, match="2%"):
        units.parse_percent("2")


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0, "0 s"),
        (3e-10, "0.300 ns"),
        (1.234e-6, "1.23 µs"),
        (9.996e-4, "1.00 ms"),
        (0.25, "250 ms"),
        (4321, "72.0 min"),
        (250, "250 s"),
        (9000, "2.50 h"),
        (864000, "10.0 days"),
    ],
)
def test_times_name_their_unit(seconds, text):
    assert units.format_time(seconds) == text
