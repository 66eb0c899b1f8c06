"""The text of a version 45 file, and what StarPU 1.3's tools print for one. Scripts depend on every byte of these."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from perfmodels.common.text import counted, printable
from perfmodels.starpu.model import KINDS, VERSION, Block, Comb, ModelFile, Regression, Rows

_MOST_IMPLEMENTATIONS = 4  # that Debian's build reads
_LONGEST_NAME = 31  # characters; the tools cut a block's name to their buffer
_XML_TYPES = {"opencl": "OpenCL"}


def real(value: float) -> str:
    """As C's %e, which shows the sign of a NaN."""
    return "-nan" if math.isnan(value) and math.copysign(1, value) < 0 else f"{value:e}"


def _reals(*values: float) -> str:
    return "\t".join(f"{real(value):<15}" for value in values)


def _formatted(template: str, rows: Rows, *fields: str) -> list[str]:
    """One line a row. `template` takes the flops as its one %s: they alone can be NaN, whose sign Python drops."""
    columns = [rows[field].tolist() for field in fields]
    if "flops" in fields and np.isnan(rows["flops"]).any():
        columns[fields.index("flops")] = list(map(real, rows["flops"].tolist()))
    else:
        template = template.replace("%-15s", "%-15e").replace("%s", "%e")
    return [template % row for row in zip(*columns, strict=True)]


def _name(comb: Comb, number: int, implementation: int) -> str:
    return f"{comb.name}_impl{implementation} (Comb{number})"


class _SeenBlock(NamedTuple):
    """A block as StarPU's tools see it."""

    name: str
    block: Block
    rows: Rows
    """Those that it reads, backwards, as it lists them."""


def _as_starpu_reads(model: ModelFile) -> Iterator[tuple[int, Comb, list[_SeenBlock]]]:
    """Each combination that it reads, after its number and with its blocks."""
    for number, comb in enumerate(model.combs):
        if comb.hidden:
            continue
        seen = [
            _SeenBlock(_name(comb, number, index)[:_LONGEST_NAME], block, block.rows[: block.shown][::-1])
            for index, block in enumerate(comb.blocks[:_MOST_IMPLEMENTATIONS])
        ]
        yield number, comb, seen


def file_text(model: ModelFile) -> str:
    lines = ["# Performance Model Version", str(VERSION), "", "# number of combinations", str(len(model.combs))]
    for number, comb in enumerate(model.combs):
        lines += ["", f"# COMB_{number}: number of devices", str(len(comb.devices))]
        for device in comb.devices:
            lines += [
                f"# {device.kind}: type, id, cores",
                str(KINDS.index(device.kind)),
                str(device.id),
                str(device.cores),
            ]
        lines += ["# number of implementations", str(len(comb.blocks))]
        for index, block in enumerate(comb.blocks):
            lines += [f"# Model for {_name(comb, number, index)}", *_block_text(block)]
    return "\n".join([*lines, "", ""])


def _block_text(block: Block) -> list[str]:
    fit = block.regression
    coefficients = ["# number of coefficients", "0"]
    if block.coefficients:
        header = "\t".join(["# n", "intercept", *block.terms])
        coefficients = [header, f"{len(block.coefficients)}\t{_reals(*block.coefficients)}"]
    return [
        "# number of entries",
        str(len(block.rows)),
        "# " + "\t".join(Regression._fields),
        f"{_reals(*fit[:6])}\t{fit.n}\t{fit.minx:<15}\t{fit.maxx:<15}",
        "# a\tb\tc",
        _reals(*block.abc),
        *coefficients,
        "# hash\tsize\tflops\tmean (us)\tdev (us)\tsum\tsum2\tn",
        *_formatted("%08x\t%-15d\t%-15s\t%-15e\t%-15e\t%-15e\t%-15e\t%d", block.rows, *(block.rows.dtype.names or ())),
    ]


def display(
    model: ModelFile, combs: Sequence[int], parameter: str | None, footprint: int | None, debug_prefix: str
) -> list[str]:
    """starpu_perfmodel_display, for the combinations with these numbers."""
    lines = []
    for number, _, blocks in _as_starpu_reads(model):
        if number in combs:
            for seen in blocks:
                lines += _display_block(seen, parameter, footprint, debug_prefix)
    return lines


