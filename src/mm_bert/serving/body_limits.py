"""Keeps the bodies of requests within the limits: each one's size and pace, and the size of all together."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Send

from .arguments import SMALL_BODY

LONGEST_PAUSE = 30  # seconds, in the sending of a body; a stalled caller must not keep its place in the queue
LONGEST_DISCARD = 30  # seconds, for which the rest of a refused body is read


class Exchange:
    """The messages of one POST. Its body must keep coming, and must fit in its room."""

    def __init__(self, receive: Receive, send: Send, room: Room) -> None:
        self._receive, self._send, self.room = receive, send, room
        self.received = 0
        self.is_whole = self.has_stalled = self.is_answered = False

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(None if self.is_whole else LONGEST_PAUSE):
                message = await self._receive()
        except TimeoutError:
            self.has_stalled = True
            raise HTTPException(408, f"No part of the request came for {LONGEST_PAUSE} s.") from None
        self.is_whole = not message.get("more_body")
        self.received += len(message.get("body", b""))
        self.room.reserve(self, self.received)  # a body may come in chunks, with no length stated
        return message

    async def send(self, message: Message) -> None:
        """An answer that comes before the end of the body is sent whole, but `finish` closes it."""
        self.is_answered = True
        if message["type"] == "http.response.body" and not self.is_whole:
            message = {**message, "more_body": True}
        await self._send(message)

    async def finish(self) -> None:
        """Discards the rest of a refused body. Most callers read no answer until they have sent it all."""
        if self.is_whole:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_DISCARD):
                while not self.has_stalled and (await self._receive()).get("more_body"):
                    pass
        await self._send({"type": "http.response.body"})


class Room:
    """Bounds the requests of one kind that are inside at once: their number, and the bytes of their bodies."""

    def __init__(self, kind: str, most: int, largest_mb: float, total_mb: float) -> None:
        self.kind, self.most, self.largest_mb, self.total_mb = kind, most, largest_mb, max(total_mb, largest_mb)
        self.sizes: dict[Exchange, int] = {}

    @contextmanager
    def place_for(self, exchange: Exchange, stated_size: int) -> Iterator[None]:
        self.sizes[exchange] = 0
        try:
            self.reserve(exchange, stated_size)
            if len(self.sizes) > self.most:
                raise self._full(str(self.most))
            yield
        finally:
            del self.sizes[exchange]

    def reserve(self, exchange: Exchange, size: int) -> None:
        if size > self.largest_mb * 1e6:
            raise HTTPException(413, f"The request is larger than the limit of {self.largest_mb:g} MB.")
        if size > max(SMALL_BODY, self.sizes[exchange]):
            if sum(self.sizes.values()) - self.sizes[exchange] + size > self.total_mb * 1e6:
                raise self._full(f"{self.total_mb:g} MB of")
            self.sizes[exchange] = size

    def _full(self, limit: str) -> HTTPException:
        message = f"The limit of {limit} {self.kind} at once is reached. Try again soon."
        return HTTPException(429, message, {"Retry-After": "1"})
