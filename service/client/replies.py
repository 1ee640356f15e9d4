"""The reply schemas, each imported on first use: most of them load numpy, which a command skips."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from model_core.data.preview_records import Preview as Preview
    from model_core.model.evidence import Evaluation as Evaluation
    from service.schemas.models import ModelList as ModelList
    from service.schemas.models import ModelView as ModelView
    from service.schemas.models import VersionList as VersionList
    from service.schemas.models import VersionSummary as VersionSummary
    from service.schemas.monitoring import Monitoring as Monitoring
    from service.schemas.monitoring import Period as Period
    from service.schemas.uploads import JobView as JobView
else:
    _HOMES = {
        "Evaluation": "model_core.model.evidence",
        "JobView": "service.schemas.uploads",
        "ModelList": "service.schemas.models",
        "ModelView": "service.schemas.models",
        "Monitoring": "service.schemas.monitoring",
        "Period": "service.schemas.monitoring",
        "Preview": "model_core.data.preview_records",
        "VersionList": "service.schemas.models",
        "VersionSummary": "service.schemas.models",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(name)
        return getattr(import_module(_HOMES[name]), name)
