"""Every command in every format, on fixed stores, prints and writes what `golden/outputs` holds."""

import difflib
import math
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support import TESTS

GOLDEN = TESTS / "golden"
FOLDERS = {
    "store": GOLDEN / "store",
    "sampling": GOLDEN / "sampling",
    "release": TESTS / "fixtures/store-release",
    "imports": TESTS / "fixtures/imports",
}
# Unrounded numbers differ in their last digits from one processor or NumPy to another.
UNROUNDED = re.compile(r"(-?\d+\.\d{7,}(?:e[-+]\d+)?|-?\d{6,}\.\d{4,})")


def sections():
    parts = re.split(r"^\[(\w+)\]\n", (GOLDEN / "commands.txt").read_text(), flags=re.MULTILINE)
    return {name: body.strip().splitlines() for name, body in zip(parts[1::2], parts[2::2], strict=True)}


def in_every_format(line):
    if "FORMATS" not in line:
        return [line]
    return [line.replace("FORMATS", f"--format {name}") for name in ("text", "json", "csv", "markdown")]


def take_new_files():
    """The text of what a command wrote. Of a picture, the words: its geometry and ticks are Matplotlib's."""
    for path in sorted(Path().rglob("*")):
        if path.is_file() and path.parts[0] not in FOLDERS:
            text = path.read_text(encoding="utf-8")
            if path.suffix == ".svg":
                labels = re.findall(r"<!-- (.*?) -->|<text[^>]*>([^<]*)</text>", text)
                text = "".join(f"{''.join(label)}\n" for label in labels if re.search("[a-z]{3}", "".join(label)))
            if path.suffix == ".html":
                text = re.sub(r"(?!2026-01-0)\d{4}-\d\d-\d\d \d\d:\d\d UTC", "DATE", text)
            path.unlink()
            yield f"[file {path.as_posix()}]\n{text}"


def transcript(cli, command):
    result = cli(*shlex.split(command), code=(0, 1, 2, 3, 4), terminal_width=100)
    parts = [f"$ perfmodel {command}\n", result.stdout]
    if result.stderr:
        # Which spelling of the flag click recommends depends on its version.
        parts += ["[stderr]\n", result.stderr.replace(" -h' for help", " --help' for help")]
    parts += [*take_new_files(), f"[exit {result.exit_code}]\n\n"]
    here = str(Path.cwd())
    in_markdown = here.replace("_", "\\_")
    return "".join(parts).replace(here, "HERE").replace(in_markdown, "HERE").replace("\r\n", "\n")


def same_line(expected, found):
    expected, found = UNROUNDED.split(expected), UNROUNDED.split(found)
    if expected[::2] != found[::2]:
        return False
    numbers = zip(expected[1::2], found[1::2], strict=True)
    return all(math.isclose(float(one), float(other), rel_tol=1e-5, abs_tol=1e-13) for one, other in numbers)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("section", sections())
def test_commands_give_their_golden_output(section, cli, monkeypatch, no_gpu):
    monkeypatch.setenv("PERFMODELS_HOST", "alpha")
    monkeypatch.setenv("STARPU_HOSTNAME", "alpha")
    for name, folder in FOLDERS.items():
        shutil.copytree(folder, name)
    commands = [command for line in sections()[section] for command in in_every_format(line)]
    text = "".join(transcript(cli, command) for command in commands)

    path = GOLDEN / "outputs" / f"{section}.txt"
    if os.environ.get("PERFMODELS_UPDATE_GOLDEN"):
        path.write_text(text, encoding="utf-8")
    expected, found = path.read_text(encoding="utf-8").splitlines(), text.splitlines()
    if len(expected) == len(found):
        found = [old if same_line(old, new) else new for old, new in zip(expected, found, strict=True)]
    if found != expected:
        pytest.fail("\n".join(difflib.unified_diff(expected, found, str(path), "now", lineterm="")), pytrace=False)
