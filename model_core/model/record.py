"""The base of everything that is stored in a model file or given as an option."""

from typing import Annotated

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
)

from model_core.errors import Remedy

Label = StrictBool | StrictInt | StrictFloat | StrictStr
Number = Annotated[float, Field(strict=True)]
Count = Annotated[int, Field(ge=0, le=2**53)]
Probability = Annotated[float, Field(ge=0, le=1)]
Threshold = Annotated[float, Field(strict=True, gt=0, lt=1)]
Text = Annotated[str, Field(max_length=2_000)]


class Record(BaseModel):
    """Immutable, with finite numbers and no unknown fields."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        validate_by_name=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Notice(Record):
    """Something the user should know about a model that was trained all the same."""

    code: str
    message: str
    columns: tuple[str, ...] = ()
    remedies: tuple[Remedy, ...] = ()


class Study(Record):
    """What only the user can say about a model. Printed in its report."""

    population: Text | None = None
    intended_use: Text | None = None
    outcome_definition: Text | None = None
