"""What the operator sets, through `RISKSERVE_*` environment variables."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from model_core.errors import InvalidInput
from model_core.limits import MAX_FILE_BYTES

ADMIN_KEY_FILE = "admin.key"
_SHORTEST_KEY = 16


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RISKSERVE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("riskserve-data")
    admin_key: SecretStr | None = None
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    store_inputs: bool = False
    retention_days: float | None = Field(None, gt=0)
    max_upload_bytes: int = Field(MAX_FILE_BYTES, gt=0, le=MAX_FILE_BYTES)
    max_queued_jobs: int = Field(20, ge=1)
    job_time_limit: float = Field(3600, gt=0)
    job_lease: float = Field(10, ge=1)
    threads: int | None = Field(None, ge=1)  # checked here, and read by model_core
    access_log: bool = True
    client_timeout: float = Field(20, ge=1)
    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*$")

    @field_validator("admin_key")
    @classmethod
    def _is_long_enough(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and len(key.get_secret_value().strip()) < _SHORTEST_KEY:
            message = f"give at least {_SHORTEST_KEY} characters, as from `openssl rand -hex 32`"
            raise ValueError(message)
        return key

    @field_validator("root_path", mode="before")
    @classmethod
    def _with_one_leading_slash(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_at_commas(cls, origins: object) -> object:
        return origins.replace(",", " ").split() if isinstance(origins, str) else origins


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ")
        message = f"RISKSERVE_{str(fault['loc'][0]).upper()}: {reason}."
        raise InvalidInput("invalid_setting", message) from None
