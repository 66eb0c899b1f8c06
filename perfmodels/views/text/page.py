"""A page for people. A view writes headings, lines and tables on one, and the page escapes and lays them out."""

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Sequence

from perfmodels.common.text import printable
from perfmodels.views.text.table import table_lines

Rows = Iterable[Sequence[str]]


class Page(ABC):
    """What a view can write, in any format. Users' text, such as a kernel's name, always stays text."""

    is_markdown = False

    def __init__(self) -> None:
        self._lines: list[str] = []

    def text(self) -> str:
        """Return all that has been written."""
        return "\n".join(self._lines).rstrip()

    @abstractmethod
    def heading(self, text: str, level: int) -> None:
        """Write a heading. Level 1 is the title."""

    @abstractmethod
    def line(self, text: str, depth: int = 1) -> None:
        """Write an item of a list, nested `depth` deep."""

    @abstractmethod
    def paragraph(self, text: str, close: bool = False) -> None:
        """Write a paragraph. In plain text, `close` ones follow each other without a blank line."""

    @abstractmethod
    def table(self, headers: Sequence[str], rows: Rows, left: Container[int] = (), indented: bool = True) -> None:
        """Write a table. The columns whose indices are in `left` are aligned to the left, and the rest to the right."""

    def gap(self) -> None:  # noqa: B027 (a page may have no way to show one)
        """Set the next lines apart from the last."""

    def command(self, text: str) -> None:
        """Write a command to paste."""
        self.line(text)

    @contextlib.contextmanager
    def folded(self, title: str, shut: bool) -> Iterator[None]:
        """Write a section. A reader of Markdown can open and shut it."""
        self.heading(title, 2)
        yield


class _AlignedPage(Page):
    """What plain text and Markdown share: blocks between blank lines, and tables of aligned columns."""

    _INDENT = ""

    @staticmethod
    @abstractmethod
    def _escaped(text: str) -> str: ...

    def _blank_line(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def gap(self) -> None:
        self._blank_line()

    def table(self, headers: Sequence[str], rows: Rows, left: Container[int] = (), indented: bool = True) -> None:
        cells = [[self._escaped(cell).strip() for cell in row] for row in rows]
        if headers and not headers[-1] and not any(row[-1] for row in cells):  # a column for remarks, without any
            headers, cells = headers[:-1], [row[:-1] for row in cells]
        lines = table_lines([self._escaped(header) for header in headers], cells, left, self.is_markdown)
        indent = self._INDENT if indented else ""
        self._blank_line()
        self._lines += [indent + f"\n{indent}".join(lines), ""]


class TextPage(_AlignedPage):
    """Plain text for a terminal."""

    _INDENT = "  "

    def __init__(self) -> None:
        super().__init__()
        self._end_of_close_paragraph: int | None = None

    @staticmethod
    def _escaped(text: str) -> str:
        return printable(text)

    def heading(self, text: str, level: int) -> None:
        self._blank_line()
        self._lines.append(printable(text))

    def line(self, text: str, depth: int = 1) -> None:
        self._lines.append(self._INDENT * depth + printable(text))

    def paragraph(self, text: str, close: bool = False) -> None:
        follows_close_one = self._end_of_close_paragraph == len(self._lines)
        if not (close and follows_close_one):
            self._blank_line()
        self._lines.append(printable(text))
        self._end_of_close_paragraph = len(self._lines) if close else None


class MarkdownPage(_AlignedPage):
    """GitHub's Markdown, for a pull request or a job's summary."""

    is_markdown = True

    @staticmethod
    def _escaped(text: str) -> str:
        text = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", printable(text))
        # At the start of a line, "- ", "+ ", "1. " and "1) " would open a list.
        text = re.sub(r"^(\s*)([-+])(?=\s|$)", r"\1\\\2", text)
        text = re.sub(r"^(\s*\d+)([.)])(?=\s|$)", r"\1\\\2", text)
        return _in_html(text, quote=False)

    def heading(self, text: str, level: int) -> None:
        self._blank_line()
        hashes = "#" * (level + 1)
        self._lines += [f"{hashes} {self._escaped(text)}", ""]

    def line(self, text: str, depth: int = 1) -> None:
        indent = "  " * (depth - 1)
        self._lines.append(f"{indent}- {self._escaped(text)}")

    def paragraph(self, text: str, close: bool = False) -> None:
        self._blank_line()
        self._lines.append(self._escaped(text))

    def command(self, text: str) -> None:
        self._blank_line()
        self._lines += [f"    {printable(text)}", ""]

    @contextlib.contextmanager
    def folded(self, title: str, shut: bool) -> Iterator[None]:
        opening = "<details>" if shut else "<details open>"
        self._blank_line()
        self._lines += [f"{opening}<summary>{_in_html(printable(title))}</summary>", ""]
        yield
        self._blank_line()
        self._lines.append("</details>")


class HtmlPage(Page):
    """HTML for a notebook."""

    _MOST_ROWS = 60  # a notebook cannot fold a table of a million rows, so a longer one is thinned evenly

    def heading(self, text: str, level: int) -> None:
        self._lines.append(_element(f"h{level + 2}", text))

    def line(self, text: str, depth: int = 1) -> None:
        self._lines.append(_element("div", text, f"margin-left: {depth - 1}em"))

    def paragraph(self, text: str, close: bool = False) -> None:
        self._lines.append(_element("p", text))

    def table(self, headers: Sequence[str], rows: Rows, left: Container[int] = (), indented: bool = True) -> None:
        all_rows = list(rows)
        stride = len(all_rows) // self._MOST_ROWS + 1
        shown = all_rows[::stride]
        self._lines += ["<table>", f"<thead>{_table_row('th', headers, left)}</thead>"]
        self._lines += [_table_row("td", row, left) for row in shown]
        self._lines.append("</table>")
        if len(shown) < len(all_rows):
            self.line(f"{len(shown)} of {len(all_rows):,} rows are shown.")


def _in_html(text: str, quote: bool = True) -> str:
    import html  # plain text, which is what most commands print, does not wait for it

    return html.escape(text, quote)


def _table_row(tag: str, cells: Sequence[str], left: Container[int]) -> str:
    elements = []
    for index, cell in enumerate(cells):
        side = "left" if index in left else "right"
        elements.append(_element(tag, cell, f"text-align: {side}"))
    return f"<tr>{''.join(elements)}</tr>"


def _element(tag: str, text: str, style: str | None = None) -> str:
    # A dollar sign gets a span of its own, or a notebook would typeset what lies between two of them.
    content = _in_html(printable(text)).replace("$", "<span>$</span>")
    opening = f'<{tag} style="{style}">' if style else f"<{tag}>"
    return f"{opening}{content}</{tag}>"
