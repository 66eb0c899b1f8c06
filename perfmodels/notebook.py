"""What makes a result show as tables and a plot in a notebook."""

import importlib


class Shown:
    def _repr_html_(self) -> str:
        # By name: the views import the results, so this cannot be an import statement.
        html: str = importlib.import_module("perfmodels.views.notebook").html(self)
        return html
