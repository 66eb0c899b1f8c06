"""What makes a result answer for itself in a notebook, although the code for that lies in higher layers."""

import importlib
from typing import Any


def from_above(module: str, name: str) -> Any:
    """A function of a layer that the caller may not import. Its module is loaded only now."""
    return getattr(importlib.import_module(f"perfmodels.{module}"), name)


class Shown:
    """A base for results that Jupyter shows as HTML."""

    def _repr_html_(self) -> str:
        return str(from_above("views.notebook", "html")(self))
