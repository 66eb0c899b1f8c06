"""Jinja: render a table of n rows."""

import jinja2

from perfmodels.calibration import kernel

TEMPLATE = "{% for row in rows %}<td>{{ row.name | title }}{{ row.cost | round(2) }}{% endfor %}"

SIZE = 900_007


def setup(n):
    return ([{"name": f"item <{i}>", "cost": i / 7} for i in range(n)],)


@kernel(setup=setup)
def job(rows):
    return jinja2.Template(TEMPLATE, autoescape=True).render(rows=rows)
