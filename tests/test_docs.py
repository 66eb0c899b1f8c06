"""The manual's commands and code run, in the order in which a reader meets them, and print what it shows."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from manual import FILE, PAGES, Step, shows, steps_of
from manual import follow as follow_examples
from perfmodels.calibration.plan.options import Options
from perfmodels.cli.main import main
from perfmodels.sample_models import PATH
from repositories import git
from support import ROOT, TESTS, need, save

STARPU = Path("/usr/share/starpu/perfmodels/sampling")
FUNCTIONS = "def solve(n):\n    return sum(range(n))\n\nf = solve\n"
# These need a launcher or a shell of their own; the tests of the network, of Slurm and of completion have their like.
ELSEWHERE = re.compile(r"srun |eval |.*--ranks")


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def reader(cli, store, tmp_path, monkeypatch, no_gpu):
    """What the pages take their reader to have. It gives a function that types a command."""
    need(shutil.which("git") and STARPU.is_dir(), "git or starpu-examples")
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(PATH, store, ignore=shutil.ignore_patterns("*.*py*", "*.md", "__pycache__"))
    shutil.copytree(STARPU / "bus", "sampling/bus")
    for path in ("sampling/codelets/45/dgemm.node7", ".starpu/sampling/codelets/45/my_codelet.here"):
        Path(path).parent.mkdir(parents=True)
        shutil.copy(STARPU / "codelets/45/chol_model_22.mirage", path)
    report = (TESTS / "fixtures/imports/kokkos/two-lines.txt").read_text().replace("relax", "gemv")
    Path("runs").mkdir()
    shutil.copytree(ROOT / "examples", "examples")
    files = {"run.txt": report, "runs/n8.txt": report, "timings.csv": "n,time\n1,2\n2,4\n"}
    files |= dict.fromkeys(("bench.py", "old.py", "new.py"), FUNCTIONS)
    for name, text in {**files, "solver": "#!/bin/sh\necho took $2 ms\n"}.items():
        Path(name).write_text(text)
    Path("solver").chmod(0o755)
    git("init", "--initial-branch", "main")
    typed, real = [], Options.__post_init__

    def hurried(options):
        real(options)
        # Given sizes are all measured, but one pause of a busy machine could end a short climb at its first.
        object.__setattr__(options, "budget", 0.1 if options.sizes else min(options.budget, 1))
        if typed[:1] == ["calibrate"] and not any(".py" in word for word in typed):
            object.__setattr__(options, "workers", False)

    monkeypatch.setattr(Options, "__post_init__", hurried)

    def type_in(line):
        words = shlex.split(line.replace("perfmodel-", "perfmodel ", 1), comments=True)[1:]
        if "--against" in words:
            git("add", "bench.py")
            git("commit", "--allow-empty", "-m", "test")
        words = typed[:] = shrunk(words)
        result = cli(*words, code=(0, 3, 4) if "--fail-above" in words else 0)
        assert result.output.strip(), line
        if "-o" in words:
            assert Path(words[words.index("-o") + 1]).expanduser().exists(), line

    return type_in


def shrunk(words):
    """The same command on fewer and smaller sizes."""
    if words[0] != "calibrate" and "--measure" not in words:
        return words
    smaller = [re.sub(r"^([mnk]=)?\d+(\.\.|,)\d{3,}$", r"\g<1>16,32", word) for word in words]
    return smaller if {"--sizes", "--aim", "gemm_mnk"} & set(words) else [*smaller, "--sizes", "16,32"]


def follow(page, type_in):
    names = {}
    for language, block in blocks(page):
        if language == "python" and not FILE.match(block):
            exec(block, {**names, "n": 3, "a": 1, "solve": abs} if page.name == "importing.md" else names)
            if page.name == "importing.md":  # its recorder would otherwise save when the tests end
                exec("from perfmodels.calibration.recording import endings; endings._open.pop().close()", {})
        for line in block.splitlines() if language == "sh" else ():
            if not ELSEWHERE.match(line):
                type_in(line)
    return names


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name_of)
def test_what_a_page_shows_runs(page, reader, store):
    if page.name == "comparing.md":
        save(symbol="fft", label="before")
        save(symbol="fft")
        save(symbol="gemm")
    names = follow(page, reader)
    if page.name == "python.md":
        assert (names["several"].formula(), names["entry"].size) == ("1*m*n + 2", 1000)


def pages_with(varying):
    steps = {page: [step for step in steps_of(page) if isinstance(step, Step)] for page in PAGES}
    marks = [pytest.mark.long] if varying else []
    return [
        pytest.param(page, varying, id=f"{name_of(page)}{', measuring' if varying else ''}", marks=marks)
        for page in PAGES
        if any(step.varies == varying for step in steps[page])
    ]


@pytest.mark.parametrize(("page", "measuring"), [*pages_with(False), *pages_with(True)])
def test_commands_print_what_the_page_shows(page, measuring):
    need(STARPU.is_dir(), "starpu-examples")
    for step, printed in follow_examples(page, measuring):
        assert shows(step, printed), f"{step.command}\n{printed}"


def test_other_output_does_not_pass_for_the_pages():
    shown = "REGRESSION: 1 of 1 series slower by more than 5%.\n"
    assert shows(Step("", shown, varies=True), shown.replace("1", "12"))
    assert not shows(Step("", shown, varies=True), "PASS: 1 series compared.\n")
    assert not shows(Step("", shown, varies=False), shown.replace("1", "12"))


@pytest.mark.parametrize("page", sorted((ROOT / "docs/guides").iterdir()), ids=name_of)
def test_a_guide_shows_real_output_and_the_readme_names_it(page):
    steps = [step for step in steps_of(page) if isinstance(step, Step)]
    assert any(step.command.startswith("perfmodel") and step.output for step in steps)
    assert f"]({name_of(page)})" in (ROOT / "README.md").read_text()


@pytest.mark.long
@pytest.mark.parametrize("name", ["cpu-or-gpu.md", "tuning.md"])
def test_the_kernels_that_guides_show_calibrate(name, cli, no_gpu):
    (file, text), *_ = steps_of(ROOT / "docs/guides" / name)
    Path(file).write_text(text)
    assert "VALID, from" in cli("calibrate", file, "--sizes", "8,16", "--budget", "0.2", "--arch", "cpu").stdout


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)
    }


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_flags_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
    for name, rest in re.findall(r"(?:^|`|\d |pmix )perfmodel[- ](\w+)([^#\n`]*)", text, re.MULTILINE):
        if name in main.commands:
            known = {
                flag
                for parameter in main.commands[name].params
                for flag in (*parameter.opts, *parameter.secondary_opts)
            }
            assert set(re.findall(r" (--[\w-]+)", rest)) <= {*known, "--help"}
