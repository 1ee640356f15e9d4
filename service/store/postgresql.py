"""PostgreSQL. No state outlives a transaction, so that it works behind PgBouncer."""

import time
from contextlib import AbstractContextManager
from typing import Any

import psycopg
from sqlalchemy import Connection, event, exc, make_url

from model_core.errors import InvalidInput
from service.store.backend import (
    DISK_FULL,
    LOCKED,
    SILENT,
    Backend,
    Patience,
    driver_of,
    new_engine,
)

_CONNECT_SECONDS = 3
_SETTINGS = """
    SELECT set_config('lock_timeout', %s, true),
        set_config('idle_in_transaction_session_timeout', %s, true),
        CASE WHEN current_setting('synchronous_commit') = 'off'
        THEN set_config('synchronous_commit', 'on', true) END
"""
_CAUSES = {
    "55P03": LOCKED,
    "53100": DISK_FULL,
    "25006": "The database is read-only.",
    "42501": "The database user lacks a privilege.",
    "42P01": "The database has lost its tables. Restore a backup.",
}


class _NoAnswer(psycopg.OperationalError):
    pass


class _Connection(psycopg.Connection[Any]):
    """A frozen server still acknowledges packets, so neither its timeouts nor TCP's end a wait."""

    patience: float = _CONNECT_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        started, timeout = time.monotonic(), timeout or self.patience
        try:
            return super().wait(gen, interval, timeout)
        except psycopg.OperationalError as error:
            if error.sqlstate or time.monotonic() - started < timeout:
                raise
            self.pgconn.finish()
            raise _NoAnswer from None


class PostgreSQL(Backend):
    def __init__(self, url: str) -> None:
        try:
            address = make_url(url)
        except exc.ArgumentError, ValueError:
            address = None
        if address is None or address.get_backend_name() not in ("postgresql", "postgres"):
            message = (
                "RISKSERVE_DATABASE_URL: write it as postgresql://user:password@host/database."
            )
            raise InvalidInput("invalid_setting", message)
        self.engine = new_engine(
            address.set(drivername="postgresql+psycopg"),
            connect_args={
                "connect_timeout": _CONNECT_SECONDS,
                "tcp_user_timeout": 10_000,
                "client_encoding": "utf8",
                "prepare_threshold": None,
            },
        )
        event.listen(self.engine, "do_connect", _connect)

    def connect(self, patience: Patience) -> Connection:
        try:
            return self._prepared(patience)
        except exc.DBAPIError as error:
            if not error.connection_invalidated or isinstance(error.orig, _NoAnswer):
                raise
        return self._prepared(patience)  # the server had dropped an idle connection

    def cause(self, error: BaseException | None) -> str:
        if isinstance(error, _NoAnswer | psycopg.errors.ConnectionTimeout):
            return SILENT
        if state := getattr(error, "sqlstate", None):
            return _CAUSES.get(state, f"The database failed with SQLSTATE {state}.")
        return "The database cannot be reached, or refuses the connection."

    def transaction(
        self, connection: Connection, patience: Patience, *, is_one_statement: bool = False
    ) -> AbstractContextManager[object]:
        return connection.get_transaction() or connection.begin()

    def _prepared(self, patience: Patience) -> Connection:
        connection = self.engine.connect()
        try:
            driver_of(connection).patience = patience.for_answers
            # The second frees the locks of a replica that has frozen in a transaction.
            waits = f"{patience.for_locks}s", f"{10 * patience.for_answers}s"
            connection.exec_driver_sql(_SETTINGS, waits)
        except BaseException:
            connection.close()
            raise
        return connection


def _connect(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> _Connection:
    return _Connection.connect(*arguments, **options)
