"""Every command in every format, on fixed stores, prints and writes what `golden/outputs` holds."""

import difflib
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from golden import transcripts

from perfmodels.cli.main import main
from support import TESTS

GOLDEN = TESTS / "golden"
FOLDERS = {
    "store": GOLDEN / "store",
    "jobs": GOLDEN / "jobs",
    "logs": GOLDEN / "logs",
    "sampling": GOLDEN / "sampling",
    "release": TESTS / "fixtures/store-release",
    "imports": TESTS / "fixtures/imports",
}
# These sections show nothing that was fitted, so their numbers may not move at all.
EXACT = ("help", "calibrate", "export", "import", "upkeep")


def sections():
    parts = re.split(r"^\[(\w+)\]\n", (GOLDEN / "commands.txt").read_text(), flags=re.MULTILINE)
    return {name: body.strip().splitlines() for name, body in zip(parts[1::2], parts[2::2], strict=True)}


def in_every_format(line):
    if "FORMATS" not in line:
        return [line]
    return [line.replace("FORMATS", f"--format {name}") for name in ("text", "json", "csv", "markdown")]


def take_new_files():
    """The text of what a command wrote, or as much of it as a person can review."""
    shorteners = {
        ".svg": lambda svg: "".join(f"{words}\n" for words in transcripts.words_of_picture(svg)),
        ".html": transcripts.words_of_report,
        ".jsonl": transcripts.short_json_lines,
        ".py": transcripts.outline_of_module,
    }
    for path in sorted(Path().rglob("*")):
        if path.is_file() and path.parts[0] not in FOLDERS:
            text = shorteners.get(path.suffix, str)(path.read_text(encoding="utf-8"))
            path.unlink()
            yield f"[file {path.as_posix()}]\n{text}"


def shortened(command, printed):
    if printed and "--format json" in command:
        return transcripts.short_json(printed)
    if "--format markdown" in command:
        return transcripts.short_tables(printed)
    return transcripts.short_json_lines(printed) if "--to extrap" in command else printed


def transcript(cli, command):
    result = cli(*shlex.split(command), code=(0, 1, 2, 3, 4), terminal_width=100)
    parts = [f"$ perfmodel {command}\n", shortened(command, result.stdout)]
    if result.stderr:
        # Which spelling of the flag click recommends depends on its version.
        parts += ["[stderr]\n", result.stderr.replace(" -h' for help", " --help' for help")]
    parts += [*take_new_files(), f"[exit {result.exit_code}]\n\n"]
    here = str(Path.cwd())
    in_markdown = here.replace("_", "\\_")
    return "".join(parts).replace(here, "HERE").replace(in_markdown, "HERE").replace("\r\n", "\n")


def reconciled(expected, found):
    """What was found, but with the expected transcript of each command that agrees with it."""
    known = re.split(r"(?m)^(?=\$ perfmodel )", expected)

    def settled(new):
        command = new.partition("\n")[0]
        same = (old for old in known if old.startswith(f"{command}\n"))
        return next((old for old in same if transcripts.agree(old, new, is_csv="--format csv" in command)), new)

    return "".join(map(settled, found))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("section", sections())
def test_commands_give_their_golden_output(section, cli, monkeypatch, no_gpu):
    monkeypatch.setenv("PERFMODELS_HOST", "alpha")
    monkeypatch.setenv("STARPU_HOSTNAME", "alpha")
    for name, folder in FOLDERS.items():
        shutil.copytree(folder, name)
    commands = [command for line in sections()[section] for command in in_every_format(line)]
    outputs = [transcripts.rounded(transcript(cli, command), 9 if section in EXACT else 4) for command in commands]

    path = GOLDEN / "outputs" / f"{section}.txt"
    expected = path.read_text(encoding="utf-8") if path.exists() else ""
    found = "".join(outputs) if section in EXACT else reconciled(expected, outputs)
    if os.environ.get("PERFMODELS_UPDATE_GOLDEN"):
        path.write_text(found, encoding="utf-8")
    elif found != expected:
        difference = difflib.unified_diff(expected.splitlines(), found.splitlines(), str(path), "now", lineterm="")
        pytest.fail("\n".join(difference), pytrace=False)


def test_every_command_has_its_help_and_every_output_its_section():
    assert {f"{name} --help" for name in main.list_commands(None)} <= set(sections()["help"])
    assert {path.stem for path in (GOLDEN / "outputs").iterdir()} == set(sections())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"time": 1.136, "low": 9.355e-06', '"time": 1.146, "low": 9.28e-06'),
        ("alpha = 0.00865281, beta = 1.74286;", "alpha = 0.0087, beta = 1.7301;"),
        ("  500   998 µs  fastest", "  500  1.00 ms  fastest"),
        ("------  ----\n9.99 ms  cpu", "-------  ----\n10.0 ms  cpu"),
        ("Crossover at n = 998.", "Crossover at n = 1,004."),
        ("missed by 0.9%, +30%, by 34.0×", "missed by 1.0%, +31%, by 34.3×"),
        ("the time goes like n^1.6.", "the time goes like n^1.7."),
    ],
)
def test_a_small_retuning_agrees(old, new):
    assert transcripts.agree(old, new)
    assert transcripts.agree(new, old)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"time": 1.136', '"time": 1.17'),
        ('"time": 1e-06', '"time": 2e-06'),
        ('"time": 2.0', '"time": 2.1'),
        ('"time": 1.136', '"mean": 1.137'),
        ('"time": 1.136', '"time": null'),
        ('"time": 1.136', '"time": NaN'),
        ("101 µs", "104 µs"),
        ("327 µs", "327 ms"),
        ("327 µs", "0.000327"),
        ("16 MiB", "16 MB"),
        ("30%", "30×"),
        ("+30%", "-30%"),
        ("+30% slower", "+31% faster"),
        ("70 samples", "71 samples"),
        ("[exit 3]", "[exit 4]"),
        ("cuda0 1.00 s", "cuda1 1.01 s"),
        ("2026-01-02 03:04", "2027-01-02 03:04"),
        ("n^2", "n^3"),
        ("1.00 s", "1.01 s\n1.01 s"),
        ("cpu  1.00 s", "cpu 1.00 s"),
    ],
)
def test_a_wrong_number_unit_word_key_or_layout_does_not(old, new):
    assert not transcripts.agree(old, new)
    assert not transcripts.agree(new, old)


def test_a_comma_in_csv_separates_numbers():
    assert transcripts.agree("cpu,16,256,0.5123", "cpu,16,256,0.5151", is_csv=True)
    assert not transcripts.agree("cpu,16,256,0.5123", "cpu,16,300,0.5123", is_csv=True)


def test_an_update_rewrites_only_the_commands_that_disagree():
    old = ["$ perfmodel a\n1.00 s\n", "$ perfmodel b\n2.00 s\n", "$ perfmodel gone\n"]
    new = ["$ perfmodel added\n", "$ perfmodel a\n1.01 s\n", "$ perfmodel b\n2.10 s\n"]
    assert reconciled("".join(old), new) == new[0] + old[0] + new[2]


def test_short_json_keeps_the_keys_the_ends_and_the_count():
    rows = [{"size": size, "time": size / 3} for size in range(1, 11)]
    assert transcripts.rounded(transcripts.short_json(json.dumps({"host": "h", "rows": rows})), 4).splitlines() == [
        '{"host": "h"',
        ' "rows": [',
        '   {"size": 1, "time": 0.3333}',
        '   "... 8 more"',
        '   {"size": 10, "time": 3.333}]}',
    ]
