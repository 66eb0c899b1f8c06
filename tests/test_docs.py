import re

import pytest

from perfmodels.cli.main import main
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_page_runs(no_gpu):
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL):
        exec(block, names)
    assert names["several"].formula() == "1*m*n + 2"
    assert names["entry"].size == 1000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    text = page.read_text()
    assert [link for link in re.findall(r"\]\(([\w./-]+)[#)]", text) if not (page.parent / link).exists()] == []
    for name, rest in re.findall(r"^perfmodel[- ](\w+)([^#\n]*)", text, re.MULTILINE):
        known = {flag for parameter in main.commands[name].params for flag in parameter.opts}
        assert set(re.findall(r" (--[\w-]+)", rest)) <= known
