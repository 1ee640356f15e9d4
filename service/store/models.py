"""Model versions, and which one of each name is live."""

import time
from dataclasses import dataclass
from typing import Any, Literal, Self

from sqlalchemy import Connection, func, select

from model_core.errors import Problem
from model_core.files import model_file
from model_core.model.model import Model
from service.errors import NotFound
from service.store import audit
from service.store.database import Database, change_catalog, insert_tuples
from service.store.schema import models, versions

Origin = Literal["train", "import", "recalibrate"]
_LIGHT_BYTES = 4 << 20


@dataclass(frozen=True, slots=True)
class Version:
    name: str
    version: int
    live: bool
    created_at: float
    summary: dict[str, Any]
    size: int  # of its model file, in bytes

    @property
    def is_light(self) -> bool:
        """Whether the web process can read it without a long pause."""
        return self.size <= _LIGHT_BYTES


@dataclass(frozen=True, slots=True)
class Draft:
    """A model, written out before the transaction that publishes it takes any lock."""

    origin: Origin
    summary: dict[str, object]
    document: bytes

    @classmethod
    def of(cls, model: Model, origin: Origin) -> Self:
        return cls(origin, _summary(model, origin), model_file.dumps(model))


def every(connection: Connection, name: str | None = None) -> list[Version]:
    v = versions.c
    query = (
        select(
            v.name,
            v.version,
            models.c.live_version.is_not_distinct_from(v.version),
            v.created_at,
            v.summary,
            func.length(v.document),
        )
        .join(models, models.c.name == v.name)
        .order_by(v.name, v.version)
    )
    if name is not None:
        query = query.where(v.name == name)
    return [Version(*row) for row in connection.execute(query)]


def document(connection: Connection, name: str, version: int) -> bytes:
    found: bytes | None = connection.scalar(
        select(versions.c.document).where(versions.c.name == name, versions.c.version == version)
    )
    if found is None:
        raise missing_model(True, version)
    return found


def load(database: Database, found: Version) -> Model:
    return model_file.loads(database.read(document, found.name, found.version))


def publish(
    connection: Connection,
    /,
    name: str,
    draft: Draft,
    *,
    promote: bool | None,
    key_id: str,
    **detail: object,
) -> int:
    """Add a version and return its number. `promote=None`: only if the name has no live one."""
    change_catalog(connection)
    row = connection.execute(models.select().where(models.c.name == name)).first()
    version, live = (row.last_version + 1, row.live_version) if row else (1, None)
    if promote or (promote is None and live is None):
        live = version
    insert_tuples(connection, models, [(name, version, live)], replace=True)
    connection.execute(
        versions.insert().values(
            name=name,
            version=version,
            created_at=time.time(),
            summary=draft.summary,
            document=draft.document,
        )
    )
    audit.append(
        connection,
        key_id,
        draft.origin,
        model=name,
        version=version,
        live=live == version,
        **detail,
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
        "patients": model.data and model.data.patients,
        "corrected_auc": validation and validation.corrected and validation.corrected.auc,
    }


def set_live(connection: Connection, name: str, version: int | None) -> None:
    connection.execute(models.update().where(models.c.name == name).values(live_version=version))


def delete(connection: Connection, name: str, numbers: list[int]) -> None:
    connection.execute(
        versions.delete().where(versions.c.name == name, versions.c.version.in_(numbers))
    )


def missing_model(name_exists: bool, version: int | None) -> NotFound:
    if not name_exists:
        code, blamed, message = "model_not_found", "model", "No model has that name. See /models."
    elif version is None:
        code, blamed = "no_live_version", "version"
        message = "This model has no live version. Promote one, or name a `version`."
    else:
        code, blamed, message = "version_not_found", "version", "This model has no such version."
    return NotFound(code, message, [Problem(blamed, message)])
