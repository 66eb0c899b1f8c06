"""`[tool.perfmodels]` in a project's `pyproject.toml`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from perfmodels.common.units import parse_threshold
from perfmodels.errors import DataError


class _Table(msgspec.Struct, rename="kebab", forbid_unknown_fields=True):
    fail_above: str | None = None
    build: str | None = None
    thresholds: dict[str, str] = {}


class ProjectSettings(NamedTuple):
    """Thresholds are fractions."""

    fail_above: float | None
    build: str | None
    thresholds: Mapping[str, float]


def project_settings(folder: Path) -> ProjectSettings:
    """From the nearest such file in this folder or above it."""
    path = next(filter(Path.is_file, (one / "pyproject.toml" for one in (folder, *folder.parents))), None)
    try:
        document = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        table = msgspec.convert(document.get("tool", {}).get("perfmodels", {}), _Table)
        thresholds = {pattern: parse_threshold(text) for pattern, text in table.thresholds.items()}
        return ProjectSettings(parse_threshold(table.fail_above) if table.fail_above else None, table.build, thresholds)
    except (ValueError, msgspec.ValidationError, DataError) as error:
        raise DataError(
            f"[tool.perfmodels] in {path} cannot be read: {str(error).rstrip('.')}. It may have "
            'fail-above = "10%", build = "make" and thresholds = { "test_import*" = "25%" }.'
        ) from None
