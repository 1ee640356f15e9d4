"""The errors that every format shares."""

from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import PanicException

from model_core.errors import InvalidInput, LimitExceeded
from model_core.limits import MAX_FILE_BYTES


def unreadable(message: str) -> InvalidInput:
    return InvalidInput.about("file", "unreadable_file", message)


def unknown_encoding() -> InvalidInput:
    return unreadable(
        "The file is not CSV, TSV, xlsx, xls, Parquet, JSON Lines, SPSS, Stata or SAS. If it is "
        "text, set `encoding` or save it as UTF-8."
    )


def no_rows() -> InvalidInput:
    message = "The file has no rows of data. It needs a header row and at least one row below it."
    return InvalidInput.about("file", "no_rows", message)


def check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        message = f"A file may hold at most {MAX_FILE_BYTES >> 20:,} MB, once unpacked."
        raise LimitExceeded.about("file", "file_too_large", message)


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """A parser fails in many ways on a damaged file, and its own message may quote a cell."""
    try:
        yield
    except InvalidInput, MemoryError:
        raise
    except BaseException as error:
        # Each Rust library has its own class for a panic, and none is an `Exception`.
        if not isinstance(error, Exception) and type(error).__name__ != PanicException.__name__:
            raise
        message = f"The {what} is damaged or has a password. Save it again, without one."
        raise unreadable(message) from None
