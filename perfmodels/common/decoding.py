"""Bytes to text, for files that other programs wrote in an encoding that they do not state."""

import sys

# Without such a list, the µ of a short table is taken for a letter of almost any code page.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "cp932")


def decode(content: bytes, encoding: str | None = None) -> str:
    """Return the text of a file with its line ends as they are.

    Example:
        >>> decode("gemm,1.5 µs".encode("cp1252"))
        'gemm,1.5 µs'
    """
    import chardet

    if not encoding:
        # All of it is examined, since the first letter that is not ASCII may be in the last line.
        found = chardet.detect(content, include_encodings=_ENCODINGS, no_match_encoding="utf-8", max_bytes=sys.maxsize)
        encoding = found["encoding"]
    return content.decode(encoding or "utf-8", errors="replace")
