"""ElementTree: parse a document and write it again."""

from xml.etree import ElementTree

from perfmodels.calibration import kernel

SIZE = 900_001


def setup(n):
    return ("<a>" + "".join(f'<b id="{i}"><c>{i * 31}</c></b>' for i in range(n)) + "</a>",)


@kernel(setup=setup)
def job(text):
    return ElementTree.tostring(ElementTree.fromstring(text))
