"""The console's static files. They hold no data, so anyone on this machine may load them."""

from functools import partial
from pathlib import Path

from aiohttp import web

_FOLDER = Path(__file__).with_name("static")
# Not `mimetypes`: on Windows it asks the registry, which may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

# With trusted types required and no policy allowed, the browser refuses to parse a string as HTML.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def page_routes() -> list[web.RouteDef]:
    """One route for each file, so that no part of a request is ever used as a path."""
    files = (path for path in sorted(_FOLDER.rglob("*")) if path.suffix in _TYPES)
    return [web.get(_address(path), partial(_send, path)) for path in files]


def _address(path: Path) -> str:
    return "/" if path.name == "index.html" else f"/console/{path.relative_to(_FOLDER).as_posix()}"


async def _send(path: Path, request: web.Request) -> web.FileResponse:
    content_type = f"{_TYPES[path.suffix]}; charset=utf-8"
    return web.FileResponse(path, headers={**_HEADERS, "Content-Type": content_type})
