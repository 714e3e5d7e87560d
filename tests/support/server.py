"""Runs the server on a free port of this machine."""

import socket
import threading
import time
from contextlib import contextmanager

import pytest
import uvicorn
from huggingface_hub.utils import httpx

from mm_bert.serving.app import create_app
from mm_bert.serving.arguments import ServingArguments


@contextmanager
def serving(predictor, **arguments):
    """Gives a client."""
    listener = socket.create_server(("127.0.0.1", 0))
    app = create_app(predictor, ServingArguments(**arguments))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2))
    thread = threading.Thread(target=server.run, args=([listener],))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread.start()
    try:
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it did not come about"
        time.sleep(0.01)


def approximately(result):
    """A result whose numbers may differ in their last digits, as they do from batch to batch."""
    if isinstance(result, dict):
        return {key: approximately(value) for key, value in result.items()}
    if isinstance(result, list):
        return list(map(approximately, result))
    return pytest.approx(result, abs=1e-4) if isinstance(result, float) else result
