"""Puts the HTTP server together, and runs it."""

import mimetypes
import socket
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from facthop.errors import FacthopError, InputError, ModelError
from facthop.server import file_routes, openai_routes, routes, source_routes, stream_routes
from facthop.server.access import Guard, error_response, is_loopback
from facthop.server.service import ReadOnlyError, Service
from facthop.text.words import storable

_STATUSES = {InputError: 400, ReadOnlyError: 403, ModelError: 503, FacthopError: 500}
_SHORTEST_TOKEN = 16


def make_app(service: Service, token: str | None, version: str) -> FastAPI:
    # FastAPI's own pages of documentation load from a CDN, so ours is a view of the web page.
    app = FastAPI(title="facthop", version=version, docs_url=None, redoc_url=None)
    app.state.service = service
    for module in (routes, stream_routes, source_routes, file_routes, openai_routes):
        app.include_router(module.router)
    app.add_route("/docs", lambda _: RedirectResponse("/#api"), include_in_schema=False)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and then no module loads
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    for kind in (FacthopError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _handle_error)
    app.add_middleware(Guard, token=token)
    return app


def _handle_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        hint = ". /openapi.json lists the routes." * (error.status_code in (404, 405))
        return error_response(error.status_code, error.detail + hint, error.headers)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
        return error_response(422, storable(f"{'; '.join(faults)}. /openapi.json describes the request."))
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)
    return error_response(
        status or 500, storable(str(error)) if status else "The server failed. Its terminal says why."
    )


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if not token and not is_loopback(host):
        raise InputError(
            f"Others could reach the base at {host!r}. Set FACTHOP_TOKEN to a secret, or leave out --host."
        )
    if token and not (len(token) >= _SHORTEST_TOKEN and all("!" <= letter <= "~" for letter in token)):
        raise InputError(f"FACTHOP_TOKEN needs {_SHORTEST_TOKEN} or more ASCII characters, and no space.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen at {host}, port {port} ({error.strerror}). Choose another --port.") from error


def run(app: FastAPI, listener: socket.socket, on_stop: Callable[[], None]) -> None:
    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            on_stop()  # or it would wait for a long extraction
            super().handle_exit(sig, frame)

    Server(uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none", lifespan="off")).run([listener])
