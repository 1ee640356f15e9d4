"""One method for each call of the API."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from secrets import token_hex
from typing import Any, BinaryIO, Literal, Self

import httpx
from pydantic import RootModel

from model_core.errors import InvalidInput, RiskserveError
from model_core.values.python_values import Records
from service.client import replies
from service.client.connection import Connection, parse_reply
from service.client.encoding import Data, FilePath, json_parts, table_fields, table_parts
from service.client.errors import ServiceError
from service.schemas.predictions import (
    BatchPrediction,
    OutcomesRecorded,
    Prediction,
    PredictionRecord,
)

# Called with the share done, from 0 to 1, and the stage.
Progress = Callable[[float, str], None]
# A model's name, for its live version; or the name and a version.
Choice = str | tuple[str, int | None] | Mapping[str, Any]

_FIRST_WAIT_SECONDS = 1  # a quick job is answered at once; a longer one is then polled
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ScoredFile:
    id: str
    version: int
    rows_scored: int
    rows_refused: int
    notices: tuple[str, ...] = ()
    """How the file was read, such as which sheets or rows were passed over."""


class Client:
    """A riskserve service. Keyword `options` are the API's own; write `l2` for `lambda`."""

    def __init__(self, url: str | None = None, key: str | None = None, timeout: float = 900):
        self._connection = Connection(url, key, timeout)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def train(
        self,
        data: Data,
        target: str,
        *,
        progress: Progress | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> replies.ModelView:
        """Train a new version and wait for it. An interrupt while it waits cancels the job."""
        options |= {"target": target, "wait": _FIRST_WAIT_SECONDS}
        with table_parts(data, options) as parts:
            headers = parts.pop("headers", {}) | {"Idempotency-Key": idempotency_key or token_hex()}
            response = self._connection.persist(
                "POST", "/train", was_up=False, headers=headers, **parts
            )
        if response.status_code == httpx.codes.ACCEPTED:
            model = self._await_job(parse_reply(replies.JobView, response), progress)
        else:
            model = parse_reply(replies.ModelView, response)
        if progress:
            progress(1.0, "done")
        return model

    def preview(self, data: Data, target: str | None = None, **options: Any) -> replies.Preview:
        """How `train` would read each column."""
        response = self._send_table("/preview", data, {"target": target, **options})
        return parse_reply(replies.Preview, response)

    def predict(
        self,
        model: str,
        features: Mapping[str, Any],
        *,
        version: int | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> Prediction:
        """One patient's risk."""
        options = {"model": model, "version": version, "threshold": threshold, "explain": explain}
        body = json_parts({**options, "features": dict(features)})
        return parse_reply(Prediction, self._connection.send("POST", "/predict", **body))

    def predict_batch(
        self,
        model: str,
        data: Records,
        *,
        version: int | None = None,
        threshold: float | None = None,
    ) -> BatchPrediction:
        """Many patients' risks. If any row is bad, none is scored."""
        options = {"model": model, "version": version, "threshold": threshold}
        body = json_parts({**options, **table_fields(data)})
        return parse_reply(BatchPrediction, self._connection.send("POST", "/predict/batch", **body))

    def predict_file(
        self, model: str, file: FilePath, output: FilePath | BinaryIO, **options: Any
    ) -> ScoredFile:
        """Write `file` to `output` as CSV, with `probability`, `label` and `error` added."""
        if isinstance(output, str | os.PathLike):
            with _replacing(Path(output), sparing=Path(file)) as opened:
                return self.predict_file(model, file, opened, **options)
        with (
            table_parts(file, {"model": model, **options}) as parts,
            self._connection.stream("POST", "/predict/file", **parts) as response,
        ):
            if "X-Prediction-Id" not in (headers := response.headers):
                raise ServiceError.of_response(response)
            output.writelines(response.iter_bytes())
        counts = (headers[f"X-{name}"] for name in ("Model-Version", "Rows-Scored", "Rows-Refused"))
        version, scored, refused = map(int, counts)
        notices = tuple(notice["message"] for notice in json.loads(headers.get("X-Notices", "[]")))
        return ScoredFile(headers["X-Prediction-Id"], version, scored, refused, notices)

    def evaluate(self, model: str, data: Data, **options: Any) -> replies.Evaluation:
        """Performance on other patients, whose outcomes are known."""
        response = self._send_table(f"{_path(model)}/evaluate", data, options)
        return parse_reply(replies.Evaluation, response)

    def compare(self, models: Iterable[Choice], data: Data, **options: Any) -> replies.Comparison:
        """Each later model against the first, on the rows that all of them can score."""
        response = self._send_table("/compare", data, options | _choices(models))
        return parse_reply(replies.Comparison, response)

    def recalibrate(
        self,
        model: str,
        data: Data,
        method: Literal["intercept", "slope", "auto"] = "auto",
        **options: Any,
    ) -> replies.ModelView:
        """A new version, fitted to local outcomes. It is not made live."""
        options |= {"method": method}
        response = self._send_table(f"{_path(model)}/recalibrate", data, options)
        return parse_reply(replies.ModelView, response)

    def report(self, model: str, version: int | None = None) -> str:
        """The model's report, as one HTML page."""
        return self._get(f"{_path(model)}/report", version=version).text

    def evaluation_report(self, model: str, data: Data, **options: Any) -> str:
        """`evaluate`, as one HTML page."""
        return self._send_table(f"{_path(model)}/evaluate", data, options, "text/html").text

    def comparison_report(self, models: Iterable[Choice], data: Data, **options: Any) -> str:
        """`compare`, as one HTML page."""
        return self._send_table("/compare", data, options | _choices(models), "text/html").text

    def points(self, model: str, version: int | None = None) -> replies.PointsScore:
        """The model as a bedside score."""
        response = self._get(f"{_path(model)}/points", version=version)
        return parse_reply(replies.PointsScore, response)

    def models(self) -> list[replies.VersionSummary]:
        """For each name, the live version, or else the newest."""
        return parse_reply(replies.ModelList, self._get("/models")).models

    def versions(self, model: str) -> list[replies.VersionSummary]:
        return parse_reply(replies.VersionList, self._get(f"{_path(model)}/versions")).versions

    def model(self, model: str, version: int | None = None) -> replies.ModelView:
        return parse_reply(replies.ModelView, self._get(_path(model), version=version))

    def schema(self, model: str, version: int | None = None) -> dict[str, Any]:
        """The JSON Schema of the model's inputs."""
        response = self._get(f"{_path(model)}/schema", version=version)
        return parse_reply(RootModel[dict[str, Any]], response).root

    def promote(self, model: str, version: int) -> replies.ModelView:
        """Make a version the live one."""
        body = json_parts({"version": version})
        response = self._connection.send("POST", f"{_path(model)}/promote", **body)
        return parse_reply(replies.ModelView, response)

    def delete(self, model: str, version: int | None = None) -> None:
        """Delete one version, or all."""
        self._connection.send("DELETE", _path(model), params={"version": version})

    def export_model(self, model: str, version: int | None = None) -> bytes:
        """The model file."""
        return self._get(f"{_path(model)}/export", version=version).content

    def import_model(
        self, model: str, source: FilePath | bytes | Mapping[str, Any], promote: bool | None = None
    ) -> replies.ModelView:
        """Add a version from a model file or a published score."""
        if isinstance(source, Mapping):
            body = json_parts(source)
        else:
            body = {"content": source if isinstance(source, bytes) else Path(source).read_bytes()}
        query = {"name": model, "promote": promote}
        response = self._connection.send("POST", "/models/import", params=query, **body)
        return parse_reply(replies.ModelView, response)

    def prediction(self, id: str) -> PredictionRecord:
        """What was answered, and any outcome attached since. A batch's pages are joined."""
        record = parse_reply(PredictionRecord, self._get(_record_path(id)))
        while (offset := record.next_offset) is not None:
            record.extend(parse_reply(PredictionRecord, self._get(_record_path(id), offset=offset)))
        return record

    def erase_prediction(self, id: str, index: int | None = None) -> None:
        """Erase a record for good, or with `index` one row of a batch."""
        self._connection.send("DELETE", _record_path(id), params={"index": index})

    def record_outcomes(self, outcomes: Iterable[Mapping[str, Any]]) -> int:
        """Attach `{"id", "outcome"}` to predictions; add `index` for a row of a batch."""
        body = json_parts({"outcomes": list(outcomes)})
        response = self._connection.send("POST", "/outcomes", **body)
        return parse_reply(OutcomesRecorded, response).recorded

    def monitoring(
        self,
        model: str,
        *,
        version: int | None = None,
        period: replies.Period = "month",
        since: date | None = None,
        until: date | None = None,
    ) -> replies.Monitoring:
        """Volume, performance and drift in use."""
        query = {"version": version, "period": period, "since": since, "until": until}
        return parse_reply(replies.Monitoring, self._get(f"{_path(model)}/monitoring", **query))

    def _get(self, path: str, **query: object) -> httpx.Response:
        return self._connection.send("GET", path, params=query)

    def _send_table(
        self, path: str, data: Data, options: Mapping[str, Any], accept: str = "application/json"
    ) -> httpx.Response:
        with table_parts(data, options) as parts:
            headers = parts.pop("headers", {}) | {"Accept": accept}
            return self._connection.send("POST", path, headers=headers, **parts)

    def _await_job(self, job: replies.JobView, progress: Progress | None) -> replies.ModelView:
        path, started = f"/jobs/{job.id}", time.monotonic()
        try:
            while job.status in ("queued", "running"):
                if progress:
                    progress(job.progress, job.stage or job.status)
                time.sleep(min(_POLL_SECONDS + (time.monotonic() - started) / 100, 1))
                response = self._connection.persist("GET", path, was_up=True)
                job = parse_reply(replies.JobView, response)
        except KeyboardInterrupt:
            with suppress(RiskserveError):
                self._connection.send("DELETE", path, timeout=5)
            raise
        if job.error:
            raise ServiceError.of_failure(422, job.error)
        if job.status == "cancelled":
            raise ServiceError(409, "job_cancelled", "The job was cancelled.")
        return job.model or self.model(job.name, job.version)


def _choices(models: Iterable[Choice]) -> dict[str, object]:
    def choice(model: Choice) -> Mapping[str, object]:
        if isinstance(model, str):
            return {"name": model}
        return model if isinstance(model, Mapping) else {"name": model[0], "version": model[1]}

    return {"models": list(map(choice, models))}


def _path(model: str) -> str:
    return f"/models/{_segment(model, 'model')}"


def _record_path(prediction_id: str) -> str:
    return f"/predictions/{_segment(prediction_id, 'id')}"


def _segment(text: str, field: str) -> str:
    """Other text could turn the request into another call."""
    if not re.fullmatch(r"\w[\w.-]*", text):
        message = f"`{field}` may hold only letters, digits, `_`, `.` and `-`."
        raise InvalidInput.about(field, "invalid_request", message)
    return text


@contextmanager
def _replacing(path: Path, sparing: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    if path.exists() and path.samefile(sparing):
        message = "The output would overwrite the file being scored. Give it another name."
        raise InvalidInput.about("output", "invalid_request", message)
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
        return
    partial = path.resolve().with_name(f"{path.name}.{token_hex(4)}.part")
    try:
        partial.touch(path.stat().st_mode if path.exists() else 0o666)
        with partial.open("wb") as file:
            yield file
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)
