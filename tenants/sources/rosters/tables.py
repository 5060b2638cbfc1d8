"""From an uploaded file to rows of text: CSV with any usual separator, or XLSX."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterable

import charset_normalizer

from tenants.org.errors import BadInput

MAX_BYTES = 8 * 2**20
MAX_UNPACKED_BYTES = 32 * 2**20
MAX_PEOPLE = 5000
MAX_LINES = 100_000  # spreadsheets save rows that were formatted and never filled
MAX_COLUMNS = 256
MAX_SHEETS = 30
SAMPLED_LINES = 200

# The rows that hold something, each with its line.
Table = list[tuple[int, list[str]]]


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput(f"A class list can have {MAX_BYTES // 2**20} MiB at most.", field="file")


def too_many() -> BadInput:
    return BadInput(f"A class list can have {MAX_PEOPLE:,} rows at most. Split it.", field="file")


def of_file(data: bytes, sheet: str = "") -> Table:
    check_size(len(data))
    if data.startswith(b"PK\x03\x04"):
        return _workbook(data, sheet)
    decoded = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or data.startswith((b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise BadInput("This is neither CSV nor XLSX. Save it as one of those, with no password.", field="file")
    return of_text(str(decoded))


def of_text(text: str) -> Table:
    check_size(len(text))
    lines = io.StringIO(text, newline="").readlines()
    separator = max("\t,;|", key=lambda candidate: _fit(lines[:SAMPLED_LINES], candidate))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    starts = itertools.chain([1], (reader.line_num + 1 for _ in itertools.count()))
    try:
        table = _filled(zip(starts, reader, strict=False))
    except csv.Error as error:
        raise BadInput(f"Line {reader.line_num}: this cannot be read as CSV: {error}.", field="file") from error
    for line, cells in table:
        if any("\0" in cell for cell in cells):
            raise BadInput(f"Line {line} holds a NUL character. Save the file again, as CSV in UTF-8.", field="file")
        if any("\n" in cell and cell.count("@") > 1 for cell in cells):
            raise BadInput(f"Line {line}: a quotation mark is not closed, and swallows the rows below.", field="file")
    return table


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """The right separator leaves addresses standing alone in their cells. Failing that, it makes the most cells."""
    cells = [cell.strip(" \"'\r\n") for line in lines for cell in line.split(separator)]
    return sum(cell.count("@") == 1 and not set(cell) & set("\t,;|") for cell in cells), len(cells)


def _filled(rows: Iterable[tuple[int, Iterable[object]]]) -> Table:
    table: Table = []
    for line, row in rows:
        cells = ["" if cell is None else str(cell).strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            table.append((line, cells))
        if line > MAX_LINES:
            raise BadInput(f"It runs past line {MAX_LINES:,}. Delete the empty rows below the list.", field="file")
        if len(table) > 2 * MAX_PEOPLE or len(cells) > 4 * MAX_PEOPLE:
            raise too_many()
    return table


def _workbook(data: bytes, wanted: str) -> Table:
    import openpyxl  # a fifth of a second, which no other request should pay at start-up

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_UNPACKED_BYTES:
            raise BadInput(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MiB.", field="file")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheets = {}
            if len(book.sheetnames) > MAX_SHEETS:
                raise BadInput(f"A workbook can have {MAX_SHEETS} sheets at most.", field="file")
            for sheet in book.worksheets:
                if sheet.title == wanted or (not wanted and sheet.sheet_state == "visible"):
                    sheet.reset_dimensions()  # some programs state them wrongly
                    rows = sheet.iter_rows(max_row=MAX_LINES + 1, max_col=MAX_COLUMNS, values_only=True)
                    sheets[sheet.title] = _filled((n, row if any(row) else ()) for n, row in enumerate(rows, 1))
    except BadInput:
        raise
    except Exception as error:  # a damaged workbook fails in the zip, XML or number parser, each in its own way
        raise BadInput("This cannot be read as an XLSX workbook. Save it again, or as CSV.", field="file") from error
    if wanted and not sheets:
        raise BadInput(f"The workbook has these sheets: {', '.join(book.sheetnames)}.", field="sheet")
    lists = [title for title, table in sheets.items() if any("@" in cell for _, cells in table for cell in cells)]
    if len(lists) > 1:
        raise BadInput(f"Several sheets hold addresses: {', '.join(lists)}. Say which to use.", field="sheet")
    return sheets[lists[0]] if lists else []
