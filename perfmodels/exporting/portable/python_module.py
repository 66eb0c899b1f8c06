"""A predictor as a Python module."""

import pprint
from importlib import resources

from perfmodels.exporting.portable.document import Document, provenance

_HEAD = '''"""A performance model. It needs Python 3.10 or later, and only the standard library.

predict(size), interval(size) and extrapolates(size) are for the architecture that fastest(size) names, unless they are
given arch=. Several parameters go by name, as in predict(m=64, n=8). MODEL.ranges has what was measured.
"""
'''
_TAIL = """
MODEL = ExportedModel(_DOCUMENT)
ARCHITECTURES = MODEL.architectures
PARAMETERS = MODEL.parameters
predict = MODEL.predict
interval = MODEL.interval
extrapolates = MODEL.extrapolates
fastest = MODEL.fastest
"""


def as_python(document: Document) -> str:
    comments = [" ".join(["#", words, *map(ascii, texts)]) for words, *texts in provenance(document)]
    runtime = resources.files(__package__).joinpath("runtime.py").read_text(encoding="utf-8")
    code = runtime[runtime.index("import ") :]
    data = pprint.pformat(document, width=120, compact=True, sort_dicts=False)
    return "\n".join([_HEAD, *comments, "", code, "", f"_DOCUMENT: dict[str, Any] = {data}", _TAIL])
