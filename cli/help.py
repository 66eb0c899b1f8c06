"""How --help is laid out: examples first, and then the options by what they are for."""

from collections.abc import Mapping, Sequence

import click

Groups = Mapping[str, str]
"""For each title, the flags under it, with blanks between them."""

_OWN = "Options"
# These mean the same in every command. A command's own groups come first, and win.
_SHARED: Groups = {
    "Timing a program": "--command --shell --setup --time-from --unit",
    "Which timings": "--arch --variant --revision --metric --host --store --samples",
    "StarPU's files and flags": "-s -l -d -p -f -x -c -lc --energy --salvage --starpu-release",
    "Output": "--output --plot --format --verbose --quiet --version --help",
}


def write_examples(formatter: click.HelpFormatter, examples: Sequence[str]) -> None:
    with formatter.section("Examples"):
        for example in examples:
            formatter.write(f"  {example}\n")  # unwrapped, so that it can be pasted


def write_options(formatter: click.HelpFormatter, context: click.Context, own: Groups) -> None:
    groups = [*own.items(), *_SHARED.items()]
    records: dict[str, list[tuple[str, str]]] = {title: [] for title in (*own, _OWN, *_SHARED)}
    # --version is declared first, and belongs last.
    for option in sorted(context.command.get_params(context), key=lambda option: option.is_eager):
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            title = next((title for title, flags in groups if set(option.opts) & set(flags.split())), _OWN)
            records[title].append(record)
    for title, rows in records.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
