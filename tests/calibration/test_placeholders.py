"""A value stays text wherever its placeholder stands."""

import os
import subprocess
from pathlib import Path

import pytest

from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.plan.placeholders import in_script, in_words

VALUES = ["a;touch MARK;b", "$(touch MARK)", 'it\'s "so" `touch MARK`', "two  words *", "plain"]


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize(
    ("word", "before"),
    [("{kind}", ""), ("'{kind}'", ""), ('"{kind}"', ""), ('"it\'s {kind}"', "it's "), ("\\'{kind}", "'"),
     ('"$(printf %s \'{kind}\')"', ""), ('"$(printf %s {kind})"', ""), ("$(( {size} * 2 )){kind}", "8")],
)  # fmt: skip
def test_in_a_script(word, before, value):
    script, variables = in_script(f"printf '[%s]' {word}", {"kind": value, "size": "4"})
    printed = subprocess.check_output(["/bin/sh", "-c", script], env=os.environ | variables, text=True)
    assert (printed, Path("MARK").exists()) == (f"[{before}{value}]", False)


def test_a_shell_that_the_command_starts_gets_only_plain_values():
    assert in_words(["sh", "-c", "echo {kind}"], {"kind": "lu"}) == ["sh", "-c", "echo lu"]
    with pytest.raises(VisitFailed, match="would be run"):
        in_words(["bash", "-e", "-c", "echo {kind}"], {"kind": VALUES[0]})
    with pytest.raises(VisitFailed, match="would be run"):
        in_script("eval echo {kind}", {"kind": VALUES[0]})
