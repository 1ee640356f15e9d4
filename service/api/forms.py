"""A multipart form, streamed. Starlette's parser would first copy the file to a shared folder."""

from collections.abc import AsyncIterator
from io import BytesIO
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from model_core.errors import InvalidInput
from service.api.spooling import spool
from service.ingest.json_body import LIGHT_BYTES

_MOST_FIELDS = 50


async def read_form(
    chunks: AsyncIterator[bytes], boundary: bytes, file: BinaryIO
) -> dict[str, str]:
    """Write out the part named `file`, and return the other fields that are not empty."""
    form = _Form(file)
    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": form.add_to_header,
                "on_header_value": form.add_to_header,
                "on_header_end": form.end_header,
                "on_part_data": form.add_data,
                "on_part_end": form.end_part,
                "on_end": form.end,
            },
        )
        await spool(chunks, parser.write)
    except FormParserError:
        form.is_complete = False
    if not form.is_complete:
        raise _refusal("body", "The form is malformed or was cut short. Send it again.")
    if form.parts.pop("file", None) is None:
        raise _refusal("file", "Attach the table as `file`. With curl: -F file=@export.csv")
    texts = {name: part.getvalue().decode(errors="replace") for name, part in form.parts.items()}
    return {name: text for name, text in texts.items() if text}


class _Form:
    def __init__(self, file: BinaryIO) -> None:
        self.parts: dict[str, BytesIO] = {}
        self.is_complete = False
        self._file = file
        self._header = b""
        self._size = 0
        self._target: BinaryIO | None = None

    def add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]
        self._count(end - start)

    def end_header(self) -> None:
        header, self._header = self._header, b""
        if header.lower().startswith(b"content-disposition"):
            name = parse_options_header(header)[1].get(b"name", b"").decode(errors="replace")
            if name in self.parts or len(self.parts) == _MOST_FIELDS:
                message = "Send one file and each field once. Write a list as JSON: [1, 2]."
                raise _refusal("body", message)
            self.parts[name] = BytesIO()
            self._target = self._file if name == "file" else self.parts[name]

    def add_data(self, data: bytes, start: int, end: int) -> None:
        if self._target is None:
            raise FormParserError
        self._target.write(memoryview(data)[start:end])
        if self._target is not self._file:
            self._count(end - start)

    def end_part(self) -> None:
        self._target = None

    def end(self) -> None:
        self.is_complete = True

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > LIGHT_BYTES:
            raise _refusal("file", "Apart from the field named `file`, a form may hold 1 MiB.")


def _refusal(field: str, message: str) -> InvalidInput:
    return InvalidInput.about(field, "invalid_request", message)
