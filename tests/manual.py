"""The manual's worked examples: the commands of its `console` blocks, and the files that it tells people to save."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"(<!-- timings vary -->\n)?```(console|python)\n(.*?)```", re.DOTALL)
_STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FILE = re.compile(r"# (\w+\.py)\n")  # the first line of a block that is to be saved
_AMOUNT = re.compile(r"[-+]?\d[\d,.]*(?: (?:[mµn]?s|min|[KMG]iB|B)\b)?")
# Whether these lines come depends on the machine.
_INCIDENTAL = ("Warning:", "With --verbose", "Saved ", "cpu: ", "The kind of size")


class Step(NamedTuple):
    command: str
    output: str
    varies: bool
    """Whether it takes measurements, whose figures no page can foretell."""


def steps_of(page):
    """Each command in turn, or the name and the text of a file."""
    for mark, language, block in _BLOCK.findall(page.read_text()):
        if language == "console":
            yield from (Step(command, output, bool(mark)) for command, output in _STEP.findall(block))
        elif name := FILE.match(block):
            yield name[1], block


def follow(page, measuring):
    """Do what a page says in the current folder, and give each step with what it printed."""
    shutil.copytree(ROOT / "examples", "examples")
    for step in steps_of(page):
        if not isinstance(step, Step):
            Path(step[0]).write_text(step[1])
        elif step.varies and not measuring:
            continue
        elif step.command.startswith("cd "):
            os.chdir(step.command.removeprefix("cd "))
        else:
            done = subprocess.run(["bash", "-c", step.command], capture_output=True, text=True, timeout=300)
            yield step, done.stdout + ("" if step.varies and done.returncode != 1 else done.stderr)


def shows(step, printed):
    """Whether the page has what was printed. A line of three dots stands for lines that it leaves out."""
    if not step.varies:
        pattern = r"(?:.*\n)+".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n", step.output)))
        return bool(re.fullmatch(pattern, printed))
    remaining = iter(_sentences(printed))
    return all(sentence in remaining for sentence in _sentences(step.output))


def _sentences(text):
    """The lines that begin with a word, without their figures and their padding."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    worded = (line for line in lines if re.match(r"[A-Za-z]+\b", line) and not line.startswith(_INCIDENTAL))
    # Which law fits is a measurement too.
    without_laws = (re.sub(r"^(The time grows like) .*", r"\1", line) for line in worded)
    return [re.sub(r"\bhost \w+", "host", _AMOUNT.sub("N", line)) for line in without_laws]
