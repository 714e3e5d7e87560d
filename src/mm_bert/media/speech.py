"""Finds where someone speaks, with Silero's detector, and splits speech into utterances at its pauses."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import distribution
from itertools import batched, chain, pairwise
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from .recording import SAMPLE_RATE

STEP = 512  # samples for each verdict
CONTEXT = 64  # samples of the step before that each step hears too
STEPS_AT_ONCE = 512
LSTM_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
STEP_SECONDS = STEP / SAMPLE_RATE
SILENT = 1e-4  # a peak of -80 dB, which the detector need not hear
SURE, UNSURE = 0.5, 0.35  # speech must reach the first probability, and lasts while it holds the second
SHORTEST_SPEECH = 0.15  # seconds, as are those below
PAUSE = 0.5
LONGEST_UTTERANCE = 20.0
MARGIN = 0.2

Span = tuple[float, float]


class SpeechDetector(nn.Module):
    """Silero's network, run on many steps at once. Threads may share it."""

    def __init__(self) -> None:
        super().__init__()
        # Importing silero_vad would set torch to one thread for the whole process.
        file = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k.safetensors")
        self.weights = load_file(str(file))
        self.lstm = nn.LSTM(128, 128, device="meta")
        cell = {f"{name}_l0": self.weights[f"lstm_cell.{name}"] for name in LSTM_WEIGHTS}
        self.lstm.load_state_dict(cell, assign=True)

    def forward(self, blocks: Iterable[np.ndarray]) -> list[Span]:
        return utterances(self.probabilities(blocks))

    @torch.no_grad()
    def probabilities(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """That someone speaks, for each step. The network does not hear the silent steps."""
        found, before, state = [np.zeros(0, np.float32)], torch.zeros(1, CONTEXT), None
        for some in batched(_steps(blocks), STEPS_AT_ONCE, strict=False):
            steps = torch.from_numpy(np.stack(some))
            is_heard, probabilities = steps.abs().amax(dim=1) > SILENT, torch.zeros(len(steps))
            if len(heard := steps[is_heard]):
                ends = torch.cat([before, heard[:, -CONTEXT:]])
                states, state = self.lstm(self._features(torch.cat([ends[:-1], heard], dim=1)), state)
                probabilities[is_heard] = self._layer("final_conv", states.relu()[..., None]).sigmoid().flatten()
                before = ends[-1:]
            found.append(probabilities.numpy())
        return np.concatenate(found)

    def _features(self, steps: Tensor) -> Tensor:
        """(steps, CONTEXT + STEP) samples to (steps, 128)."""
        padded = nn.functional.pad(steps[:, None], (0, CONTEXT), mode="reflect")
        states = torch.hypot(*self._layer("stft_conv", padded, stride=128).chunk(2, dim=1))
        for number, stride in enumerate((1, 2, 2, 1), start=1):
            states = self._layer(f"conv{number}", states, stride=stride, padding=1).relu()
        return states[..., 0]

    def _layer(self, name: str, inputs: Tensor, **options: Any) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        return nn.functional.conv1d(inputs, weight, bias, **options)


def runs_of_speech(probabilities: np.ndarray, pause: float) -> list[list[int]]:
    """The first step of each run, and the one past its last. A `pause` of so many seconds ends a run."""
    edges = np.flatnonzero(np.diff(probabilities >= UNSURE, prepend=False, append=False)).reshape(-1, 2)
    runs: list[list[int]] = []
    for first, past in edges.tolist():
        if probabilities[first:past].max() < SURE or (past - first) * STEP_SECONDS < SHORTEST_SPEECH:
            continue
        if runs and (first - runs[-1][1]) * STEP_SECONDS < pause:
            runs[-1][1] = past
        else:
            runs.append([first, past])
    return runs


def utterances(probabilities: np.ndarray, changes: Sequence[int] = ()) -> list[Span]:
    """Spans of speech, in seconds. They end at pauses, and at the steps in `changes`, where another speaker starts.

    One that is too long is cut where speech is least likely.
    """
    spans, margin, longest = [], round(MARGIN / STEP_SECONDS), int(LONGEST_UTTERANCE / STEP_SECONDS)
    for start, end in runs_of_speech(probabilities, PAUSE):
        within = changes[bisect_right(changes, start) : bisect_left(changes, end)]
        for first, past in pairwise([max(0, start - margin), *within, min(len(probabilities), end + margin)]):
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
