import json

from support import save, series


def revisions(cli):
    return [(row["revision"], row["state"]) for row in json.loads(cli("runs", "k", "--format", "json").stdout)]


def fill():
    save(series("cuda0"), revision="a")
    save(revision="b", label="base")
    save(revision="c")
    save(revision="d")
    save(series(finished=False), revision="e")


def test_runs_lists_revisions_newest_first(cli):
    fill()
    states = ["interrupted", "current", "superseded", "superseded", "current"]
    assert revisions(cli) == list(zip("edcba", states, strict=True))
    assert "2026-01-02 03:04 UTC  base" in cli("runs", "k").stdout


def test_remove_by_label_id_and_previous(cli):
    fill()
    cli("remove", "k", "--revision", "base", "--revision", "nope", code=1)
    cli("remove", "k", "--all", "--dry-run")
    assert len(revisions(cli)) == 5
    cli("remove", "k", "--revision", "base", "--revision", "e", "--revision", "previous")
    assert [name for name, _ in revisions(cli)] == ["d", "a"]


def test_keep_spares_what_is_still_current(cli):
    fill()
    cli("remove", "k", "--keep", "1")
    assert [name for name, _ in revisions(cli)] == ["e", "d", "a"]


def test_everything_goes_only_when_asked_and_only_on_one_host(cli, store):
    fill()
    other = save(host="other")
    assert "--all" in cli("remove", "k", code=2).stderr
    cli("remove", "k", "--all")
    assert "--host" in cli("remove", "k", "--all", code=1).stderr
    assert list(store.glob("*/*/*")) == [other]


def test_an_unreadable_run_is_listed_and_can_be_removed(cli):
    save(revision="good")
    save(revision="bad").write_text("{")
    assert revisions(cli) == [("bad", "unreadable"), ("good", "current")]
    cli("remove", "k", "--revision", "bad")
    assert cli("display", "k").stderr == ""


def test_the_exit_code_for_undecided_leaves_a_regression_its_own(cli):
    save(label="base")
    save(series(time=lambda n: 2e-9 * n**2 + 4e-6))
    cli("compare", "k", "--baseline", "base", "--fail-above", "5%", "--undecided-exit", "125", code=3)
