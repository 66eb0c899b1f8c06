"""The terms that a user has chosen for a symbol, as a line of text in its folder."""

from pathlib import Path

from perfmodels.common.files import write_atomically

# Hidden, since every other name in a symbol's folder is a host's.
_FILE = ".terms"


def remembered_terms(symbol_folder: Path) -> str | None:
    path = symbol_folder / _FILE
    return path.read_text(encoding="utf-8-sig", errors="replace").strip() or None if path.is_file() else None


def remember_terms(symbol_folder: Path, terms: str | None) -> None:
    """None forgets them."""
    path = symbol_folder / _FILE
    if terms is None:
        path.unlink(missing_ok=True)
    else:
        write_atomically(path, f"{terms}\n".encode())
