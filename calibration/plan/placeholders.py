"""Filling `{name}` in a command line, so that each value stays text."""

import re
import shlex
from collections.abc import Mapping

from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.common.text import quoted

PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")  # {name}, but not the shell's ${name}

_SHELL_TOKEN = re.compile(rf"""{PLACEHOLDER.pattern}|\$\(|[\\'"`()]""")
_OPENERS = {"$(": ")", "(": ")", "`": "`", '"': '"', "'": "'"}
_INNER_SHELL = re.compile(r"\b(?:eval|ssh|(?:ba|da|k|z)?sh(?:\s+-\S+)*?\s+-\w*c)\s")


def in_words(words: list[str], values: Mapping[str, str]) -> list[str]:
    """For a program that is started without a shell."""
    _refuse_inner_shell(" ".join(words), values)
    return [PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word) for word in words]


def in_script(script: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """For a shell, with the variables that it needs. A value that a shell would act on is never part of the script."""
    _refuse_inner_shell(script, values)
    variables: dict[str, str] = {}
    closers = [""]
    escaped = -1

    def filled(token: re.Match[str]) -> str:
        nonlocal escaped
        text, name, closer = token[0], token[1], closers[-1]
        if name in values:
            if _is_plain(values[name]):
                return values[name]
            variable = f"PERFMODELS_VALUE_{name}"
            variables[variable] = values[name]
            return {"'": f"'\"${variable}\"'", '"': f"${{{variable}}}"}.get(closer, f'"${variable}"')
        if token.start() == escaped:
            return text
        if text == closer:
            closers.pop()
        elif text == "\\" and closer != "'":
            escaped = token.end()
        elif text in _OPENERS and closer != "'" and (closer != '"' or text in ("$(", "`")):
            closers.append(_OPENERS[text])
        return text

    return _SHELL_TOKEN.sub(filled, script), variables


def _is_plain(value: str) -> bool:
    return shlex.quote(value) == value


def _refuse_inner_shell(command: str, values: Mapping[str, str]) -> None:
    """A shell that the command starts itself would read the value as code."""
    inner = _INNER_SHELL.search(command)
    for name in PLACEHOLDER.findall(command, inner.end()) if inner else ():
        if not _is_plain(values.get(name, "unfilled")):
            raise VisitFailed(
                f"{quoted(values[name])} would be run by the shell that the command starts. Give the script itself "
                "with --shell, or put it in a file that takes the value as an argument"
            )
