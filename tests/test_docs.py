"""The manual's commands and code run, in the order in which a reader meets them, and print what it shows."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from perfmodels.calibration.plan.options import Options
from perfmodels.cli.main import main
from perfmodels.sample_models import PATH
from repositories import git
from support import ROOT, TESTS, need, save, series

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STARPU = Path("/usr/share/starpu/perfmodels/sampling")
FUNCTIONS = "def solve(n):\n    return sum(range(n))\n\nf = solve\n"
# These need a launcher or a shell of their own; the tests of the network, of Slurm and of completion have their like.
ELSEWHERE = re.compile(r"srun |eval |.*--ranks")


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
        object.__setattr__(options, "budget", 0.1)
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
        if language == "python" and "@kernel" in block and page.name == "tutorial.md":
            Path("bench.py").write_text(block)
        elif language == "python":
            exec(block, {**names, "n": 3, "a": 1, "solve": abs} if page.name == "importing.md" else names)
            if page.name == "importing.md":  # its recorder would otherwise save when the tests end
                exec("from perfmodels.calibration.recording import endings; endings._open.pop().close()", {})
        for line in block.splitlines() if language == "sh" else ():
            if not ELSEWHERE.match(line):
                type_in(line)
    return names


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_what_a_page_shows_runs(page, reader, store):
    if page.name == "comparing.md":
        save(symbol="fft", label="before")
        save(symbol="fft")
        save(symbol="gemm")
    if page.name == "clusters.md":
        for host in ("a", "b"):
            save(series(), symbol="gemm", host=host, store="models")
    if page.name in ("README.md", "tutorial.md"):
        shutil.rmtree(store)
    names = follow(page, reader)
    if page.name == "python.md":
        assert (names["several"].formula(), names["entry"].size) == ("1*m*n + 2", 1000)


def sessions():
    """The commands of each `console` block, each with the output that the page shows below it."""
    for page in PAGES:
        for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
            steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
            yield pytest.param(steps, id=f"{page.name}: {steps[0][0]}")


@pytest.mark.parametrize("steps", list(sessions()))
def test_commands_print_what_the_page_shows(steps, cli):
    """A line of three dots stands for lines that the page leaves out."""
    shutil.copytree(ROOT / "examples", "examples")
    for command, output in steps:
        printed = cli(*shlex.split(command.replace("perfmodel-", "perfmodel ", 1))[1:]).stdout
        pattern = r"(?:.*\n)+".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n", output)))
        assert re.fullmatch(pattern, printed), printed


def test_the_readmes_first_steps_run(reader):
    commands = re.findall(r"`(perfmodel-\w+ [^`]+)`", (ROOT / "README.md").read_text())
    assert len(commands) >= 5
    for line in commands:
        reader(line)


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
