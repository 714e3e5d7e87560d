"""Finds where someone speaks, with Silero's detector, and splits speech into utterances at its pauses."""

import warnings
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution
from itertools import chain

import numpy as np
import torch

from .recording import SAMPLE_RATE

STEP = 512  # samples for each verdict
STEP_SECONDS = STEP / SAMPLE_RATE
SILENT = 1e-4  # a peak of -80 dB, which the detector need not hear
SURE, UNSURE = 0.5, 0.35  # speech must reach the first probability, and lasts while it holds the second
SHORTEST_SPEECH = 0.15  # seconds, as are those below
PAUSE = 0.5
LONGEST_UTTERANCE = 20.0
MARGIN = 0.2

Span = tuple[float, float]


class SpeechDetector:
    def __init__(self) -> None:
        # Importing silero_vad would set torch to one thread for the whole process.
        file = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.jit")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self.model = torch.jit.load(str(file), map_location="cpu").eval()

    @torch.no_grad()
    def __call__(self, blocks: Iterable[np.ndarray]) -> list[Span]:
        self.model.reset_states()
        return utterances(np.array([self._probability(step) for step in _steps(blocks)]))

    def _probability(self, step: np.ndarray) -> float:
        return self.model(torch.from_numpy(step), SAMPLE_RATE).item() if np.abs(step).max() > SILENT else 0.0


def utterances(probabilities: np.ndarray) -> list[Span]:
    """Spans of speech, in seconds. One that is too long is cut where speech is least likely."""
    edges = np.flatnonzero(np.diff(probabilities >= UNSURE, prepend=False, append=False)).reshape(-1, 2)
    runs: list[list[int]] = []
    for first, past in edges:
        if probabilities[first:past].max() < SURE or (past - first) * STEP_SECONDS < SHORTEST_SPEECH:
            continue
        if runs and (first - runs[-1][1]) * STEP_SECONDS < PAUSE:
            runs[-1][1] = past
        else:
            runs.append([first, past])
    spans, margin, longest = [], round(MARGIN / STEP_SECONDS), int(LONGEST_UTTERANCE / STEP_SECONDS)
    for first, past in runs:
        first, past = max(0, first - margin), min(len(probabilities), past + margin)
        while past - first > longest:
            earliest = first + longest // 4
            cut = earliest + int(probabilities[earliest : min(first + longest, past - longest // 4)].argmin())
            spans.append((first, cut))
            first = cut
        spans.append((first, past))
    return [(float(first * STEP_SECONDS), float(past * STEP_SECONDS)) for first, past in spans]


def _steps(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    waiting = np.zeros(0, np.float32)
    for block in chain(blocks, [np.zeros(STEP - 1, np.float32)]):
        waiting = np.concatenate([waiting, block])
        whole = len(waiting) - len(waiting) % STEP
        yield from waiting[:whole].reshape(-1, STEP)
        waiting = waiting[whole:]
