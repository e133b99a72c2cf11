"""Tables read without a service, and files to read."""

import io

import openpyxl
import xlwt

from app.settings import Settings
from app.tables.columns import Column
from app.tables.frame import read_frame
from app.tables.reader import open_table
from app.tables.sheet import Markers


def frame_of(table, wanted, *, missing=(), sheet=None, **settings):
    table = table.encode() if isinstance(table, str) else table
    columns = [Column(name=one) if isinstance(one, str) else one for one in wanted]
    opened = open_table(table, columns, Settings(**settings), sheet)
    return read_frame(opened, columns, Markers(missing))


def written(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def xlsx(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    return written(book.save)


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            sheet.write(i, j, value)
    return written(book.save)
