"""The reply schemas, each imported on first use: most of them load numpy, which a command skips."""

from typing import TYPE_CHECKING

from model_core.lazy import lazy_names

if TYPE_CHECKING:
    from model_core.data.preview_records import Preview as Preview
    from model_core.model.comparison import Comparison as Comparison
    from model_core.model.evidence import Evaluation as Evaluation
    from model_core.model.points import PointsScore as PointsScore
    from service.schemas.models import ModelList as ModelList
    from service.schemas.models import ModelView as ModelView
    from service.schemas.models import VersionList as VersionList
    from service.schemas.models import VersionSummary as VersionSummary
    from service.schemas.monitoring import Monitoring as Monitoring
    from service.schemas.monitoring import Period as Period
    from service.schemas.uploads import JobView as JobView
else:
    __getattr__, __all__ = lazy_names(
        __name__,
        {
            "model_core.data.preview_records": "Preview",
            "model_core.model.comparison": "Comparison",
            "model_core.model.evidence": "Evaluation",
            "model_core.model.points": "PointsScore",
            "service.schemas.models": "ModelList ModelView VersionList VersionSummary",
            "service.schemas.monitoring": "Monitoring Period",
            "service.schemas.uploads": "JobView",
        },
    )
