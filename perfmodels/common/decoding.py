"""Bytes to text, for files that other programs wrote in an encoding that they do not state."""

# In the order of preference among those that fit equally well. cp932 is Shift-JIS as Windows writes it.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "utf_16_le", "utf_16_be"]

# "Chaos" is charset-normalizer's score for how unlike prose a text is, and a table of timings can score well above
# its default limit. This one only rules out what has a NUL for every other character, which scores 4.
_MOST_CHAOS = 3.5
_SAMPLED_BYTES = 32_768  # how much of a file's beginning is scored


def decode(content: bytes) -> str:
    """Return the text of a file, without its byte-order mark and with its line ends as they are.

    Args:
        content: Text in UTF-8, UTF-16, UTF-32, Windows-1252, Windows-1251 or Shift-JIS.

    Returns:
        The text, which is empty if the bytes are text in none of these encodings.

    Example:
        >>> decode("gemm,1.5 µs".encode("cp1252"))
        'gemm,1.5 µs'
    """
    from charset_normalizer import CharsetMatch, from_bytes

    def rank(match: CharsetMatch) -> tuple[bool, float, int]:
        # The library's own best() gives ties to Shift-JIS, in which the µ of Windows-1252 is a katakana.
        return match.encoding != "utf_8", match.chaos, _ENCODINGS.index(match.encoding)

    matches = from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        threshold=_MOST_CHAOS,
        steps=1,
        chunk_size=_SAMPLED_BYTES,
        preemptive_behaviour=False,  # a word such as "encoding" in a benchmark's name declares nothing
    )
    return str(min(matches, key=rank, default=""))
