"""Keys and the audit log."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from model_core.model.record import Record
from service.schemas.common import Reply

Role = Literal["predict", "train", "admin"]


class KeyRequest(Record):
    role: Role
    name: str = Field("", pattern=r"^[^\x00-\x1f\x7f]{0,100}$", examples=["ward app"])
    """Who or what holds the key."""


class KeyView(Reply):
    id: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewKey(KeyView):
    key: str
    """Shown only this once."""


class KeyList(Reply):
    keys: list[KeyView]


class AuditEntry(Reply):
    id: int
    created_at: datetime
    key_id: str
    action: str
    detail: dict[str, Any]


class AuditLog(Reply):
    entries: list[AuditEntry]
    """Newest first."""
