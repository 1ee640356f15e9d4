"""API keys. Only their digests are stored."""

import time
from dataclasses import asdict, dataclass
from hashlib import sha256

from sqlalchemy import Connection

from service.schemas.admin import Role
from service.store.schema import keys


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    name: str
    role: Role
    digest: bytes
    created_at: float
    revoked_at: float | None = None

    @property
    def sees_data(self) -> bool:
        """Whether it may see others' stored inputs, small counts and exact extremes."""
        return self.role != "predict"


def digest(secret: bytes) -> bytes:
    """Keys are 256 random bits, so a fast hash is enough."""
    return sha256(secret).digest()


def insert(connection: Connection, key: Key) -> None:
    connection.execute(keys.insert(), asdict(key))


def every(connection: Connection) -> list[Key]:
    rows = connection.execute(keys.select().order_by(keys.c.created_at))
    return [Key(**row) for row in rows.mappings()]


def revoke(connection: Connection, key_id: str) -> None:
    connection.execute(keys.update().where(keys.c.id == key_id).values(revoked_at=time.time()))
