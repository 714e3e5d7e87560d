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
from ..processing.features import DEGRADED_AUDIO
from .degrading import degraded
from .pretrained import load_pretrained, use_fast_precision
from .recording import SAMPLE_RATE
from .settings import ExtractorSettings
from .speech import SpeechDetector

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
        self.find_speech = SpeechDetector() if settings.method >= 3 else None  # earlier models heard the pauses too
        self.precision = use_fast_precision(self.model, settings)
        self.prepare = AutoFeatureExtractor.from_pretrained(name, revision=revision, trust_remote_code=False)

    def __call__(self, sound: np.ndarray) -> dict[str, np.ndarray]:
        """The frames of the speech, and their times in the recording."""
        if not sound.any():
            return {}
        spans = self._speech_in(sound)
        frames = self._frames(np.concatenate([sound[first:past] for first, past in spans]))
        # Each frame's place in the joined speech is traced back to the recording.
        ends = np.cumsum(spans[:, 1] - spans[:, 0])
        joined = np.column_stack([np.r_[0, ends[:-1]], ends])
        times = np.interp(even_intervals(0, ends[-1], len(frames)), joined.ravel(), spans.ravel()) / SAMPLE_RATE
        return {"audio": frames, "audio_times": times}

    def degraded_copy(self, sound: np.ndarray) -> dict[str, np.ndarray]:
        """The same frames, as they would be with noise, in a room or over a telephone."""
        if not sound.any():
            return {}
        speech = np.concatenate([sound[first:past] for first, past in self._speech_in(sound)])
        return {DEGRADED_AUDIO: self._frames(degraded(speech))}

    def _speech_in(self, sound: np.ndarray) -> np.ndarray:
        """(spans, 2), in samples. Sound with no speech, such as a laugh or a sob, is heard whole."""
        spans = self.find_speech([sound]) if self.find_speech else []
        if not spans:
            return np.array([[0, len(sound)]])
        return (SAMPLE_RATE * np.array(spans)).round().astype(int).clip(0, len(sound))

    def _frames(self, sound: np.ndarray) -> np.ndarray:
        windows = np.array_split(sound, math.ceil(len(sound) / WINDOW))
        states = torch.cat([self._states(np.pad(window, (0, max(0, SHORTEST - len(window))))) for window in windows])
        count = max(1, round(len(sound) / SAMPLE_RATE * self.rate))
        # On the CPU, since Apple's MPS pools only by whole factors.
        return torch.nn.functional.adaptive_avg_pool1d(states.float().cpu().T, count).T.numpy()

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
