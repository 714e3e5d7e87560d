"""Decides from its headers whether a request may come in."""

import asyncio
import secrets

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .arguments import ServingArguments, is_address
from .body_limits import Exchange, Room


def is_upload(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


def error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Gate:
    """ASGI middleware. Only a POST makes the model work, so any other request needs no token."""

    def __init__(self, app: ASGIApp, arguments: ServingArguments) -> None:
        self.app, self.arguments, self.token = app, arguments, arguments.required_token
        self.own_names = {"localhost", *f"{arguments.host},{arguments.allowed_hosts or ''}".lower().split(",")} - {""}
        self.requests = Room("requests", arguments.max_requests, arguments.max_json_mb, arguments.max_total_json_mb)
        self.uploads = Room("uploads", arguments.max_uploads, arguments.max_upload_mb, arguments.max_total_upload_mb)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        if scope["method"] != "POST":
            try:
                self._require_own_name(headers)
            except HTTPException as error:
                return await error_response(error)(scope, receive, send)
            return await self.app(scope, receive, send)
        exchange = Exchange(receive, send, self.uploads if is_upload(headers) else self.requests)
        try:
            await self._answer_post(scope, headers, exchange)
            await exchange.finish()
        except asyncio.CancelledError:  # the server is stopping, and the time for requests to finish is up
            if not exchange.is_answered:
                stopping = HTTPException(503, "The server stopped before this request was done. Send it again.")
                await error_response(stopping)(scope, receive, send)

    async def _answer_post(self, scope: Scope, headers: Headers, exchange: Exchange) -> None:
        try:
            self._require_own_name(headers)
            self._require_own_page(headers)
            self._require_token(headers)
            with exchange.room.place_for(exchange, int(headers.get("content-length", 0))):
                await self.app(scope, exchange.receive, exchange.send)
        except HTTPException as error:
            await error_response(error)(scope, exchange.receive, exchange.send)

    def _require_own_name(self, headers: Headers) -> None:
        """Another site can point its name at this address, and its pages would then count as ours."""
        if self.token or not (self.arguments.is_local or "origin" in headers):
            return
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self.own_names and not is_address(name):
            raise HTTPException(403, f"This server does not answer to the name {name!r}. Add it to --allowed-hosts.")

    def _require_own_page(self, headers: Headers) -> None:
        origin = headers.get("origin")
        # A browser's own word comes first, since a proxy may have rewritten the host.
        if "sec-fetch-site" in headers:
            is_own = headers["sec-fetch-site"] == "same-origin"
        else:
            is_own = origin is None or origin.partition("://")[2] == headers.get("host")
        if not is_own:
            raise HTTPException(403, "The pages of other sites cannot call this server.")

    def _require_token(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), self.token.encode())
        ):
            message = "The token is missing or wrong. Send it as the header Authorization: Bearer TOKEN."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
