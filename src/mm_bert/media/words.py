"""Words: Whisper writes a transcript, and its cross-attention times the words of any transcript."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor

from ..errors import InputError
from .pretrained import load_pretrained, use_fast_precision
from .recording import SAMPLE_RATE
from .settings import ExtractorSettings
from .speech import Span
from .spoken_words import UNSPACED, may_loop, without_loops
from .voice import SHORTEST, WINDOW, spectrogram_of, whisper_states
from .word_times import FRAME, best_path, without_silence

# Faster than anyone speaks; it stops Whisper when it starts to repeat itself. Other scripts take far more tokens.
TOKENS_PER_SECOND, ENGLISH_TOKENS_PER_SECOND = 40, 10
# Speech is taken for another language only on good evidence, since short or accented English is often misjudged.
SURE_OF_OTHER, RULED_OUT = 0.5, 0.02
# Whisper learnt on 30 s. Half of that takes half the time and costs it few words; less costs more.
SHORTEST_WINDOW, TRAILING_SILENCE = 15 * SAMPLE_RATE, 3 * SAMPLE_RATE
SHORTEST_HALVED = 6 * SAMPLE_RATE  # a shorter sound's halves would be too short to understand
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
        self.name, self.generation = name, self.model.generation_config
        is_multilingual = getattr(self.generation, "is_multilingual", False)
        tokens = self.generation.lang_to_id if is_multilingual else {}
        self.language_ids = {token.strip("<|>"): index for token, index in tokens.items()}
        if settings.language not in (None, *(self.language_ids or ["en"])):
            raise InputError(f"{name} knows no language {settings.language!r}. Give a code such as en or de.")
        self.shortest_window = WINDOW if settings.method == 1 else SHORTEST_WINDOW
        self.precision = use_fast_precision(self.model, settings)
        # Only the slower, plain attention returns its weights, so timing has a decoder of its own.
        weights = {id(weight): weight for weight in self.model.parameters()}
        self.timing_decoder = copy.deepcopy(self.model.model.decoder, weights)
        self.timing_decoder.set_attn_implementation("eager")

    def transcribe(self, sound: np.ndarray, speech: list[Span], expected: str) -> tuple[str, str]:
        """The words and their language. Whisper invents words for silence and noise, so it hears only the speech."""
        texts, language = [], None
        for first, past in _windows(speech):
            states = self._padded_states(sound[first:past])
            language = language or _likely_language(self._language_shares(states), expected)
            texts.append(self._transcript(sound[first:past], states, language))
        return " ".join(texts), language or expected

    def language_shares(self, sound: np.ndarray) -> dict[str, float]:
        """The probability of each language, by the first 30 seconds."""
        return self._language_shares(self._padded_states(sound[:WINDOW]))

    def time_words(self, sound: np.ndarray, words: list[str], language: str) -> np.ndarray:
        """(W, 2) start and end times, in seconds."""
        if not getattr(self.generation, "alignment_heads", None):
            raise InputError(
                f"{self.name} lists no alignment heads, so it cannot time words. Use one of OpenAI's checkpoints as "
                "--transcriber, or CHFN, which needs no word times."
            )
        # Whisper has seldom seen capitals throughout.
        spelt = [word.lower() if word.isupper() and len(word) > 1 else word for word in words]
        spelt = [word if UNSPACED.search(word) else f" {word}" for word in spelt]
        tokens = self.tokenizer(spelt, add_special_tokens=False, split_special_tokens=True).input_ids
        sound = np.pad(sound, (0, max(0, SHORTEST - len(sound))))
        timed: list[np.ndarray] = []
        offset = 0
        while len(timed) < len(words):
            window, rest = sound[offset : offset + WINDOW], tokens[len(timed) :]
            is_last = offset + WINDOW >= len(sound)
            frames = self._frames_of_words(
                window, rest if is_last else rest[:WORDS_PER_WINDOW], is_last, self._prompt(language)
            )
            settled = frames if is_last else frames[frames[:, 1] * FRAME <= WINDOW - OVERLAP]
            timed += list(settled + offset // FRAME)
            offset += max(FRAME * settled[-1, 1], OVERLAP) if len(settled) else WINDOW - OVERLAP
            offset = min(offset, len(sound) - SHORTEST)
        return without_silence(np.array(timed), sound) * FRAME / SAMPLE_RATE

    def _transcript(self, sound: np.ndarray, states: Tensor, language: str) -> str:
        """Whisper may repeat itself, most of all in a short window, and then misses the words that follow.

        So a transcript with a repeat is made again in the full window, and if that loops, in two halves.
        """
        seconds = len(sound) / SAMPLE_RATE
        text, is_unfinished = self._decode(states, language, seconds)
        if may_loop(text) and states.shape[1] < WINDOW // FRAME:
            full_window = self._states(np.pad(sound, (0, WINDOW - len(sound))))
            text, is_unfinished = self._decode(full_window, language, seconds)
        cleaned = without_loops(text, is_unfinished)
        if cleaned == text or not may_loop(text) or len(sound) < SHORTEST_HALVED:
            return cleaned
        halves = np.split(sound, [_quietest_near_middle(sound)])
        text = " ".join(self._transcript(half, self._padded_states(half), language) for half in halves)
        return without_loops(text.strip(), is_unfinished=False)

    def _states(self, sound: np.ndarray) -> Tensor:
        return whisper_states(self.model.model.encoder, spectrogram_of(self.prepare, sound), self.precision)

    def _padded_states(self, sound: np.ndarray) -> Tensor:
        length = min(WINDOW, max(self.shortest_window, len(sound) + TRAILING_SILENCE))
        return self._states(np.pad(sound, (0, length - len(sound))))

    def _prompt(self, language: str) -> list[int]:
        task = [self.language_ids[language], self.generation.task_to_id["transcribe"]] if self.language_ids else []
        return [self.generation.decoder_start_token_id, *task, self.generation.no_timestamps_token_id]

    def _next_logits(self, states: Tensor, ids: list[int], cache: Any = None) -> tuple[Tensor, Any]:
        with self.precision():
            decoded = self.model.model.decoder(
                states.new_tensor([ids], dtype=torch.int64),
                encoder_hidden_states=states,
                cache=cache,
                use_cache=True,
            )
            return self.model.proj_out(decoded.last_hidden_state[0, -1:])[0].float(), decoded.cache

    def _language_shares(self, states: Tensor) -> dict[str, float]:
        if not self.language_ids:
            return {"en": 1.0}
        logits, _ = self._next_logits(states, [self.generation.decoder_start_token_id])
        return dict(zip(self.language_ids, logits[list(self.language_ids.values())].softmax(0).tolist(), strict=True))

    def _decode(self, states: Tensor, language: str, seconds: float) -> tuple[str, bool]:
        """The text, and whether it was stopped for its length.

        `generate` would run the encoder again, and keeps state that threads cannot share.
        """
        prompt, rate = self._prompt(language), ENGLISH_TOKENS_PER_SECOND if language == "en" else TOKENS_PER_SECOND
        most = min(5 + int(rate * seconds), self.model.config.max_target_positions - len(prompt))
        suppressed = torch.tensor(self.generation.suppress_tokens or [], dtype=torch.int64)
        tokens: list[int] = []
        logits, cache = self._next_logits(states, prompt)
        logits[self.generation.begin_suppress_tokens or []] = -torch.inf
        while len(tokens) < most:
            logits[suppressed] = -torch.inf
            if (token := int(logits.argmax())) == self.generation.eos_token_id:
                break
            tokens.append(token)
            logits, cache = self._next_logits(states, [token], cache)
        return self.tokenizer.decode(tokens, skip_special_tokens=True).strip(), len(tokens) == most

    def _frames_of_words(
        self, sound: np.ndarray, words: list[list[int]], must_finish: bool, prompt: list[int]
    ) -> np.ndarray:
        """The first frame of each word that is spoken in the window, and the frame past its last."""
        bounds = np.cumsum([0, *map(len, words)])
        tokens = [token for word in words for token in word]
        room = self.model.config.max_target_positions - len(prompt)
        if must_finish and len(tokens) > room:
            raise InputError(f"The transcript has {len(words)} words for {len(sound) / SAMPLE_RATE:.0f} s of sound.")
        states = self._states(sound)
        ids = torch.tensor([prompt + tokens[:room]], device=self.model.device)
        with self.precision():
            decoded = self.timing_decoder(ids, encoder_hidden_states=states, output_attentions=True, use_cache=False)
        # A position attends to the sound of the token that it predicts. The last one predicts the end.
        heads = self.generation.alignment_heads
        weights = torch.stack([decoded.cross_attentions[layer][0, head] for layer, head in heads])
        starts = best_path(weights[:, len(prompt) - 1 :].float().cpu(), must_finish)
        reached = starts[bounds[bounds < len(starts)]]
        return np.column_stack([reached[:-1], reached[1:]])


def _windows(speech: list[Span]) -> list[list[int]]:
    """The first sample of each run of speech that Whisper can hear at once, and the one past its last."""
    windows: list[list[int]] = []
    for first, past in (np.array(speech) * SAMPLE_RATE).astype(int):
        if windows and past - windows[-1][0] <= WINDOW:
            windows[-1][1] = past
        else:
            windows.append([first, past])
    return windows


def _quietest_near_middle(sound: np.ndarray) -> int:
    step, third = SAMPLE_RATE // 10, len(sound) // 3
    power = np.square(sound[third : third + third // step * step]).reshape(-1, step).sum(axis=1)
    return third + step * int(power.argmin()) + step // 2


def _likely_language(shares: dict[str, float], expected: str) -> str:
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > SURE_OF_OTHER and shares.get(expected, 0) < RULED_OUT else expected
