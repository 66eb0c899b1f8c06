"""A command line as words."""

import shlex
import sys


def split_command(command: str) -> list[str]:
    """As a POSIX shell does, except that on Windows a backslash is part of a path.

    Raises:
        ValueError: A quote is left open.
    """
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)
