"""Runs a request's work on a thread, and stops it when the caller hangs up."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from threading import Event

from starlette.requests import ClientDisconnect, Request

from ..libraries.threads import ABANDONED


class Lane:
    """A queue of work with threads of its own. Threads with more `niceness` give way to the others."""

    def __init__(self, threads: int, niceness: int = 0) -> None:
        self.pool = ThreadPoolExecutor(threads, initializer=_give_way, initargs=(niceness,))
        # Work waits here, because the pool's own queue would keep the body of a caller who has left.
        self.free_threads = asyncio.Semaphore(threads)

    async def run[Result](self, work: Callable[[], Result]) -> Result:
        """If this is cancelled, it stops the work and waits for it, since the work holds memory until it ends."""
        abandoned = Event()

        def run_until_abandoned() -> Result:
            with ABANDONED.set(abandoned):
                return work()

        async with self.free_threads:
            outcome = asyncio.wrap_future(self.pool.submit(run_until_abandoned))
            try:
                await asyncio.wait([outcome])
                return outcome.result()
            except asyncio.CancelledError:
                abandoned.set()
                await asyncio.wait([outcome])
                raise
            finally:
                outcome.cancel()  # an error in abandoned work is not worth logging
                del outcome  # its error refers to this frame, and that cycle would keep the whole request in memory


def _give_way(niceness: int) -> None:
    if sys.platform == "linux":  # elsewhere, this would slow the whole process and not one thread
        with suppress(OSError):
            os.nice(niceness)


@asynccontextmanager
async def until_hang_up(request: Request) -> AsyncIterator[None]:
    """Cancels the block if the caller hangs up. The request's body must have been read."""

    async def listen() -> None:
        await request.receive()  # after the body, the only message is that the caller has left
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            listener = asyncio.create_task(listen())
            try:
                yield
            finally:
                listener.cancel()
    except TimeoutError:
        if deadline.expired():
            raise ClientDisconnect from None
        raise
