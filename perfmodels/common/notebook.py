"""What makes a result show as tables and a plot in a notebook."""

from collections.abc import Callable

_render: Callable[[object], str]


def set_renderer(render: Callable[[object], str]) -> None:
    """The views lie above the results that they draw, so the package's root hands their renderer down."""
    global _render
    _render = render


class Shown:
    """A base for results that Jupyter shows as HTML."""

    def _repr_html_(self) -> str:
        return _render(self)
