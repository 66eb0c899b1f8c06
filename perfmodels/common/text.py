"""Small helpers for text that people read."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

# Apostrophes of the text's own count too, so that the guard can be taken off again.
_FORMULA = re.compile(r"'*+(?:\s*+[-=+@]|[\t\r])")


def printable(text: str) -> str:
    """Spell out control characters, so that a name can neither steer a terminal nor break a table."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode("ascii") for c in text)


def quoted(text: str) -> str:
    """A user's text as messages cite it."""
    return f"'{printable(text)}'"


def guarded(text: str) -> str:
    """For a CSV cell: with a leading apostrophe where a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """As in "1 entry" and "1,200 entries"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def listed(names: Iterable[str], limit: int = 12) -> str:
    """Join names with commas, cutting a long list short."""
    items = [printable(name) for name in names]
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def short_date(iso: str) -> str:
    """An ISO 8601 time for people, to the minute."""
    return f"{datetime.fromisoformat(iso).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def one_or_several(given: str | Iterable[str] | None, commas: bool = False) -> tuple[str, ...]:
    """An argument that may be a text or a list of them. With `commas`, those separate too."""
    if given is None:
        return ()
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    texts = [str(given)] if is_one else [str(text) for text in given]
    if commas:
        return tuple(part for text in texts for part in re.split(r"\s*,\s*", text))
    return tuple(texts)


def near_names(name: str, known: Iterable[str], limit: int = 5) -> list[str]:
    """The known names that `name` may be a slip for, or a part of."""
    import difflib

    wanted = name.casefold()
    candidates = sorted(set(known))
    close = difflib.get_close_matches(wanted, [candidate.casefold() for candidate in candidates], n=limit)
    found = [candidate for match in close for candidate in candidates if candidate.casefold() == match]
    found += [candidate for candidate in candidates if wanted in candidate.casefold()]
    return list(dict.fromkeys(found))[:limit]


def first_line(error: BaseException) -> str:
    """The first line of an error's message that is not blank and not a rule of equals signs."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip(" =")]
    return lines[0] if lines else type(error).__name__
