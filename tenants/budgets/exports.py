"""A statement as a CSV file or a workbook. What people typed stays text in both."""

import csv
import io
import re
from collections.abc import Iterator
from decimal import Decimal

from django.http import HttpResponse
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from tenants.budgets import money, prices
from tenants.budgets.models import Kind, Treatment
from tenants.budgets.statements import Statement

# With their widths in a workbook.
COLUMNS = {
    **{"Statement": 10, "State": 8, "Kind": 14, "For": 11, "Tenant id": 9, "Tenant": 24, "Cluster": 12},
    **{"Namespace": 22, "Resource": 18, "Quantity": 14, "Unit": 11, "Price": 10, "Treatment": 26, "Grant id": 9},
    **{"Paid by": 30, "Grant reference": 18, "Share %": 9, "Amount": 14, "Currency": 9, "Note": 40},
}
_FORMULA = re.compile(r"[=+\-@\t\r\n＝＋－＠]")
_NOT_IN_XML = re.compile("[\ufffe\uffff]")
Cell = str | int | Decimal | None


def _rows(statement: Statement) -> Iterator[list[Cell]]:
    """Costs are positive, and the amounts add up to the statement's total."""
    month, treatments, kinds = statement.month, dict(Treatment.choices), dict(Kind.choices)
    common = {"Statement": f"{month.first_day:%Y-%m}", "State": month.state, "Currency": month.currency}

    def row(cells: dict[str, Cell]) -> list[Cell]:
        return list(map((common | cells).get, COLUMNS))

    for line in statement.lines.iterator(2000):
        yield row(
            {
                "Kind": "Late data" if line.is_late else "Use",
                "For": f"{line.period:%Y-%m}",
                "Tenant id": line.tenant_id,
                "Tenant": line.tenant_name,
                "Cluster": line.cluster,
                "Namespace": line.namespace,
                "Resource": line.resource,
                "Quantity": Decimal(f"{line.hours:.6f}"),
                "Unit": prices.unit(line.resource),
                "Price": None if line.price is None else Decimal(money.price_text(line.price)),
                "Treatment": treatments[line.treatment],
                "Grant id": line.grant_id,
                "Paid by": line.paid_by,
                "Grant reference": line.grant_reference,
                "Share %": line.percent,
                "Amount": line.amount,
            }
        )
    for entry in statement.entries:
        yield row(
            {
                "Kind": kinds[entry.kind],
                "For": str(entry.day),
                "Tenant id": int(entry.path.split("/")[-2]),
                "Tenant": entry.tenant_name,
                "Grant id": entry.grant_id,
                "Paid by": entry.paid_by,
                "Grant reference": entry.grant_reference,
                "Amount": -entry.amount,
                "Note": entry.note,
            }
        )


def _for_csv(cell: Cell) -> Cell:
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def as_csv(statement: Statement) -> bytes:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe before it."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    writer.writerows(map(_for_csv, row) for row in _rows(statement))
    # Without the byte order mark, Excel does not read it as UTF-8.
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(statement: Statement) -> bytes:
    book = Workbook(write_only=True)
    sheet = book.create_sheet(str(statement.month))
    sheet.freeze_panes = "A2"
    for number, width in enumerate(COLUMNS.values(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = width

    def cell(column: str, value: Cell) -> object:
        if value in (None, ""):
            return None
        made = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", value) if isinstance(value, str) else value)
        if isinstance(value, str):
            made.data_type = "s"  # openpyxl takes text that starts with = for a formula
        elif column == "Amount":
            made.number_format = "#,##0.00"
        return made

    headings = [WriteOnlyCell(sheet, column) for column in COLUMNS]
    for heading in headings:
        heading.font = Font(bold=True)
    sheet.append(headings)
    for row in _rows(statement):
        sheet.append(list(map(cell, COLUMNS, row)))
    book.save(content := io.BytesIO())
    return content.getvalue()


FORMATS = {
    "csv": (as_csv, "text/csv"),
    "xlsx": (as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def download(statement: Statement, extension: str) -> HttpResponse:
    write, content_type = FORMATS[extension]
    disposition = f'attachment; filename="statement-{statement.month.first_day:%Y-%m}.{extension}"'
    return HttpResponse(write(statement), content_type=content_type, headers={"Content-Disposition": disposition})
