"""Model versions, and which one of each name is live."""

import time
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, select

from model_core.files import model_file
from model_core.model.model import Model
from service.store import audit
from service.store.database import change_catalog, upsert
from service.store.schema import models, versions

Origin = Literal["train", "import", "recalibrate"]


@dataclass(frozen=True, slots=True)
class Version:
    name: str
    version: int
    live: bool
    created_at: float
    summary: dict[str, Any]


def every(connection: Connection, name: str | None = None) -> list[Version]:
    v = versions.c
    query = (
        select(
            v.name,
            v.version,
            models.c.live_version.is_not_distinct_from(v.version),
            v.created_at,
            v.summary,
        )
        .join(models, models.c.name == v.name)
        .order_by(v.name, v.version)
    )
    if name is not None:
        query = query.where(v.name == name)
    return [Version(*row) for row in connection.execute(query)]


def document(connection: Connection, name: str, version: int) -> bytes | None:
    found: bytes | None = connection.scalar(
        select(versions.c.document).where(versions.c.name == name, versions.c.version == version)
    )
    return found


def publish(
    connection: Connection,
    /,
    name: str,
    model: Model,
    *,
    promote: bool | None,
    key_id: str,
    origin: Origin,
    **detail: object,
) -> int:
    """Add a version and return its number. `promote=None`: only if the name has no live one."""
    change_catalog(connection)
    row = connection.execute(models.select().where(models.c.name == name)).first()
    version, live = (row.last_version + 1, row.live_version) if row else (1, None)
    if promote or (promote is None and live is None):
        live = version
    upsert(connection, models, [{"name": name, "last_version": version, "live_version": live}])
    connection.execute(
        versions.insert().values(
            name=name,
            version=version,
            created_at=time.time(),
            summary=_summary(model, origin),
            document=model_file.dumps(model),
        )
    )
    audit.append(
        connection, key_id, origin, model=name, version=version, live=live == version, **detail
    )
    return version


def _summary(model: Model, origin: Origin) -> dict[str, object]:
    """What a listing shows, so that it need not load every model."""
    validation = model.evidence.validation
    return {
        "origin": origin,
        "kind": model.kind,
        "target": model.outcome.target,
        "terms": len(model.terms),
        "rows_used": model.data and model.data.rows_used,
        "corrected_auc": validation and validation.corrected and validation.corrected.auc,
    }


def set_live(connection: Connection, name: str, version: int | None) -> None:
    connection.execute(models.update().where(models.c.name == name).values(live_version=version))


def delete(connection: Connection, name: str, numbers: list[int]) -> None:
    connection.execute(
        versions.delete().where(versions.c.name == name, versions.c.version.in_(numbers))
    )
