"""A page for people, as plain text, Markdown or HTML."""

import contextlib
import html
from collections.abc import Iterable, Iterator, Mapping, Sequence

from perfmodels.common.text import printable
from perfmodels.views import tables


class Page:
    """Headings, lines and tables, escaped and laid out for a terminal or for Markdown."""

    def __init__(self, markdown: bool) -> None:
        self.markdown = markdown
        self._lines: list[str] = []
        self._close = -1

    def _gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str, level: int) -> None:
        self._gap()
        self._lines += [f"{'#' * (level + 1)} {tables.markdown_text(text)}", ""] if self.markdown else [printable(text)]

    def line(self, text: str, depth: int = 1) -> None:
        indent = "  " * depth
        self._lines.append(f"{indent[2:]}- {tables.markdown_text(text)}" if self.markdown else indent + printable(text))

    def paragraph(self, text: str, close: bool = False) -> None:
        """In plain text, `close` ones follow each other without a gap."""
        if self.markdown or not (close and self._close == len(self._lines)):
            self._gap()
        self._lines.append(tables.markdown_text(text) if self.markdown else printable(text))
        self._close = len(self._lines) if close else -1

    @contextlib.contextmanager
    def folded(self, title: str, shut: bool) -> Iterator[None]:
        """A section that a reader of Markdown can open and shut."""
        if not self.markdown:
            self.heading(title, 2)
            yield
            return
        self._gap()
        self._lines += [f"<details{' open' * (not shut)}><summary>{html.escape(printable(title))}</summary>", ""]
        yield
        self._gap()
        self._lines.append("</details>")

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[str]], left: Iterable[int] = ()) -> None:
        self._gap()
        indent = "" if self.markdown else "  "
        lines = tables.readable(headers, rows, self.markdown, left).split("\n")
        self._lines += [*(indent + line for line in lines), ""]

    def columns(self, columns: Mapping[str, Sequence[str]]) -> None:
        """A table of numbers, which may be long."""
        if max(map(len, columns.values())) <= tables.LONG:
            self.table(list(columns), zip(*columns.values(), strict=True))
            return
        self._gap()
        lines = tables.long(list(columns), list(columns.values()), self.markdown)
        self._lines += ["\n".join(lines) if self.markdown else "  " + "\n  ".join(lines), ""]

    def text(self) -> str:
        return "\n".join(self._lines).rstrip()


class HtmlPage(Page):
    """For a notebook, which cannot fold a table of a million rows."""

    _MOST_ROWS = 60

    def __init__(self) -> None:
        super().__init__(markdown=False)

    def _add(self, tag: str, text: str, style: str = "") -> None:
        self._lines.append(f"<{tag}{style}>{_escaped(text)}</{tag}>")

    def heading(self, text: str, level: int) -> None:
        self._add(f"h{level + 2}", text)

    def line(self, text: str, depth: int = 1) -> None:
        self._add("div", text, f' style="margin-left: {depth - 1}em"')

    def paragraph(self, text: str, close: bool = False) -> None:
        self._add("p", text)

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[str]], left: Iterable[int] = ()) -> None:
        every, texts = list(rows), set(left)
        shown = every[:: len(every) // self._MOST_ROWS + 1]

        def row(tag: str, cells: Sequence[str]) -> str:
            sides = ("left" if column in texts else "right" for column in range(len(cells)))
            parts = (f'<{tag} style="text-align: {s}">{_escaped(c)}</{tag}>' for s, c in zip(sides, cells, strict=True))
            return f"<tr>{''.join(parts)}</tr>"

        self._lines += [
            "<table>",
            f"<thead>{row('th', headers)}</thead>",
            *(row("td", one) for one in shown),
            "</table>",
        ]
        if len(shown) < len(every):
            self.line(f"{len(shown)} of {len(every):,} rows are shown.")

    def columns(self, columns: Mapping[str, Sequence[str]]) -> None:
        self.table(list(columns), zip(*columns.values(), strict=True))


def _escaped(text: str) -> str:
    # In a span of its own, or a notebook would typeset what lies between two dollar signs.
    return html.escape(printable(text)).replace("$", "<span>$</span>")


def page_for(format: str) -> Page:
    return HtmlPage() if format == "html" else Page(markdown=format == "markdown")
