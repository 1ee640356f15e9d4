"""riskserve's public names: the library, the service's client, and the errors of both."""

from typing import TYPE_CHECKING

import model_core
from model_core.lazy import lazy_names

if TYPE_CHECKING:
    from model_core import *  # noqa: F403
    from service.client import *  # noqa: F403
else:
    __getattr__, __all__ = lazy_names(
        __name__,
        {
            "model_core": " ".join(model_core.__all__),
            "service.client": "Client ScoredFile ServiceError Unreachable",
        },
    )
