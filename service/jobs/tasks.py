"""What a worker process does with an upload, or with a large model.

The web process imports this module to name these functions, so each imports its own heavy parts.
"""

import gc
from importlib import import_module
from pathlib import Path

from model_core.data.preview_records import Reading
from model_core.model.model import Model
from model_core.parallel import thread_count
from service.ingest.json_body import Body, text_of
from service.jobs.sources import Source
from service.protocols.inference.body import read_tensor_body
from service.protocols.inference.replies import answer_tensors
from service.schemas.uploads import (
    PreviewRequest,
    ScoreFileRequest,
)
from service.scoring.batch_body import read_batch
from service.scoring.batches import answer_batch
from service.scoring.served import Caller, Scored, ServedModel, for_scoring
from service.store import models
from service.store.database import Database
from service.store.models import Version


def warm_up(*modules: str) -> None:
    """Pay for the imports before a user is waiting."""
    for module in ("model_core.library", "service.ingest.reader", "service.jobs.run", *modules):
        import_module(module)
    thread_count()
    # Collecting all these modules takes 40 ms, which predictions wait for if SQLite is locked.
    gc.freeze()


def model_for_scoring(database: Database, found: Version) -> Model:
    return for_scoring(models.load(database, found))


def preview(source: Source, request: PreviewRequest) -> str:
    """`Preview`, as JSON."""
    from model_core.training.preview import preview

    return preview(source.table(request, request.categories()), request).model_dump_json()


def score_file(
    served: ServedModel, caller: Caller, path: Path, request: ScoreFileRequest, reply: Path
) -> tuple[Scored, Reading]:
    from service.ingest.scored_file import score_file

    predictions, reading = score_file(path, request, served.predictor, reply, request.threshold)
    return served.summarise(predictions, caller).saved_in(reply.parent), reading


def score_batch(
    served: ServedModel, caller: Caller, body: Body, reply: Path
) -> tuple[Scored, None]:
    scored, text = answer_batch(served, read_batch(text_of(body)), caller)
    reply.write_bytes(text)
    return scored.saved_in(reply.parent), None


def score_tensors(
    served: ServedModel, caller: Caller, body: Body, json_length: str | None, reply: Path
) -> tuple[Scored, int | None]:
    """Also returns the reply's `json_length`."""
    scored, answer = answer_tensors(served, read_tensor_body(text_of(body), json_length), caller)
    reply.write_bytes(answer.body)
    return scored.saved_in(reply.parent), answer.json_length
