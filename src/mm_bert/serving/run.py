"""`serve`: from a model to a running server."""

import logging
import os
import signal
import socket
import sys
import time
import warnings
from threading import Thread

from ..errors import InputError, InputWarning
from ..inference.predictor import Predictor
from .arguments import ServingArguments

try:
    import uvicorn

    from .app import create_app
except ModuleNotFoundError as error:
    raise InputError(f'A server needs {error.name}. Install the extra: pip install "mm_bert[serve]".') from error

GRACE = 20  # seconds, for the requests under way to finish after SIGTERM
TIDYING_UP = 2  # further seconds, in which the remaining requests are refused and their uploads deleted
# The event loop waits this long for a busy thread at each read of a socket. Python's 5 ms add up over many callers.
SWITCH_INTERVAL = 0.0005  # seconds
LOGGER = logging.getLogger(__name__)


def serve(predictor: Predictor, arguments: ServingArguments) -> None:
    """Runs until SIGTERM or Ctrl-C. The process must be the server's own."""
    family = socket.AF_INET6 if ":" in arguments.host else socket.AF_INET
    try:
        listener = socket.create_server((arguments.host, arguments.port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {arguments.host}, port {arguments.port}: {error.strerror}.") from error
    predictor("ready", without=list(predictor.processor.feature_dims))  # the first call is slow
    warnings.simplefilter("ignore", InputWarning)  # they are in the answers, and name callers' clips
    config = uvicorn.Config(
        create_app(predictor, arguments), log_level="error", access_log=False, timeout_graceful_shutdown=GRACE
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped, which would kill the process before it tidies up.
    signal.signal(signal.SIGTERM, server.handle_exit)
    host = f"[{arguments.host}]" if family == socket.AF_INET6 else arguments.host
    LOGGER.info("Serving at http://%s:%d", host, listener.getsockname()[1])
    sys.setswitchinterval(SWITCH_INTERVAL)
    Thread(target=_exit_in_time, args=(server,), daemon=True).start()
    server.run([listener])


def _exit_in_time(server: uvicorn.Server) -> None:
    """Python waits for its threads before it exits, and one may be in a step that never ends, such as a download."""
    while not server.should_exit:
        time.sleep(0.1)
    time.sleep(GRACE + TIDYING_UP)
    os._exit(0)
