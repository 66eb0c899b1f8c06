"""Make a small git repository to try the gate and the search for a commit on.

python examples/make_library.py FOLDER

It has six commits. The fourth makes `dedupe` do much more work for each word.
"""

import os
import subprocess
import sys
from pathlib import Path

BENCH = """\
from perfmodels.calibration import kernel

import words


@kernel(setup=lambda n: [f"word{i % 1000}" for i in range(n)], sizes="2k..32k")
def dedupe(values):
    return words.dedupe(values)
"""
QUICK = "def dedupe(values):\n    return list(dict.fromkeys(values))\n"
SLOW = "def dedupe(values):\n    return list(dict.fromkeys(value.strip().lower() for value in values))\n"
COMMITS = {
    "Add dedupe": {"words.py": QUICK, "bench.py": BENCH, ".gitignore": "__pycache__/\n"},
    "Add a README": {"README": "Tools for words.\n"},
    "Add a docstring": {"words.py": f'"""Tools for words."""\n\n\n{QUICK}'},
    "Ignore case and blanks": {"words.py": f'"""Tools for words."""\n\n\n{SLOW}'},
    "Describe dedupe": {"README": "Tools for words: dedupe.\n"},
    "Add a changelog": {"CHANGES": "dedupe ignores case.\n"},
}
# With these fixed, the commits have the same ids everywhere.
FACTS = {"NAME": "example", "EMAIL": "example@example.invalid", "DATE": "2026-01-01T00:00:00Z"}

folder = Path(sys.argv[1])
folder.mkdir()
identity = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in FACTS.items()}


def git(*words: str) -> None:
    subprocess.run(["git", *words], cwd=folder, env=os.environ | identity, check=True, stdout=subprocess.DEVNULL)


git("init", "--initial-branch", "main")
for title, files in COMMITS.items():
    for name, text in files.items():
        (folder / name).write_text(text)
    git("add", "--all")
    git("commit", "--no-gpg-sign", "--message", title)
git("tag", "v1", f"HEAD~{len(COMMITS) - 1}")
