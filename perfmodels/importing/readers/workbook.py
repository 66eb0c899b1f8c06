"""A sheet of an .xlsx workbook, which is read as the CSV that a spreadsheet would save of it."""

import csv
import dataclasses
import datetime
import io
import warnings
import zipfile
from typing import Any

from perfmodels.common.files import LARGEST_INPUT
from perfmodels.common.text import listed, quoted
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.reader import BINARY, Hints, Reader, Reading, Report, Undecided
from perfmodels.importing.tables import reader as any_table


def read(document: Document, hints: Hints) -> list[Report]:
    sheets = {title: Document.of_text(document.name, text) for title, text in _sheets(document.content, hints.sheet)}
    tables = [title for title, sheet in sheets.items() if any_table.READER.recognises(sheet)] or list(sheets)[:1]
    if len(tables) > 1:
        choices = [Reading(f"For the sheet {quoted(title)}", ["--sheet", title]) for title in tables]
        raise Undecided("several of its sheets hold tables.", choices)
    reports = [report for title in tables for report in any_table.read(sheets[title], hints)]
    return [dataclasses.replace(report, layout="workbook") for report in reports]


def _sheets(content: bytes, wanted: str | None) -> list[tuple[str, str]]:
    """The title and the text of each, or only of the wanted one. A formula counts by its last value."""
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > LARGEST_INPUT:
            raise DataError("it unpacks to more than the limit of 512 MiB. Save the sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and charts
            sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
            if wanted is not None and wanted not in (titles := [sheet.title for sheet in sheets]):
                raise DataError(f"it has no sheet {quoted(wanted)}. Its sheets are: {listed(titles)}.")
            return [(sheet.title, _as_csv(sheet)) for sheet in sheets if wanted in (None, sheet.title)]
    except DataError:
        raise
    except Exception as error:  # the library passes on whatever its parsers raise
        raise DataError(f"the workbook is damaged ({error}). Save it again, or save the sheet as CSV.") from None


def _as_csv(sheet: Any) -> str:
    sheet.reset_dimensions()  # some programs state far too many rows, or too few
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in sheet.iter_rows(values_only=True):
        writer.writerow(map(_cell, row))
        if text.tell() > LARGEST_INPUT:
            raise DataError("its cells take more than the limit of 512 MiB. Copy the table to a new sheet.")
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()} s"
    return f"{value:.15g}" if isinstance(value, float) else value  # the digits that a spreadsheet keeps


def recognises(document: Document) -> bool:
    return document.content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in document.content


READER = Reader("xlsx", recognises, read, precedence=BINARY)
