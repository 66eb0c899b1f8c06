"""The text of one of StarPU's files, also after an editor or another locale has had it."""

import codecs
import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from perfmodels.common.decoding import decode
from perfmodels.common.files import read_input
from perfmodels.errors import DataError

OnFault = Callable[[str], None]
"""Hears a clause about something that is read here, but that StarPU itself cannot read."""

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LONGEST_COMMENT = 1000  # characters; looking further back would make a file without line ends very slow


def read_text(path: Path, on_fault: OnFault = lambda fault: None) -> str:
    """The file with plain line ends. StarPU's lock is respected, so that a save is never half read."""
    try:
        with path.open("rb") as file:
            with contextlib.suppress(ImportError, OSError):  # like StarPU, go on where there are no locks
                import fcntl

                fcntl.lockf(file, fcntl.LOCK_SH)
            content = read_input(path, file)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from None
    if content.startswith(_BYTE_ORDER_MARKS):
        on_fault("it starts with a byte-order mark, on which StarPU aborts")
        text = decode(content)
    else:  # StarPU writes ASCII, and any other byte is in a comment or is damage that the parser will name
        text = content.decode(errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_numbers(path: Path, on_fault: OnFault) -> str:
    """As `read_text`, with decimal points where the file has decimal commas outside its comments."""
    text = read_text(path, on_fault)
    for comma in re.finditer(r",\d", text):
        earliest = max(comma.start() - _LONGEST_COMMENT, 0)
        line_so_far = text[earliest : comma.start()].rpartition("\n")[2]
        if "#" not in line_so_far:
            on_fault("it has decimal commas, on which StarPU aborts")
            return text.replace(",", ".")
    return text
