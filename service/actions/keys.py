"""Creating, listing and revoking API keys."""

import time
from dataclasses import asdict
from pathlib import Path
from secrets import token_hex, token_urlsafe

from sqlalchemy import Connection

from service.errors import NotFound
from service.schemas.admin import KeyRequest, KeyView, NewKey
from service.settings import ADMIN_KEY_FILE
from service.store import audit, keys
from service.store.database import Database, change_catalog
from service.store.descriptors import write_private
from service.store.keys import Key, digest

# Stands in the audit log where no key was used.
OPERATOR = "command-line"


def create_key(database: Database, request: KeyRequest, by: str) -> NewKey:
    return database.write(_create, request, by)


def list_keys(database: Database) -> list[KeyView]:
    return [KeyView(**asdict(key)) for key in database.read(keys.every)]


def revoke_key(database: Database, key_id: str, by: str) -> None:
    with database.writing() as connection:
        change_catalog(connection)
        key = next((key for key in keys.every(connection) if key.id == key_id), None)
        if key is None:
            raise NotFound("key_not_found", "No key has that id. List the keys to see their ids.")
        _revoke(connection, key, by)


def write_admin_key(database: Database, *, replace: bool) -> Path | None:
    """Write a new key to `admin.key`. Without `replace`, only if there has never been one."""
    path = database.folder / ADMIN_KEY_FILE
    with database.writing() as connection:
        change_catalog(connection)
        earlier = [k for k in keys.every(connection) if (k.name, k.role) == (path.name, "admin")]
        if earlier and not replace:
            return None
        for key in earlier:
            _revoke(connection, key, OPERATOR)
        created = _create(connection, KeyRequest(role="admin", name=path.name), OPERATOR)
        write_private(path, f"{created.key}\n")  # before the commit, or the key could be lost
    return path


def _create(connection: Connection, request: KeyRequest, by: str) -> NewKey:
    change_catalog(connection)
    secret = f"rsk_{token_urlsafe(32)}"
    key = Key(token_hex(6), request.name, request.role, digest(secret.encode()), time.time())
    keys.insert(connection, key)
    audit.append(connection, by, "create_key", id=key.id, name=key.name, role=key.role)
    return NewKey(**asdict(key), key=secret)


def _revoke(connection: Connection, key: Key, by: str) -> None:
    if key.revoked_at is None:
        keys.revoke(connection, key.id)
        audit.append(connection, by, "revoke_key", id=key.id, name=key.name, role=key.role)
