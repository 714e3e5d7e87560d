"""Decides from its headers whether a request may come in, and keeps its body within the limits."""

import asyncio
import secrets
from collections import Counter

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .arguments import ServingArguments, is_address

LONGEST_PAUSE = 30  # seconds, in the sending of a body; a stalled caller must not keep its place in the queue


def is_upload(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


def error_response(error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)


class Gate:
    """ASGI middleware. Only a POST makes the model work, so any other request needs no token."""

    def __init__(self, app: ASGIApp, arguments: ServingArguments) -> None:
        self.app, self.arguments, self.token = app, arguments, arguments.required_token
        self.own_names = {"localhost", *f"{arguments.host},{arguments.allowed_hosts or ''}".lower().split(",")} - {""}
        self.inside: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, limits = Headers(scope=scope), self.arguments
        kind, most, megabytes = (
            ("uploads", limits.max_uploads, limits.max_upload_mb)
            if is_upload(headers)
            else ("requests", limits.max_requests, limits.max_json_mb)
        )
        try:
            self._require_own_name(headers)
            if scope["method"] == "POST":
                self._require_own_page(headers)
                self._require_token(headers)
                _require_size(int(headers.get("content-length", 0)), megabytes)
                if self.inside[kind] >= most:
                    raise HTTPException(429, f"The limit of {most} {kind} at once is reached.", {"Retry-After": "1"})
        except HTTPException as error:
            return await error_response(error)(scope, receive, send)
        if scope["method"] != "POST":
            return await self.app(scope, receive, send)
        self.inside[kind] += 1
        try:
            await self.app(scope, _limited(receive, megabytes), send)
        finally:
            self.inside[kind] -= 1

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


def _require_size(size: int, megabytes: float) -> None:
    if size > megabytes * 1e6:
        raise HTTPException(413, f"The request is larger than the limit of {megabytes:g} MB.")


def _limited(receive: Receive, megabytes: float) -> Receive:
    """A body may come in chunks, with no length stated."""
    size, is_whole = 0, False

    async def receive_within_limits() -> Message:
        nonlocal size, is_whole
        try:
            async with asyncio.timeout(None if is_whole else LONGEST_PAUSE):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"No part of the request came for {LONGEST_PAUSE} s.") from None
        size += len(message.get("body", b""))
        is_whole = not message.get("more_body")
        _require_size(size, megabytes)
        return message

    return receive_within_limits
