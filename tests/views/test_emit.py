"""The table of views names its code in text, which no static tool checks."""

from pkgutil import resolve_name

import pytest

from perfmodels.views.data.encoding import Encoder
from perfmodels.views.emit import _VIEWS


@pytest.mark.parametrize("view", _VIEWS.values(), ids=_VIEWS)
def test_every_view_exists(view):
    assert callable(resolve_name(f"perfmodels.views.text.{view.text}:write"))
    assert all(callable(getattr(view.encoder(), name)) for name in Encoder._fields)
