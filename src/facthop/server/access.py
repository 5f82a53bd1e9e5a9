"""Access control, size limits and security headers: the middleware before every route."""

import secrets
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facthop.formats.limits import MEGABYTE

LARGEST_UPLOAD, LARGEST_BODY = 200 * MEGABYTE, 2 * MEGABYTE

_UPLOADS = ("/api/add", "/api/import", "/api/page")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def error_response(status: int, message: str, headers: Any = None) -> JSONResponse:
    """An error as JSON, in the shape that OpenAI's clients read."""
    return JSONResponse({"error": {"message": message}}, status, headers)


class Guard:
    """Checks the token, the origin and the size of each request. With no token, Host must be a loopback name, so that
    another site cannot point its own name at this server."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        limit = LARGEST_UPLOAD if scope["path"] in _UPLOADS else LARGEST_BODY
        remedy = "Send fewer files at once, or use `facthop add`." if limit == LARGEST_UPLOAD else "Send less."
        too_large = f"The request is larger than {limit // MEGABYTE} MB. {remedy}"

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refused = self._refusal(headers, scope["path"].startswith(("/api/", "/v1/")))
        if not refused and int(headers.get("content-length", 0)) > limit:
            refused = error_response(413, too_large)
        await (refused or self._app)(scope, receive_within_limit, send_with_headers)

    def _refusal(self, headers: Headers, is_data: bool) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._token and not is_loopback(_host_name(host)):
            return error_response(
                403, "This server answers only at localhost. For another name, start it with FACTHOP_TOKEN."
            )
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        if is_foreign or (is_data and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")):
            return error_response(403, "Another site's page may not use this server. Open the server's own page.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_known = scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), (self._token or "").encode())
        if self._token and is_data and not is_known:
            message = "This server needs its token. Send the header `Authorization: Bearer TOKEN`."
            return error_response(401, message, {"WWW-Authenticate": "Bearer"})
        return None


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
