"""Answering predictions. Each is on record before its answer leaves."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import chain

from model_core.scoring.predictor import invalid_inputs
from service import metrics
from service.errors import Unavailable
from service.ingest.json_body import LIGHT_VALUES, most_values
from service.protocols.inference.body import read_if_light
from service.protocols.inference.replies import TensorReply, answer_tensors
from service.runtime.catalog import Catalog
from service.runtime.lanes import Lane
from service.runtime.recorder import Recorder
from service.runtime.tally import Tally
from service.schemas.predictions import PredictRequest
from service.scoring.batch_body import read_batch
from service.scoring.batches import answer_batch
from service.scoring.served import Caller, Scored, ServedModel
from service.scoring.singles import Answer, answer_singles

_FULL_ROUND = 32
_TINY_BATCH_BYTES = 4096
_PAUSE_SECONDS = 0.002
_SINGLES_SECONDS = 1
_Group = tuple[ServedModel, Caller, float | None]  # the last is the threshold
_Waiting = tuple[PredictRequest, asyncio.Future[Answer]]


class Predicting:
    def __init__(self, catalog: Catalog, recorder: Recorder, tally: Tally, scoring: Lane) -> None:
        self._catalog = catalog
        self._recorder = recorder
        self._tally = tally
        self._scoring = scoring
        self._waiting: defaultdict[_Group, list[_Waiting]] = defaultdict(list)
        self._turn = asyncio.Lock()
        self._singles_until = 0.0
        self._answering: asyncio.Task[None] | None = None

    def has_singles(self) -> bool:
        """Whether single predictions are coming in, which larger work should make way for."""
        return time.monotonic() < self._singles_until

    async def one(self, request: PredictRequest, caller: Caller) -> Answer:
        served = await self._catalog.model(request.model, request.version)
        reader = served.predictor.reader
        if request.features.keys() != reader.names:
            raise invalid_inputs(reader.name_problems(request.features, "features"))
        future: asyncio.Future[Answer] = asyncio.Future()
        self._waiting[served, caller, request.threshold].append((request, future))
        if self._answering is None:
            self._answering = asyncio.create_task(self._answer_waiting())
        return await future

    async def light_batch(self, body: bytes, caller: Caller) -> bytes | None:
        """From a `BatchRequest` to a `BatchPrediction`, as JSON. None if it needs a worker."""
        if (values := most_values(body)) > LIGHT_VALUES:
            return None
        await self._take_turn(body)
        batch = read_batch(body)
        served = await self._catalog.model(batch.options.model, batch.options.version)
        if values // len(served.model.inputs) > served.light_rows:
            return None
        scored, reply = answer_batch(served, batch, caller)
        await self._keep(served, scored)
        return reply

    async def light_tensors(
        self, served: ServedModel, body: bytes, json_length: str | None, caller: Caller
    ) -> TensorReply | None:
        """As `light_batch`, from an `InferRequest` to an `InferReply`."""
        await self._take_turn(body)
        if (read := read_if_light(body, json_length, served.light_rows)) is None:
            return None
        scored, reply = answer_tensors(served, read, caller)
        await self._keep(served, scored)
        return reply

    async def in_worker[T, *Arguments](
        self,
        task: Callable[[ServedModel, *Arguments], tuple[Scored, T]],
        served: ServedModel,
        *arguments: *Arguments,
    ) -> tuple[Scored, T]:
        """For costly batches and files, so that single predictions do not wait for them."""
        scored, result = await self._scoring.run(task, served, *arguments)
        await self._keep(served, scored)
        return scored, result

    async def _take_turn(self, body: bytes) -> None:
        """While single predictions are coming in, batches go one by one, with pauses for them."""
        if len(body) > _TINY_BATCH_BYTES and self.has_singles():
            async with self._turn:
                await asyncio.sleep(_PAUSE_SECONDS if self._answering else 0)

    async def _keep(self, served: ServedModel, scored: Scored) -> None:
        for entries in scored.commits():
            await self._recorder.commit(entries)
        self._tally.add_counts(served, scored.scored, scored.bin_counts)
        metrics.count_predictions(served.name, served.version, scored.scored)

    async def _answer_waiting(self) -> None:
        """Group commit: requests that arrive during one round's commit form the next round."""
        try:
            while self._waiting:
                self._singles_until = time.monotonic() + _SINGLES_SECONDS
                await self._gather()
                groups, self._waiting = self._waiting, defaultdict(list)
                try:
                    await self._answer(groups)
                except Exception as error:
                    failed = [*groups.values()]
                    if isinstance(error, Unavailable):  # nobody waits out two deadlines
                        failed += self._waiting.values()
                        self._waiting = defaultdict(list)
                    for _, future in chain.from_iterable(failed):
                        _settle(future, error)
        finally:
            self._answering = None

    async def _gather(self) -> None:
        """Wait while requests keep arriving, since a round of many costs little more than one."""
        seen = 0
        while seen < (seen := sum(map(len, self._waiting.values()))) < _FULL_ROUND:
            await asyncio.sleep(0)  # one turn of the event loop reads the sockets
            await asyncio.sleep(0)  # and the next runs their handlers up to `one`

    async def _answer(self, groups: dict[_Group, list[_Waiting]]) -> None:
        answered = [
            (served, waiting, answer_singles(served, [request for request, _ in waiting], caller))
            for (served, caller, _), waiting in groups.items()
        ]
        if entries := [answers.entry for _, _, answers in answered if answers.entry.scored]:
            await self._recorder.commit(entries)
        for served, waiting, answers in answered:
            self._tally.add_values(served, answers.values)
            metrics.count_predictions(served.name, served.version, answers.entry.scored)
            for (_, future), result in zip(waiting, answers.results, strict=True):
                _settle(future, result)


def _settle(future: asyncio.Future[Answer], result: Answer | Exception) -> None:
    if future.done():
        return
    if isinstance(result, Exception):
        future.set_exception(result)
    else:
        future.set_result(result)
