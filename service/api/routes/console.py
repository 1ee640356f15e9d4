"""The web console's files. They hold no data: the page calls the API with the user's key."""

from functools import cache
from pathlib import Path

from fastapi import Response
from starlette.exceptions import HTTPException

import service
from service.api.routing import Routes

routes = Routes(include_in_schema=False)
_FOLDER = Path(service.__file__).with_name("console")
# Not from `mimetypes`: Windows may call JavaScript plain text, which a browser refuses to run.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'"
_POLICY = (
    f"{_NOTHING}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
# A report brings its own style, so it is shown in a page that allows style and nothing else.
_REPORT_FRAME = "report-frame.html"
_REPORT_POLICY = f"{_NOTHING}; style-src 'unsafe-inline'; frame-ancestors 'self'"
_HEADERS = {
    "Cache-Control": "no-cache",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@routes.add(["GET", "HEAD"], "/", "no key")
async def read_console() -> Response:
    return await read_console_file("index.html")


@routes.add(["GET", "HEAD"], "/static/{path:path}", "no key")
async def read_console_file(path: str) -> Response:
    if (content := _files().get(path)) is None:
        raise HTTPException(404)
    policy = _REPORT_POLICY if path == _REPORT_FRAME else _POLICY
    headers = _HEADERS | {"Content-Security-Policy": policy}
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(path).suffix])


@cache
def _files() -> dict[str, bytes]:
    """Looked up by name, so a request's path never reaches the file system."""
    found = (file for file in _FOLDER.rglob("*") if file.suffix in _MEDIA_TYPES)
    return {file.relative_to(_FOLDER).as_posix(): file.read_bytes() for file in found}
