"""What a worker process does with an upload.

The web process imports this module to name these functions, so each imports its own heavy parts.
"""

import gc
from importlib import import_module
from pathlib import Path

from model_core.data.preview_records import Preview, Reading
from model_core.model.evidence import Evaluation
from model_core.model.model import Model
from model_core.parallel import thread_count
from service.jobs.sources import Source
from service.protocols.inference.body import SavedBody
from service.protocols.inference.replies import answer_tensors
from service.schemas.uploads import (
    EvaluateRequest,
    PreviewRequest,
    RecalibrateRequest,
    ScoreFileRequest,
)
from service.scoring.batch_body import read_batch
from service.scoring.batches import answer_batch
from service.scoring.served import Caller, Scored, ServedModel
from service.store.predictions import Entry


def warm_up() -> None:
    """Pay for the imports before a user is waiting."""
    for module in ("model_core.library", "service.ingest.reader", "service.jobs.run"):
        import_module(module)
    thread_count()
    # Collecting all these modules takes 40 ms, which predictions wait for if SQLite is locked.
    gc.freeze()


def preview(source: Source, request: PreviewRequest) -> Preview:
    from model_core.training.preview import preview

    return preview(source.table(request, request.categories()), request)


def evaluate(source: Source, served: ServedModel, request: EvaluateRequest) -> Evaluation:
    from model_core.library import evaluate

    model = served.model.model_copy(
        update={"threshold": request.threshold or served.model.threshold}
    )
    table = source.table(request, [*model.categories(), *request.subgroups])
    return evaluate(model, table, request.subgroups)


def recalibrate(source: Source, served: ServedModel, request: RecalibrateRequest) -> Model:
    from model_core.library import recalibrate

    table = source.table(request, served.model.categories())
    return recalibrate(served.model, table, request.method)


def score_file(
    served: ServedModel, caller: Caller, path: Path, request: ScoreFileRequest, reply: Path
) -> tuple[Scored, tuple[Entry, Reading]]:
    from service.ingest.scored_file import score_file

    predictions, reading = score_file(path, request, served.predictor, reply, request.threshold)
    return (scored := served.summarise(predictions, caller)), (scored.entry, reading)


def score_batch(served: ServedModel, caller: Caller, path: Path, reply: Path) -> tuple[Scored, int]:
    scored, text = answer_batch(served, read_batch(path.read_bytes()), caller)
    return scored, reply.write_bytes(text)


def score_tensors(
    served: ServedModel, caller: Caller, body: SavedBody, reply: Path
) -> tuple[Scored, int | None]:
    """Also returns the reply's `json_length`."""
    scored, answer = answer_tensors(served, body.read(), body.json_length, caller)
    reply.write_bytes(answer.body)
    return scored, answer.json_length
