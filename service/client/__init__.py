"""The Python client: `from riskserve import Client`."""

from service.client.client import Client, ScoredFile
from service.client.errors import ServiceError, Unreachable

__all__ = ["Client", "ScoredFile", "ServiceError", "Unreachable"]
