"""A write that changes nothing, and fails where a prediction's would."""

from secrets import token_hex

from sqlalchemy import Connection

from service.store.schema import predictions, upload_chunks

_PROBE_BYTES = 1 << 16


def probe_writes(connection: Connection) -> None:
    connection.execute(predictions.delete().filter_by(id=""))  # waits for any lock on the table
    # Only a real write meets a disk quota.
    probe = {"job_id": token_hex(8), "position": 0, "content": bytes(_PROBE_BYTES)}
    connection.execute(upload_chunks.insert(), probe)
    connection.execute(upload_chunks.delete().filter_by(job_id=probe["job_id"]))
