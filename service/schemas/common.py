"""What many requests and replies share."""

from typing import Annotated

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from model_core.errors import Problem

_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
LARGEST_VERSION = 2**31 - 1


def _explain_name(name: object, check: ValidatorFunctionWrapHandler) -> object:
    try:
        return check(name)
    except ValidationError:
        message = "a model's name has 1 to 64 letters, digits, `.`, `_` or `-`, and no spaces"
        raise ValueError(message + ", and starts with a letter or a digit") from None


ModelName = Annotated[str, Field(pattern=_NAME_PATTERN)]
NewModelName = Annotated[ModelName, WrapValidator(_explain_name)]
VersionNumber = Annotated[int, Field(strict=True, ge=1, le=LARGEST_VERSION)]


class Reply(BaseModel):
    """A client ignores fields that it does not know, so that later releases may add some."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Failure(Reply):
    code: str
    """Stable: programs may branch on it."""
    detail: str
    errors: list[Problem] = Field(default_factory=list)


class ProblemDetails(Failure):
    """An error, as RFC 9457 describes."""

    type: str = "about:blank"
    title: str
    status: int


class Health(Reply):
    status: str
