"""Where the service is, which key to show it, and sending one request."""

import os
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from model_core.errors import InvalidInput
from service.client.errors import ServiceError, Unreachable

DEFAULT_URL = "http://127.0.0.1:8000"
_CONNECT_SECONDS = 10
_RETRY_PAUSES = (0.1, 0.4, 1, 2, 4, 8, 15)  # long enough for a restart
_PASSING_STATUSES = frozenset({429, 502, 503, 504})


class Connection:
    def __init__(self, url: str | None, key: str | None, timeout: float) -> None:
        address = _address(url or os.environ.get("RISKSERVE_URL") or DEFAULT_URL)
        is_local = _is_loopback(address.host)
        key = (key or os.environ.get("RISKSERVE_KEY") or (is_local and _admin_key()) or "").strip()
        if not key:
            raise InvalidInput("missing_key", "No key was given or found. Set RISKSERVE_KEY.")
        if not (key.isascii() and key.isprintable()):
            raise InvalidInput("invalid_key", "The key holds characters that no key has.")
        try:
            self._http = httpx.Client(
                base_url=address,
                headers={"Authorization": f"Bearer {key}"},
                timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
                trust_env=address.scheme == "https" or not is_local,  # no proxy sees a local key
                verify=address.scheme == "https",  # plain HTTP need not wait for certificates
            )
        except OSError as error:
            message = "The certificates that SSL_CERT_FILE or SSL_CERT_DIR names cannot be read."
            raise InvalidInput("invalid_setting", message) from error
        except ValueError, ImportError, httpx.InvalidURL:  # these may quote a proxy's password
            message = (
                "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY cannot be used. Write a proxy as "
                "http://host:port; a SOCKS proxy needs `pip install socksio`."
            )
            raise InvalidInput("invalid_setting", message) from None

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def stream(self, method: str, path: str, **parts: Any) -> Iterator[httpx.Response]:
        """A successful response whose body is still to be read. `parts` are as httpx takes them."""
        query = {name: v for name, v in parts.pop("params", {}).items() if v is not None}
        request = self._http.build_request(method, path, params=query, **parts)
        try:
            with closing(self._http.send(request, stream=True)) as response:
                if not response.is_success:
                    raise ServiceError.of_response(response)
                yield response
        except (httpx.RequestError, ssl.SSLError) as error:
            raise _unreachable(request.url, error) from error

    def send(self, method: str, path: str, **parts: Any) -> httpx.Response:
        with self.stream(method, path, **parts) as response:
            response.read()
        return response

    def persist(self, method: str, path: str, *, was_up: bool, **parts: Any) -> httpx.Response:
        """`send`, for a request that is safe to repeat. It waits out a restart or a full queue."""
        for pause in _RETRY_PAUSES:
            try:
                return self.send(method, path, **parts)
            except Unreachable as error:
                if error.code == "cannot_connect" and not was_up:
                    raise
            except ServiceError as error:
                if error.status not in _PASSING_STATUSES:
                    raise
            was_up = True
            time.sleep(pause)
        return self.send(method, path, **parts)


def parse_reply[Schema: BaseModel](schema: type[Schema], response: httpx.Response) -> Schema:
    try:
        return schema.model_validate_json(response.content, extra="ignore")
    except ValidationError:
        raise ServiceError.of_response(response) from None


def _unreachable(url: httpx.URL, error: Exception) -> Unreachable:
    never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
    remedy = "Check the URL, any proxy, and that the service is running."
    if isinstance(error, httpx.ProxyError):
        remedy = "The proxy refused. Check HTTPS_PROXY, or list this host in NO_PROXY."
    elif "CERTIFICATE_VERIFY_FAILED" in str(error):
        remedy = "Use the name on its certificate, and set SSL_CERT_FILE to that of its issuer."
    return Unreachable(
        "cannot_connect" if never_sent else "connection_lost",
        f"No answer from {url.scheme}://{url.netloc.decode()} "
        f"({str(error) or type(error).__name__}). {remedy}",
    )


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    raise InvalidInput("invalid_url", f"The URL must look like {DEFAULT_URL}.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _admin_key() -> str | None:
    """The key of a service on this machine."""
    if key := os.environ.get("RISKSERVE_ADMIN_KEY"):
        return key
    from service.settings import ADMIN_KEY_FILE, load_settings

    try:
        return (load_settings().data_dir / ADMIN_KEY_FILE).read_text()
    except OSError:
        return None
