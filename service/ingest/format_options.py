"""What a user can say about a file's format. The web process imports this: no polars here."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt, field_validator

from model_core.model.record import Record


class FormatOptions(Record):
    delimiter: Annotated[str, Field(pattern=r"^([\t !#-/:-@\[-`{-~]|tab|\\t)$")] | None = None
    """The character between a text file's cells, or `tab`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: Annotated[str, Field(pattern=r"^[\w -]{1,40}$")] | None = None
    """A text file's encoding, such as `utf-8`, `cp1250` or `shift_jis`."""
    sheet: Annotated[str, Field(max_length=100)] | Annotated[StrictInt, Field(ge=1)] | None = None
    """A workbook's sheet: its name, or its number from 1."""

    @field_validator("delimiter")
    @classmethod
    def _spell_out_tab(cls, delimiter: str | None) -> str | None:
        return "\t" if delimiter in ("tab", "\\t") else delimiter
