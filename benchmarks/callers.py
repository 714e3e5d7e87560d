"""HTTP callers that cost little, since they share the cores with the server that they time."""

import asyncio
import json
import re
import time


def as_request(body, content_type="application/json"):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: {content_type}\r\nContent-Length: {len(body)}"
    return head.encode() + b"\r\n\r\n" + body


def as_upload(content):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="talk"\r\n\r\n'
    return as_request(head + content + b"\r\n--edge--\r\n", "multipart/form-data; boundary=edge")


class Dropped(bytes):
    """A request after which its caller hangs up, without reading."""


def call(port, requests, callers):
    """Each request's status, answer and seconds. Each caller sends its next one as soon as it has an answer."""
    answers, waiting = [None] * len(requests), enumerate(requests)

    async def caller():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index, request in waiting:
            start = time.perf_counter()
            writer.write(request)
            if isinstance(request, Dropped):
                writer.close()
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
                continue
            await writer.drain()
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            answers[index] = int(head.split()[1]), body, time.perf_counter() - start
        writer.close()

    async def everyone():
        await asyncio.gather(*(caller() for _ in range(callers)))

    asyncio.run(everyone())
    return answers
