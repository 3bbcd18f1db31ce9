"""From an HTTP request to an operation, a page or a clear refusal."""

import asyncio
import logging
import mimetypes
import time
import traceback
from importlib.resources import files
from typing import Final

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from aislewise.schemas import limits
from aislewise.schemas.errors import AislewiseError, Unreadable
from aislewise.web import messages
from aislewise.web.access import Grant, Tokens
from aislewise.web.api import OPERATIONS, Api, Operation
from aislewise.web.metrics import Metrics
from aislewise.web.openapi import describe
from aislewise.web.other_sites import HEADERS, check_local, check_origin
from aislewise.web.refusals import Problem, Refused
from aislewise.web.source import Source

log = logging.getLogger(__name__)

_BODY_SECONDS: Final = 10
_QUEUED: Final = messages.Receipt("queued")
_EXPLAINED: Final = {
    404: "There is nothing at this path. /openapi.json lists the operations.",
    405: "This path doesn't take that method. /openapi.json lists the operations.",
    413: f"The body is larger than the limit of {limits.REQUEST_BYTES:,} bytes.",
}
_ADVICE: Final = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def make_app(source: Source, tokens: Tokens) -> web.Application:
    routes = _Routes(source, tokens)
    app = web.Application(middlewares=[routes.around], client_max_size=limits.REQUEST_BYTES)
    for operation in OPERATIONS:
        name, handler = operation.handler.__name__, routes.handler_for(operation)
        app.router.add_route(operation.method, operation.path, handler, name=name)
    for page in (routes.metrics, routes.ready, routes.live):
        app.router.add_get(f"/{page.__name__}", page, name=page.__name__)
    app.router.add_get("/openapi.json", _file(msgspec.json.encode(describe()), "openapi.json"))
    for file in (files("aislewise.web") / "static").iterdir():
        if file.is_file():
            path = "/" if file.name == "index.html" else f"/{file.name}"
            app.router.add_get(path, _file(file.read_bytes(), file.name))
    return app


class _Routes:
    def __init__(self, source: Source, tokens: Tokens) -> None:
        self._source, self._tokens = source, tokens
        self._api, self._metrics = Api(source), Metrics(source)

    @web.middleware
    async def around(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        began, operation = time.perf_counter(), request.match_info.route.name or "other"
        try:
            if not self._tokens:
                check_local(request)
            # A link from anywhere may lead to the dashboard, whose page holds no data itself.
            if request.path != "/":
                check_origin(request)
            response = await handler(request)
        except Exception as error:
            response = _refusal(error, operation)
        response.headers.update(HEADERS)
        self._metrics.note_request(operation, response.status, time.perf_counter() - began)
        return response

    def handler_for(self, operation: Operation) -> Handler:
        read = _read_query if operation.method == "GET" else _read_body

        async def handle(request: web.Request) -> web.Response:
            grant = self._grant(request)
            if operation.access == "change" and grant.access != "change":
                raise Refused(403, "This token may read, but not change anything.")
            asked = await read(request, operation.takes)
            if isinstance(asked, messages.Query | messages.Body):
                grant.check_client(str(asked.client_id))
            self._check_ready()
            answer = await operation.handler(self._api, asked, grant)
            return _json(answer, 202 if answer == _QUEUED else 200)

        return handle

    async def metrics(self, request: web.Request) -> web.Response:
        if not self._grant(request).is_unlimited:
            raise Refused(403, "The metrics cover every client, and this token doesn't.")
        body = generate_latest(self._metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def ready(self, _: web.Request) -> web.Response:
        self._check_ready()
        return _json({"ready": True, "staleness_seconds": round(self._source.staleness, 1)})

    async def live(self, _: web.Request) -> web.Response:
        return _json({"live": True})

    def _grant(self, request: web.Request) -> Grant:
        return self._tokens.grant(request.headers.get("Authorization"))

    def _check_ready(self) -> None:
        if not self._source.board.ready:
            raise Refused(503, "The server is still catching up on the tags.")


async def _read_query(request: web.Request, kind: type[messages.Request]) -> messages.Request:
    query = dict(request.query)
    if len(query) < len(request.query):
        raise Refused(400, "A parameter is given twice.")
    try:
        return msgspec.convert(query, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Refused(400, f"Bad query: {str(error)[:200]}.") from None


async def _read_body(request: web.Request, kind: type[messages.Request]) -> messages.Request:
    # A form on another site can't send this type, nor can a script without asking first.
    if request.content_type != "application/json":
        raise Refused(415, "Send JSON, with the header `Content-Type: application/json`.")
    if request.query_string:
        raise Refused(400, "This operation takes all of its fields in the body, not in the query.")
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            return msgspec.json.decode(await request.read(), type=kind)
    except TimeoutError:
        raise Refused(408, f"The body didn't arrive within {_BODY_SECONDS} seconds.") from None
    except (ValueError, ConnectionError, web.RequestPayloadError) as error:
        raise Refused(400, f"Bad body: {str(error)[:200]}.") from None


def _refusal(error: Exception, operation: str) -> web.Response:
    headers = {}
    match error:
        case Refused():
            status, text = error.status, str(error)
        case Unreadable():
            status, text = 400, str(error)
        case AislewiseError():
            log.error("A change failed. %s", error)
            status, text = 503, "The change may not have been stored. It is safe to send again."
        case web.HTTPException():
            status, text = error.status, _EXPLAINED.get(error.status, error.reason)
            headers = {name: value for name, value in error.headers.items() if name == "Allow"}
        case _:
            # Without the error's own words, which may hold a user's id.
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("%s in %s:\n%s", type(error).__name__, operation, where)
            status, text = 500, "The server failed. Its log says where."
    response = _json(Problem(text), status)
    response.headers.update(headers | _ADVICE.get(status, {}))
    return response


def _json(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def _file(body: bytes, name: str) -> Handler:
    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=mimetypes.guess_type(name)[0], charset="utf-8")

    return handle
