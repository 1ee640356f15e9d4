"""The current schema. Times are seconds since 1970 and days are days since then, both in UTC."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "0002"
SECONDS_PER_DAY = 86_400
metadata = MetaData()

# One row. It changes with every key, version and promotion, so that a process can tell cheaply
# whether its cache still holds. Updating it also serialises those changes on PostgreSQL.
catalog = Table("catalog", metadata, Column("revision", Text, nullable=False))

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

# A row outlives its versions, so that a version number is never given out twice.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_version", Integer, nullable=False),
    Column("live_version", Integer),
)

versions = Table(
    "versions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("document", LargeBinary, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("request", JSON),  # erased with the upload
    Column("idempotency_key", LargeBinary, unique=True),
    Column("fingerprint", LargeBinary),
    Column("attempts", Integer, nullable=False),
    Column("owner", Text),
    Column("seen_at", Double, nullable=False),
    Column("stage", Text),
    Column("progress", Double, nullable=False),
    Column("version", Integer),
    Column("error", JSON),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
)

upload_chunks = Table(
    "upload_chunks",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

predictions = Table(
    "predictions",
    metadata,
    Column("id", Text, primary_key=True),  # starts with the time, so new rows go at the end
    Column("created_at", Double, nullable=False),
    Column("day", Integer, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("scored", Integer, nullable=False),
    Column("is_batch", Boolean, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("classes", Text, nullable=False),  # JSON
    Column("probabilities", LargeBinary, nullable=False),  # little-endian float64; NaN if refused
    Column("labels", LargeBinary, nullable=False),  # one byte a row: a position in classes
    Column("inputs", Text),  # JSON, if the operator asked for it
    Column("tokens", Text),  # what follows `id` in each single prediction's id, spaces between
    Column("batch_rows", Integer),  # in all the parts of this batch
    Index("ix_predictions_volume", "model", "version", "day", "scored"),
)

outcomes = Table(
    "outcomes",
    metadata,
    Column("prediction_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True),  # the row, counted over all parts of a batch
    Column("outcome", Integer, nullable=False),  # a position in the prediction's classes
    Column("recorded_at", Double, nullable=False),
    # Taken from the prediction, so that monitoring reads this table alone.
    Column("model", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("day", Integer, nullable=False),
    Column("probability", Double, nullable=False),
    Column("happened", Boolean, nullable=False),  # the event that the probability was of
    Column("key_id", Text),
    Column("earlier", Text),  # JSON: the outcomes that this one replaced
    Index("ix_outcomes_monitoring", "model", "version", "day", "happened", "probability"),
)

# Each process overwrites its own row, so none waits for another.
input_counts = Table(
    "input_counts",
    metadata,
    Column("model", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("writer", Text, primary_key=True),
    Column("rows", Integer, nullable=False),
    Column("counts", JSON, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("detail", JSON, nullable=False),
)
