"""Tokens for single predictions, large batches in parts, and the history of each outcome."""

import json
import math
import struct

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_PART_ROWS = 10_000
_PART_INPUT_VALUES = 200_000


def upgrade() -> None:
    op.add_column("predictions", sa.Column("tokens", sa.Text(), nullable=True))
    op.add_column("predictions", sa.Column("batch_rows", sa.Integer(), nullable=True))
    op.add_column("outcomes", sa.Column("key_id", sa.Text(), nullable=True))
    op.add_column("outcomes", sa.Column("earlier", sa.Text(), nullable=True))

    connection = op.get_bind()
    predictions = sa.Table("predictions", sa.MetaData(), autoload_with=connection)
    outcomes = sa.Table("outcomes", sa.MetaData(), autoload_with=connection)
    large = sa.select(predictions.c.id).where(
        predictions.c.is_batch, sa.func.length(predictions.c.labels) > _PART_ROWS
    )
    for batch_id in connection.scalars(large).all():
        _split(connection, predictions, outcomes, batch_id)


def _split(
    connection: sa.Connection, predictions: sa.Table, outcomes: sa.Table, batch_id: str
) -> None:
    batch = connection.execute(predictions.select().filter_by(id=batch_id)).mappings().one()
    connection.execute(predictions.delete().filter_by(id=batch_id))
    rows, inputs = len(batch["labels"]), json.loads(batch["inputs"] or "{}")
    size = min(_PART_ROWS, _PART_INPUT_VALUES // max(len(inputs), 1))
    for start in range(0, rows, size):
        part_id, stop = f"{batch_id}{start:08x}" if start else batch_id, start + size
        probabilities = batch["probabilities"][8 * start : 8 * stop]
        own_inputs = {name: cells[start:stop] for name, cells in inputs.items()}
        part = {
            "id": part_id,
            "scored": sum(not math.isnan(p) for (p,) in struct.iter_unpack("<d", probabilities)),
            "probabilities": probabilities,
            "labels": batch["labels"][start:stop],
            "inputs": json.dumps(own_inputs) if inputs else None,
            "batch_rows": rows,
        }
        connection.execute(predictions.insert(), dict(batch) | part)
        own = outcomes.update().filter_by(prediction_id=batch_id)
        connection.execute(
            own.where(outcomes.c.position.between(start, stop - 1)).values(prediction_id=part_id)
        )
