"""An unlabelled Kokkos kernel is named after its C++ type, which only the tool's text output demangles."""

import re

_LENGTH = re.compile(r"[1-9][0-9]{0,2}(?=[A-Za-z_])")


def demangled(name: str) -> str:
    """`5Scale` is Scale, and `N4blas5ScaleE` is blas::Scale. Templates and lambdas stay as they are."""
    nested = name.startswith("N") and name.endswith("E")
    rest, parts = name[1:-1] if nested else name, []
    while (length := _LENGTH.match(rest)) and (end := length.end() + int(length[0])) <= len(rest):
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    whole = not rest and (len(parts) > 1 if nested else len(parts) == 1)
    return "::".join(parts) if whole and all(map(str.isidentifier, parts)) else name
