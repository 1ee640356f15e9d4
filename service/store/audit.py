"""Who trained, promoted or deleted what, and who changed keys."""

import time
from typing import Any

from sqlalchemy import Connection

from service.store.schema import audit


def append(connection: Connection, key_id: str, action: str, **detail: object) -> None:
    row = {"created_at": time.time(), "key_id": key_id, "action": action, "detail": detail}
    connection.execute(audit.insert(), row)


def newest(connection: Connection, before: int | None, limit: int) -> list[dict[str, Any]]:
    query = audit.select().order_by(audit.c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(audit.c.id < before)
    return [dict(row) for row in connection.execute(query).mappings()]
