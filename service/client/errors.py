"""What the client raises, beside `InvalidInput` for what it cannot even send."""

from collections.abc import Iterable
from typing import Self

import httpx
from pydantic import ValidationError

from model_core.errors import Problem, RiskserveError
from service.error_text import in_full
from service.schemas.common import Failure


class Unreachable(RiskserveError):
    """No answer came."""


class ServiceError(RiskserveError):
    """The service answered with an error. `problems` name each field and row."""

    def __init__(
        self, status: int, code: str, message: str, problems: Iterable[Problem] = ()
    ) -> None:
        super().__init__(code, message, problems)
        self.status = status
        self.args = (status, *self.args)

    def __str__(self) -> str:
        return in_full(self)

    @classmethod
    def of_failure(cls, status: int, failure: Failure) -> Self:
        return cls(status, failure.code, failure.detail, failure.errors)

    @classmethod
    def of_response(cls, response: httpx.Response) -> Self:
        status = response.status_code
        try:
            return cls.of_failure(status, Failure.model_validate_json(response.read()))
        except ValidationError:
            message = f"The reply (HTTP {status}) is not one of riskserve's. Check the URL."
            return cls(status, "unexpected_reply", message)
