"""Resemblyzer's GE2E speaker encoder (Wan and others, 2018): windows of one voice get vectors that lie close."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from transformers.audio_utils import mel_filter_bank

from ..recording import SAMPLE_RATE
from .weights import encoder_weights

HOP, FFT_SIZE, BANDS = 160, 400, 40
FRAME_RATE = SAMPLE_RATE // HOP
WINDOW = 160  # frames; the length that it learnt on
LEVEL = 0.75  # a frame's mean power over all bands, for speech at -27 dBFS
WINDOWS_AT_ONCE = 32
MEL_FILTERS = torch.tensor(
    mel_filter_bank(FFT_SIZE // 2 + 1, BANDS, 0, SAMPLE_RATE / 2, SAMPLE_RATE, norm="slaney", mel_scale="slaney")
).float()


class SpeakerEncoder(nn.Module):
    """Threads may share it. It is small enough to stay on the CPU."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(BANDS, 256, num_layers=3, batch_first=True, device="meta")
        self.linear = nn.Linear(256, 256, device="meta")
        self.load_state_dict(encoder_weights(), assign=True)

    @torch.no_grad()
    def forward(
        self, frames: Tensor, windows: np.ndarray, on_batch: Callable[[], object] = lambda: None
    ) -> np.ndarray:
        """A unit vector for each window, which is a first frame and the one past its last."""
        vectors = np.zeros((len(windows), self.linear.out_features), np.float32)
        for at in range(0, len(windows), WINDOWS_AT_ONCE):
            on_batch()
            parts = [frames[first:past].float() for first, past in windows[at : at + WINDOWS_AT_ONCE]]
            # The encoder reads power and not its logarithm, so loudness would pass for a voice.
            levelled = [part * LEVEL / part.sum(dim=1).mean().clamp(min=1e-12) for part in parts]
            states, _ = self.lstm(nn.utils.rnn.pad_sequence(levelled, batch_first=True))
            last_states = states[range(len(parts)), [len(part) - 1 for part in parts]]
            vectors[at : at + len(parts)] = nn.functional.normalize(self.linear(last_states).relu()).numpy()
        return vectors


class Spectrogram:
    """Keeps the mel frames of the sound that passes through it. An hour of them takes 29 MB."""

    def __init__(self) -> None:
        self.kept = bytearray()  # thousands of small tensors would fragment the heap

    def passing(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        waiting = padding = np.zeros(FFT_SIZE // 2, np.float32)
        for block in blocks:
            waiting = self._keep(np.concatenate([waiting, block]))
            yield block
        self._keep(np.concatenate([waiting, padding]))

    def frames(self) -> Tensor:
        """(frames, BANDS), once some sound has passed."""
        return torch.frombuffer(self.kept, dtype=torch.bfloat16).view(-1, BANDS)

    def _keep(self, sound: np.ndarray) -> np.ndarray:
        """Gives back the samples that later frames need."""
        if len(sound) < FFT_SIZE:
            return sound
        slices = torch.from_numpy(sound).unfold(0, FFT_SIZE, HOP) * torch.hann_window(FFT_SIZE)
        frames = torch.fft.rfft(slices).abs().square() @ MEL_FILTERS
        self.kept += frames.bfloat16().view(torch.uint8).numpy().tobytes()
        return sound[len(slices) * HOP :]
