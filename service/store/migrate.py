"""Creating the data folder and bringing the schema up to date, once, before anything serves."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from service.errors import Unavailable
from service.store.database import Database
from service.store.schema import REVISION

_ADVISORY_LOCK = 0x7269736B  # any constant: replicas that start together take turns


def migrate(database: Database) -> None:
    database.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if database.file and not database.file.exists():
        database.file.touch(mode=0o600)
    if database.file:
        with database.reading() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    if database.read(_revision) != REVISION:
        database.write(_upgrade)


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
