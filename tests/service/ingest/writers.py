"""Rows as the bytes of a file."""

import csv
import io

import openpyxl
import polars as pl
import xlwt


def text(rows, delimiter=",", end="\n", decimal=".", missing="", **dialect):
    def spell(cell):
        if isinstance(cell, float):
            return str(cell).replace(".", decimal)
        return missing if cell is None else cell

    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator=end, **dialect)
    writer.writerows(map(spell, row) for row in rows)
    return out.getvalue()


def saved(save):
    out = io.BytesIO()
    save(out)
    return out.getvalue()


def xlsx(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    return saved(book.save)


def frame(rows):
    return pl.DataFrame(rows[1:], schema=rows[0], orient="row", infer_schema_length=None)