def _display_block(seen: _SeenBlock, parameter: str | None, footprint: int | None, debug_prefix: str) -> list[str]:
    name, block, all_rows = seen
    rows = all_rows if footprint is None else all_rows[all_rows["footprint"] == footprint]
    lines = [f"# performance model for {name}"] if block.regression.n or len(all_rows) else []
    values = dict(zip("abc", block.abc, strict=True), alpha=block.regression.alpha, beta=block.regression.beta)
    if parameter in values:
        return [*lines, real(values[parameter])]
    if parameter == "path-file-debug":
        return [*lines, f"{debug_prefix}.{name}.debug"]
    if parameter:
        return lines + _formatted("%-15e", rows, "mean" if parameter == "mean" else "dev")
    lines += _fits(block, values)
    if len(all_rows):
        lines.append("# hash\t\tsize\t\tflops\t\tmean (us)\tstddev (us)\t\tn")
    fields = ("footprint", "size", "flops", "mean", "dev", "n")
    return lines + _formatted("%08x\t%-15d\t%-15s\t%-15e\t%-15e\t%d", rows, *fields)


def _fits(block: Block, values: dict[str, float]) -> list[str]:
    lines = [f"\tRegression : #sample = {block.regression.n}"] if block.regression.n else []
    for present, title, names in (
        (block.has_power, "Linear: y = alpha size ^ beta", ("alpha", "beta")),
        (block.has_offset_power, "Non-Linear: y = a size ^b + c", "abc"),
    ):
        if present and block.regression.wide_enough:
            lines += [f"\t{title}", *(f"\t\t{name} = {real(values[name])}" for name in names)]
    return lines


def xml(model: ModelFile, symbol: str) -> list[str]:
    """starpu_perfmodel_display -x"""
    every = [block for _, _, blocks in _as_starpu_reads(model) for _, block, _ in blocks]
    # The file does not say what type of model it is, so the tool goes by the first block that has anything.
    telling = next((b for b in every if b.coefficients or b.has_offset_power or b.has_power or len(b.rows)), Block())
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<!DOCTYPE StarPUPerfmodel SYSTEM "starpu-perfmodel.dtd">',
        f"<!-- symbol {printable(symbol).replace('--', '- -').replace('--', '- -')} -->",  # two would end the comment
        "<!-- All times in us -->",
        f'<perfmodel version="{VERSION}">',
    ]
    entry = (
        '      <entry footprint="%08x" size="%d" flops="%s" mean="%e" deviation="%e" sum="%e" sum2="%e" nsample="%d"/>'
    )
    for _, comb, blocks in _as_starpu_reads(model):
        lines.append("  <combination>")
        for device in comb.devices:
            cores = f' ncores="{device.cores}"' if device.kind == "cpu" else ""
            lines.append(
                f'    <device type="{_XML_TYPES.get(device.kind, device.kind.upper())}" id="{device.id}"{cores}/>'
            )
        for index, (name, block, rows) in enumerate(blocks):
            lines += [f'    <implementation id="{index}">', f"      <!-- {name} -->"]
            lines += [f"      {line}" for line in _xml_fit(block, telling)]
            lines += [*_formatted(entry, rows, *(rows.dtype.names or ())), "    </implementation>"]
        lines.append("  </combination>")
    return [*lines, "</perfmodel>"]


def _xml_fit(block: Block, telling: Block) -> list[str]:
    if telling.coefficients:
        return ['<ml_regression constant="nan"/>']
    if telling.has_offset_power:
        a, b, c = map(real, block.abc)
        return ["<!-- time = a size ^b + c -->", f'<nl_regression a="{a}" b="{b}" c="{c}"/>']
    if telling.has_power:
        fit = block.regression
        reals = " ".join(f'{name}="{real(value)}"' for name, value in zip(fit._fields[:6], fit, strict=False))
        counts = f'nsample="{fit.n}" minx="{fit.minx}" maxx="{fit.maxx}"'
        return ["<!-- time = alpha size ^ beta -->", f"<l_regression {reals} {counts}/>"]
    return []


def combinations(model: ModelFile, symbol: str) -> list[str]:
    """starpu_perfmodel_plot -lc"""
    lines = [f"Model <{printable(symbol)}>"]
    for number, comb in enumerate(model.combs):
        lines.append(f"\tComb {number}: {counted(len(comb.devices), 'device')}")
        lines += [
            f"\t\tDevice {i}: type: {d.kind} - devid: {d.id} - ncores: {d.cores}" for i, d in enumerate(comb.devices)
        ]
    return lines


def records(model: ModelFile, symbol: str, combs: Sequence[int]) -> list[str]:
    """The timing records of starpu_perfmodel_recdump, which has only implementation 0."""
    lines = []
    for number, comb, blocks in _as_starpu_reads(model):
        if not blocks or number not in combs:
            continue
        for footprint, size, flops, mean, dev, _sum, _sum2, n in blocks[0].rows.tolist():
            lines += [f"Model: {printable(symbol)}", f"Architecture: {comb.name}"]
            lines += [f"Footprint: {footprint:08x}", f"Size: {size}"]
            if not math.isnan(flops):
                lines.append(f"Flops: {flops:<15e}")
            lines += [f"Mean: {mean:<15e}", f"Stddev: {dev:<15e}", f"Samples: {n}", ""]
    return lines
