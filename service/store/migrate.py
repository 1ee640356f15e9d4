"""Creating the data folder and bringing the schema up to date, once, before anything serves."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from service.errors import Unavailable
from service.settings import ADMIN_KEY_FILE
from service.store.database import Database
from service.store.descriptors import write_private
from service.store.schema import REVISION
from service.store.sqlite import LOG_NAME
from service.store.uploads import FOLDER_NAME

_ADVISORY_LOCK = 0x7269736B  # any constant: replicas that start together take turns
_MARKER = "in-use.txt"
_MARKER_TEXT = "This folder has had a database, so riskserve will not start a new one for it.\n"


def migrate(database: Database) -> None:
    folder, file = database.folder, database.file
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    traces = (folder / name for name in (_MARKER, ADMIN_KEY_FILE, FOLDER_NAME))
    was_used = any(trace.exists() and not trace.is_mount() for trace in traces)
    if file and not (file.exists() and file.stat().st_size):
        if was_used or (folder / LOG_NAME).exists():  # which SQLite would delete
            raise _lost(folder)
        file.touch(mode=0o600)
    with database.reading() as connection:
        if file:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        else:
            _require_utf8(connection)
        revision = _revision(connection)
    if revision is None and was_used:
        raise _lost(folder)
    if revision != REVISION:
        database.patient(for_locks=3600).write(_upgrade)
    if not (folder / _MARKER).exists():
        write_private(folder / _MARKER, _MARKER_TEXT)


def _lost(folder: Path) -> Unavailable:
    message = (
        f"The data folder {folder} has been in use, but its database is missing or empty. Bring it "
        "back, check RISKSERVE_DATABASE_URL, or run `riskserve restore BACKUP`. To start afresh, "
        "set RISKSERVE_DATA_DIR to a new folder."
    )
    return Unavailable("database_lost", message)


def _require_utf8(connection: Connection) -> None:
    if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        message = (
            f"The database's encoding is {encoding}, and must be UTF8. Create it with "
            "`createdb --encoding=UTF8 --template=template0`."
        )
        raise Unavailable("database_not_utf8", message)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")))


def _upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and most starts do not need it.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:lock)"), {"lock": _ADVISORY_LOCK})
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        message = "The database was written by a newer riskserve. Upgrade this one."
        raise Unavailable("newer_database", message) from error
