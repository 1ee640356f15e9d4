"""Stored models and jobs as the API shows them."""

from dataclasses import asdict
from typing import Any

from model_core.limits import LARGEST_VALUE
from model_core.model.inputs import Input
from model_core.model.model import Model
from model_core.model.small_counts import Concealer
from model_core.scoring.rules import allowed_range, stated_range, stated_training_range
from service.schemas.models import InputView, ModelView, VersionSummary
from service.schemas.uploads import JobView
from service.store import models
from service.store.database import Database
from service.store.jobs import Job
from service.store.models import Version


def version_summary(found: Version) -> VersionSummary:
    return VersionSummary(**asdict(found), **found.summary)


def model_json(database: Database, found: Version, is_exact: bool) -> str:
    """`ModelView`. Unless it `is_exact`, it has no small count and no patient's extreme value."""
    model = models.load(database, found)
    shown = model if is_exact else Concealer().model(model)
    return _model_view(found, shown, is_exact).model_dump_json()


def _model_view(found: Version, model: Model, is_exact: bool) -> ModelView:
    return ModelView(
        **dict(version_summary(found)),
        classes=model.outcome.classes,
        positive=model.outcome.classes[1] if model.kind == "binary" else None,
        event=model.outcome.event(model.kind),
        threshold=model.threshold,
        inputs=[_input_view(spec, is_exact) for spec in model.inputs],
        study=model.study,
        source=model.source,
        data=model.data,
        coefficients=model.coefficients(),
        knots=model.knots(),
        fit=model.fit,
        recalibration=model.recalibration,
        inference=model.evidence.inference,
        inference_note=model.evidence.inference_note,
        joint_tests=model.evidence.joint_tests,
        validation=model.evidence.validation,
        thresholds=model.evidence.thresholds,
        imputations=model.imputation and model.imputation.imputations,
        sample_size=model.evidence.sample_size,
        notices=model.notices,
    )


def _input_view(spec: Input, is_exact: bool) -> InputView:
    allowed = allowed_range(spec) if is_exact else stated_range(spec)
    own = spec.observed if is_exact else None
    seen = (own.min, own.max) if own else stated_training_range(spec)
    low, high = (None if abs(end) == LARGEST_VALUE else end for end in allowed)
    return InputView(
        **spec.model_dump(
            include={"name", "type", "unit", "description", "missing_values", "merge"}
        ),
        levels=spec.levels or None,
        reference=spec.levels[spec.reference_position()] if spec.levels else None,
        min=low,
        max=high,
        training_range=seen,
        imputed_as=None if spec.fill is None else spec.label(spec.fill),
    )


def input_schema(name: str, version: int, model: Model, is_exact: bool) -> dict[str, Any]:
    """A JSON Schema of `features`, from which an app can build its form."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": name,
        "x-version": version,
        "type": "object",
        "properties": {spec.name: _property(_input_view(spec, is_exact)) for spec in model.inputs},
        "required": [spec.name for spec in model.inputs],
        "additionalProperties": False,
    }


def _property(view: InputView) -> dict[str, Any]:
    kind = "string" if view.type == "category" else view.type
    null = [] if view.imputed_as is None else [None]
    keywords = {
        "title": view.name,
        "description": view.description,
        "type": [kind, "null"] if null else kind,
        "enum": [*view.levels, *null] if view.levels and view.type == "category" else None,
        "minimum": view.min,
        "maximum": view.max,
        "x-unit": view.unit,
        "x-training-range": view.training_range,
    }
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def job_view(job: Job) -> JobView:
    return JobView(**asdict(job))
