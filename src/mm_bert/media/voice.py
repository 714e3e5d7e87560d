"""Voice: frames from a pretrained speech encoder."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoFeatureExtractor, AutoModel

from ..errors import InputError
from ..processing.alignment import even_intervals
from .pretrained import load_pretrained, use_fast_precision
from .recording import SAMPLE_RATE
from .settings import ExtractorSettings

WINDOW = 30 * SAMPLE_RATE  # the most that Whisper has positions for
SHORTEST = SAMPLE_RATE // 10


class VoiceEncoder:
    def __init__(self, settings: ExtractorSettings, device: Any) -> None:
        name, revision = settings.voice_encoder, settings.voice_encoder_revision
        model = load_pretrained(AutoModel, name, revision, device)
        self.is_whisper = model.config.model_type == "whisper"
        if not self.is_whisper and model.main_input_name != "input_values":
            raise InputError(f"{name} is not a speech encoder like Whisper or wav2vec 2.0.")
        depth = model.config.num_hidden_layers
        # The last layers keep what was said, and the middle ones how it was said.
        usual = math.ceil(depth * (0.5 if settings.method == 1 else 0.4))  # a saved model keeps its features
        self.layer, self.rate = settings.voice_layer or usual, settings.voice_rate
        if self.layer > depth:
            raise InputError(f"voice_layer is {self.layer}, but {name} has {depth} layers.")
        self.model = model.encoder if self.is_whisper else model
        if self.is_whisper:
            del self.model.layers[self.layer :]
        self.precision = use_fast_precision(self.model, settings)
        self.prepare = AutoFeatureExtractor.from_pretrained(name, revision=revision, trust_remote_code=False)

    def __call__(self, sound: np.ndarray) -> dict[str, np.ndarray]:
        if not sound.any():
            return {}
        windows = np.array_split(sound, math.ceil(len(sound) / WINDOW))
        states = torch.cat([self._states(np.pad(window, (0, max(0, SHORTEST - len(window))))) for window in windows])
        duration = len(sound) / SAMPLE_RATE
        count = max(1, round(duration * self.rate))
        # On the CPU, since Apple's MPS pools only by whole factors.
        frames = torch.nn.functional.adaptive_avg_pool1d(states.float().cpu().T, count).T
        return {"audio": frames.numpy(), "audio_times": even_intervals(0, duration, count)}

    def _states(self, sound: np.ndarray) -> Tensor:
        if self.is_whisper:
            return whisper_states(self.model, spectrogram_of(self.prepare, sound), self.precision)[0]
        values = self.prepare(sound, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_values
        with self.precision():
            return self.model(values.to(self.model.device), output_hidden_states=True).hidden_states[self.layer][0]


def spectrogram_of(prepare: Any, sound: np.ndarray) -> Tensor:
    return prepare(sound, sampling_rate=SAMPLE_RATE, padding="longest", return_tensors="pt").input_features


def whisper_states(encoder: Any, spectrogram: Tensor, precision: Callable[[], Any] = nullcontext) -> Tensor:
    """Whisper's encoder on the sound's real length, (1, 50 a second, d). Its own `forward` insists on 30 s."""
    gelu = torch.nn.functional.gelu
    # The convolutions stay in float32: in bf16, each new length would compile a kernel.
    states = gelu(encoder.conv2(gelu(encoder.conv1(spectrogram.to(encoder.device))))).mT
    states = states + encoder.embed_positions.weight[: states.shape[1]]
    with precision():
        for layer in encoder.layers:
            states = layer(states, None)
    return encoder.layer_norm(states)
