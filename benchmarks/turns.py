"""Runs contenders in processes of their own, and times them in turns."""

import multiprocessing
import resource
import time
import warnings
from contextlib import contextmanager

import transformers

import mm_bert


def quieten():
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    warnings.simplefilter("ignore", mm_bert.InputWarning)  # cutting long texts is meant


def _serve(connection):
    quieten()
    contender = connection.recv()()
    connection.send(None)
    while request := connection.recv():
        method, argument = request
        start = time.perf_counter()
        getattr(contender, method)(argument)
        connection.send((time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024))


@contextmanager
def started(makers):
    """Each contender has a process, so that its threads and its peak memory are its own."""
    context = multiprocessing.get_context("spawn")
    connections = {}
    for name in makers:
        connections[name], theirs = context.Pipe()
        context.Process(target=_serve, args=(theirs,), daemon=True).start()
        theirs.close()
    for name, make in makers.items():
        connections[name].send(make)
    for connection in connections.values():
        connection.recv()
    yield connections
    for connection in connections.values():
        connection.send(None)
    for process in context.active_children():
        process.join()


def take_turns(connections, method, arguments):
    """Each contender's seconds and peak bytes. They alternate, so that a slow spell of the machine falls on all."""
    seconds, peaks = dict.fromkeys(connections, 0.0), {}
    for argument in arguments:
        for name, connection in connections.items():
            connection.send((method, argument))
            elapsed, peaks[name] = connection.recv()
            seconds[name] += elapsed
            time.sleep(0.1)  # idle threads spin for a moment
    return seconds, peaks
