"""Our port of Silero's detector, beside the graph that its makers ship."""

from importlib.metadata import distribution

import numpy as np
import onnxruntime
from support.recordings import SPEECH, silence

from mm_bert.media.speech import CONTEXT, STEP, SpeechDetector


def reference_probabilities(sound):
    session = onnxruntime.InferenceSession(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx"))
    state, padded = np.zeros((2, 1, 128), np.float32), np.pad(sound, (CONTEXT, 0))
    for start in range(0, len(sound), STEP):
        inputs = {"input": padded[None, start : start + CONTEXT + STEP], "state": state, "sr": np.array(16000)}
        probability, state = session.run(None, inputs)
        yield probability.item()


def test_it_agrees_with_silero_however_the_sound_is_cut(monkeypatch):
    monkeypatch.setattr("mm_bert.media.speech.STEPS_AT_ONCE", 7)
    sound = np.r_[SPEECH, silence(1), SPEECH][: 200 * STEP]
    sound += np.random.default_rng(0).normal(0, 1e-3, len(sound))
    found = SpeechDetector().probabilities(np.array_split(sound, 13))
    np.testing.assert_allclose(found, list(reference_probabilities(sound)), atol=1e-4)
    assert found.min() < 0.1 and found.max() > 0.9
