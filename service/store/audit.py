"""Who trained, promoted, deleted or erased what, and who changed keys and outcomes."""

import time
from collections import Counter
from typing import Any

from sqlalchemy import Connection

from service.store.schema import SECONDS_PER_DAY, audit


def append(connection: Connection, key_id: str, action: str, **detail: object) -> None:
    row = {"created_at": time.time(), "key_id": key_id, "action": action, "detail": detail}
    connection.execute(audit.insert(), row)


def add_to_today(connection: Connection, key_id: str, action: str, **counts: int) -> None:
    """Keep one entry a day for what happens every minute. Lock the catalog first."""
    today = audit.c.created_at >= time.time() // SECONDS_PER_DAY * SECONDS_PER_DAY
    entry = connection.execute(audit.select().where(today, audit.c.action == action)).first()
    if entry is None:
        append(connection, key_id, action, **counts)
    else:
        totals = Counter(entry.detail) + Counter(counts)
        connection.execute(audit.update().filter_by(id=entry.id).values(detail=totals))


def newest(connection: Connection, before: int | None, limit: int) -> list[dict[str, Any]]:
    query = audit.select().order_by(audit.c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(audit.c.id < before)
    return [dict(row) for row in connection.execute(query).mappings()]
