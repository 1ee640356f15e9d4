"""The service's own errors, beside `model_core.errors.InvalidInput`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from model_core.errors import RiskserveError


class Unauthenticated(RiskserveError):
    pass


class Forbidden(RiskserveError):
    pass


class NotFound(RiskserveError):
    pass


class Conflict(RiskserveError):
    pass


class TooLarge(RiskserveError):
    pass


class Busy(RiskserveError):
    """A queue is full. The same request will do later."""


class Unavailable(RiskserveError):
    """The database, the disk or a worker is out of order."""


def storage_unavailable() -> Unavailable:
    message = "The database cannot be reached, or the disk is full. Try again shortly."
    return Unavailable("storage_unavailable", message)


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"This needs riskserve's `{extra}` extra. In a clone: pip install '.[{extra}]'"
        raise Unavailable("missing_extra", message) from error


def as_failure(error: RiskserveError) -> dict[str, Any]:
    """The fields of `schemas.common.Failure`."""
    faults = [
        {name: value for name, value in asdict(problem).items() if value not in (None, ())}
        for problem in error.problems
    ]
    return {"code": error.code, "detail": error.message, "errors": faults}
