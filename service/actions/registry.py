"""Listing, adding, promoting and deleting model versions."""

from sqlalchemy import Connection

from model_core.files import model_file
from service.errors import Conflict
from service.ingest.json_body import Body, text_of
from service.store import audit, models
from service.store.database import Database, change_catalog
from service.store.models import Draft, Version, missing_model


def current_versions(database: Database) -> list[Version]:
    """For each name the live version, or else the newest."""
    ordered = sorted(database.read(models.every), key=lambda v: (v.name, v.live, v.version))
    return list({found.name: found for found in ordered}.values())


def versions_of(database: Database, name: str, version: int | None = None) -> list[Version]:
    return database.read(_matching, name, version)


def add_import(database: Database, name: str, file: Body, promote: bool | None, by: str) -> int:
    draft = Draft.of(model_file.loads(text_of(file)), "import")
    return database.write(models.publish, name, draft, promote=promote, key_id=by)


def promote(database: Database, name: str, version: int, by: str) -> None:
    with database.writing() as connection:
        change_catalog(connection)
        _matching(connection, name, version)
        models.set_live(connection, name, version)
        audit.append(connection, by, "promote", model=name, version=version)


def delete(database: Database, name: str, version: int | None, by: str) -> None:
    """One version, or all. Their predictions stay on record."""
    with database.writing() as connection:
        change_catalog(connection)
        doomed = _matching(connection, name, version)
        if any(found.live for found in doomed):
            if len(doomed) < len(models.every(connection, name)):
                message = "This version is live. Promote another first, or delete the whole model."
                raise Conflict("version_is_live", message)
            models.set_live(connection, name, None)
        numbers = [found.version for found in doomed]
        models.delete(connection, name, numbers)
        audit.append(connection, by, "delete", model=name, versions=numbers)
    database.erase_deleted()


def _matching(connection: Connection, name: str, version: int | None) -> list[Version]:
    every = models.every(connection, name)
    if matching := [found for found in every if version in (None, found.version)]:
        return matching
    raise missing_model(bool(every), version)
