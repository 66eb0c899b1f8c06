import csv

from perfmodels.common.delimiters import sniff_delimiter


def test_the_first_candidate_that_cuts_a_line_wins():
    assert sniff_delimiter(["a;b,c"]) == ","
    assert sniff_delimiter(["a;b,c"], candidates="|;,") == ";"
    assert sniff_delimiter(["a b c"]) is None


def test_the_caller_says_which_cells_it_expects():
    assert sniff_delimiter(["name\ttime, mean"], lambda split: "name" in split.rows[0]) == "\t"
    assert sniff_delimiter(["name\ttime"], lambda split: "size" in split.rows[0]) is None


def test_the_caller_may_cut_with_regard_to_quotes():
    def cut(line, delimiter):
        return next(csv.reader([line], delimiter=delimiter))

    assert sniff_delimiter(['"a,b";c'], cut=cut) == ";"
