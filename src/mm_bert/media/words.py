"""Words: Whisper writes a transcript, and its cross-attention times the words of any transcript."""

import copy
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor

from ..errors import InputError
from .pretrained import load_pretrained
from .recording import SAMPLE_RATE
from .settings import ExtractorSettings
from .speech import Span
from .voice import SHORTEST, WINDOW, whisper_states
from .word_times import FRAME, best_path, without_silence

TOKENS_PER_SECOND = 10  # faster than anyone speaks; it stops Whisper when it starts to repeat itself
OVERLAP = 4 * SAMPLE_RATE  # the end of a window is timed again in the next
WORDS_PER_WINDOW = 140


class Whisper:
    def __init__(self, settings: ExtractorSettings, device: Any) -> None:
        name, revision = settings.transcriber, settings.transcriber_revision
        if AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False).model_type != "whisper":
            raise InputError(f"The transcriber must be a Whisper model, and {name} is not.")
        self.model = load_pretrained(WhisperForConditionalGeneration, name, revision, device)
        processor = WhisperProcessor.from_pretrained(name, revision=revision)
        self.prepare, self.tokenizer = processor.feature_extractor, processor.tokenizer
        generation = self.model.generation_config
        self.prompt, self.task = [generation.decoder_start_token_id, generation.no_timestamps_token_id], {}
        if getattr(generation, "is_multilingual", False):
            if (language := generation.lang_to_id.get(f"<|{settings.language}|>")) is None:
                raise InputError(f"{name} knows no language {settings.language!r}. Give a code such as en or de.")
            self.prompt[1:1] = [language, generation.task_to_id["transcribe"]]
            self.task = {"language": settings.language, "task": "transcribe"}
        # Only the slower, plain attention returns its weights, so timing has a decoder of its own.
        weights = {id(weight): weight for weight in self.model.parameters()}
        self.timing_decoder = copy.deepcopy(self.model.model.decoder, weights)
        self.timing_decoder.set_attn_implementation("eager")

    def transcribe(self, sound: np.ndarray, speech: list[Span]) -> str:
        """Whisper invents words for silence and noise, so it hears only the stretches that hold speech."""
        windows: list[list[int]] = []
        for first, past in (np.array(speech) * SAMPLE_RATE).astype(int):
            if windows and past - windows[-1][0] <= WINDOW:
                windows[-1][1] = past
            else:
                windows.append([first, past])
        return " ".join(self._transcribe(sound[first:past]) for first, past in windows)

    def time_words(self, sound: np.ndarray, words: list[str]) -> np.ndarray:
        """(W, 2) start and end times, in seconds."""
        # Whisper has seldom seen capitals throughout.
        spelt = [f" {word.lower() if word.isupper() and len(word) > 1 else word}" for word in words]
        tokens = self.tokenizer(spelt, add_special_tokens=False, split_special_tokens=True).input_ids
        sound = np.pad(sound, (0, max(0, SHORTEST - len(sound))))
        timed: list[np.ndarray] = []
        offset = 0
        while len(timed) < len(words):
            window, rest = sound[offset : offset + WINDOW], tokens[len(timed) :]
            is_last = offset + WINDOW >= len(sound)
            frames = self._frames_of_words(window, rest if is_last else rest[:WORDS_PER_WINDOW], is_last)
            settled = frames if is_last else frames[frames[:, 1] * FRAME <= WINDOW - OVERLAP]
            timed += list(settled + offset // FRAME)
            offset += max(FRAME * settled[-1, 1], OVERLAP) if len(settled) else WINDOW - OVERLAP
            offset = min(offset, len(sound) - SHORTEST)
        return without_silence(np.array(timed), sound) * FRAME / SAMPLE_RATE

    def _transcribe(self, sound: np.ndarray) -> str:
        spectrogram = self.prepare(sound, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        settings = copy.deepcopy(self.model.generation_config)
        settings.max_length = len(self.prompt) + 5 + TOKENS_PER_SECOND * len(sound) // SAMPLE_RATE
        ids = self.model.generate(spectrogram.to(self.model.device), generation_config=settings, **self.task)
        return self.tokenizer.decode(ids[0], skip_special_tokens=True).strip()

    def _frames_of_words(self, sound: np.ndarray, words: list[list[int]], must_finish: bool) -> np.ndarray:
        """The first frame of each word that is spoken in the window, and the frame past its last."""
        bounds = np.cumsum([0, *map(len, words)])
        tokens = [token for word in words for token in word]
        room = self.model.config.max_target_positions - len(self.prompt)
        if must_finish and len(tokens) > room:
            raise InputError(f"The transcript has {len(words)} words for {len(sound) / SAMPLE_RATE:.0f} s of sound.")
        states = whisper_states(self.model.model.encoder, self.prepare, sound)
        ids = torch.tensor([self.prompt + tokens[:room]], device=self.model.device)
        decoded = self.timing_decoder(ids, encoder_hidden_states=states, output_attentions=True, use_cache=False)
        # A position attends to the sound of the token that it predicts. The last one predicts the end.
        heads = self.model.generation_config.alignment_heads
        weights = torch.stack([decoded.cross_attentions[layer][0, head] for layer, head in heads])
        starts = best_path(weights[:, len(self.prompt) - 1 :].cpu(), must_finish)
        reached = starts[bounds[bounds < len(starts)]]
        return np.column_stack([reached[:-1], reached[1:]])
