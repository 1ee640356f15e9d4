"""Copying a SQLite database out, while the service runs, and back in."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from model_core.errors import InvalidInput
from service.errors import Conflict
from service.store.database import Database
from service.store.descriptors import sync
from service.store.sqlite import FILE_NAME, INDEX_NAME, LOG_NAME


def back_up(database: Database, destination: Path) -> None:
    if destination.exists():
        raise Conflict("file_exists", f"{destination} exists. Choose another name.")
    with _copying(_file_of(database), "mode=rw", destination):
        pass


def restore(database: Database, source: Path, *, replace: bool) -> Path | None:
    """Returns the folder into which any earlier database, or its log, was moved."""
    file = _file_of(database)
    if file.exists() and not replace:
        message = f"{file} exists. With --replace it is moved aside, together with its log."
        raise Conflict("file_exists", message)
    database.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Without a log the file is whole, and `immutable` reads it with no file created beside it.
    has_log = source.with_name(f"{source.name}-wal").exists()
    with _copying(source, "mode=ro" if has_log else "immutable=1", file):
        return _set_aside(database.folder)


def _set_aside(folder: Path) -> Path | None:
    """A log holds its database's last commits, and would be replayed into another database."""
    files = [folder / name for name in (FILE_NAME, LOG_NAME, INDEX_NAME)]
    if not (present := [file for file in files if file.exists()]):
        return None
    aside = Path(tempfile.mkdtemp(prefix=time.strftime("replaced-%Y-%m-%d-"), dir=folder))
    for file in present:
        file.rename(aside / file.name)
    sync(aside)
    return aside


def _file_of(database: Database) -> Path:
    if database.file is None:
        raise Conflict("not_sqlite", "Back up and restore PostgreSQL with pg_dump and pg_restore.")
    return database.file


@contextmanager
def _copying(source: Path, access: str, destination: Path) -> Iterator[None]:
    """The block runs once the copy has been checked, and before it takes its name."""
    partial = destination.with_name(destination.name + ".partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(mode=0o600)
        with (
            closing(sqlite3.connect(f"{source.resolve().as_uri()}?{access}", uri=True)) as original,
            closing(sqlite3.connect(partial)) as copy,
        ):
            original.execute("SELECT version_num FROM alembic_version")
            original.backup(copy)
            if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
        yield
        partial.rename(destination)
        sync(destination.parent)
    except (sqlite3.Error, OSError) as error:
        message = f"{source} cannot be copied to {destination} as a riskserve database: {error}."
        raise InvalidInput("invalid_backup", message) from error
    finally:
        with suppress(OSError):
            partial.unlink()
