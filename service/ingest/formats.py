"""What a file is, by its first bytes. Uploads have no name."""

import re
from contextlib import suppress
from typing import Literal

import puremagic

from model_core.errors import InvalidInput
from service.ingest.refusals import unreadable

Format = Literal["xlsx", "xls", "parquet", "sav", "por", "dta", "sas7bdat", "xport"]

SIGNATURE_BYTES = 4096
_READ: dict[Format, bytes] = {
    "xlsx": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "sav": rb"\$FL[23]@\(#\)",
    "por": rb".{40}ASCII SPSS PORT FILE",
    "dta": rb"<stata_dta>|[h-s][\x01\x02]\x01.",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
# Text formats, and those of statistics programs, which puremagic lacks or takes for others.
_NAMED = {
    "an ARFF file": rb"(?i)(\s*%[^\n]*\n)*+\s*@relation\s",
    "an R data file": rb"RD[XAB]\d\n|[XAB]\n\0\0\0[\x02\x03]",
    "an Arrow or Feather file": rb"ARROW1\0|FEA1",
    "an HL7 message": rb"\x0b?(MSH|FHS|BHS)\|\^~",
    "a DICOM image": rb"(?s).{128}DICM",
    "a PDF": rb"%PDF-",
    "an RTF document": rb"\{\\rtf",
    "an XML or HTML document": rb"(?i)\s*<(\?xml|!doctype|html|table|svg)",
}
_IN_ARCHIVE = {
    "xl/workbook.bin": "a binary Excel workbook (xlsb)",
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "content.xml": "an OpenDocument file (ods or odt)",
    "Index/Document.iwa": "an Apple Numbers or Pages file",
}
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|([\t-~]\0){4}|(\0[\t-~]){4}")


def binary_format(start: bytes) -> Format | None:
    return next((name for name, sign in _READ.items() if re.match(sign, start, re.DOTALL)), None)


def refuse_other_formats(start: bytes) -> None:
    for what, signature in _NAMED.items():
        if re.match(signature, start):
            raise _not_a_table(what)
    # Only binary files are looked up: many signatures are two letters, as a header may start.
    if b"\0" in start and not _WIDE_TEXT.match(start):
        with suppress(puremagic.PureError, IndexError):
            found = puremagic.magic_string(start)[0]
            kind = "a picture" if found.mime_type.startswith("image/") else "of another format"
            raise _not_a_table(f"{kind} ({found.extension[1:].upper() or '?'}: {found.name})")


def other_archive(members: list[str]) -> InvalidInput:
    known = (what for member, what in _IN_ARCHIVE.items() if member in members)
    return _not_a_table(next(known, "a zip archive"))


def _not_a_table(what: str) -> InvalidInput:
    return unreadable(f"The file is {what}, which cannot be read. Send the table as CSV or xlsx.")
