"""The service's own errors, beside `model_core.errors.InvalidInput`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from model_core.errors import LimitExceeded, RiskserveError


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


class Unsupported(RiskserveError):
    """The body is packed in a way that cannot be read."""


class Busy(RiskserveError):
    """A queue is full. The same request will do later."""


class Unavailable(RiskserveError):
    """The database, the disk, the broker or a worker is out of order."""


def storage_unavailable(cause: str) -> Unavailable:
    return Unavailable("storage_unavailable", cause)


def broker_unavailable(fault: str) -> Unavailable:
    return Unavailable(
        "broker_unavailable", f"The job broker {fault}. Predictions are not affected."
    )


def out_of_memory() -> LimitExceeded:
    message = "The work ran out of memory. Use fewer rows or terms, or a larger machine."
    return LimitExceeded("out_of_memory", message)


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
