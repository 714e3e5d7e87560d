"""The voice encoder hears speech and not pauses, and training also gets a degraded copy."""

import numpy as np
import pytest
import torch
from scipy import signal
from support.recordings import SPEECH, silence

from mm_bert import load_clips, load_dataset
from mm_bert.media.degrading import degraded, over_a_telephone, with_noise
from mm_bert.media.settings import ExtractorSettings
from mm_bert.media.voice import VoiceEncoder

PAUSE = np.random.default_rng(0).normal(0, 3e-4, 96 * 512).astype(np.float32)  # 3 s of near silence


@pytest.fixture
def heard(extractors):
    return lambda sound, **settings: torch.no_grad()(VoiceEncoder(ExtractorSettings(**extractors | settings), "cpu"))(
        sound
    )


def test_pauses_get_no_frames_and_the_speech_keeps_its_times(heard):
    once, twice = heard(np.r_[PAUSE, SPEECH, PAUSE]), heard(np.r_[PAUSE, PAUSE, SPEECH, PAUSE, SPEECH])
    assert len(once["audio"]) < 40 and len(twice["audio"]) == pytest.approx(2 * len(once["audio"]), abs=4)
    assert 2.7 < once["audio_times"].min() < 3.4 and 6 < once["audio_times"].max() < 6.8
    assert twice["audio_times"].min() == pytest.approx(once["audio_times"].min() + len(PAUSE) / 16000, abs=0.07)
    assert twice["audio_times"].max() == pytest.approx(16, abs=0.4)
    assert np.sort(np.diff(twice["audio_times"])[:, 0])[-2] < 0.11  # one frame at most spans the pause


def test_a_longer_pause_changes_no_frame(heard):
    short, long = (heard(np.r_[np.tile(PAUSE, count), SPEECH])["audio"] for count in (1, 3))
    np.testing.assert_allclose(long.mean(axis=0), short.mean(axis=0), atol=0.02)


def test_a_model_of_an_earlier_release_still_hears_the_pauses(heard):
    assert len(heard(np.r_[silence(3), SPEECH], method=2)["audio"]) == 64


def test_sound_with_no_speech_is_heard_whole(heard):
    assert len(heard(0.3 * np.sin(np.arange(32000, dtype=np.float32) / 10))["audio"]) == 20


def test_a_copy_is_the_same_every_time_and_differs_from_sound_to_sound():
    assert np.array_equal(degraded(SPEECH), degraded(SPEECH.copy()))
    copies = [degraded(SPEECH * (1 - step / 1000)) for step in range(12)]
    likeness = [np.corrcoef(copy, SPEECH)[0, 1] for copy in copies]
    assert all(copy.shape == SPEECH.shape for copy in copies) and max(likeness) < 0.9999 and np.ptp(likeness) > 0.2
    assert np.isfinite(degraded(SPEECH[9000:9001])).all()


def test_the_noise_has_its_level_and_the_telephone_its_band():
    noise = np.random.default_rng(0).normal(0, 0.1, len(SPEECH))
    assert 20 * np.log10(SPEECH.std() / (with_noise(SPEECH, noise, 15) - SPEECH).std()) == pytest.approx(15, abs=0.1)
    hertz, power = signal.welch(over_a_telephone(noise), 16000)
    assert power[(hertz > 500) & (hertz < 3000)].min() > 100 * power[hertz > 4500].max()


def test_only_clips_that_may_be_trained_on_get_a_copy(videos, extractors):
    data = load_dataset(videos, extractors=extractors)
    for clip in data["train"]:
        assert clip["degraded_audio"].shape == clip["audio"].shape
        assert not np.allclose(clip["degraded_audio"], clip["audio"], atol=1e-3)
    assert not any(len(clip["degraded_audio"]) for clip in data["test"])
    for clips in (
        load_dataset(videos, extractors=extractors, degraded_copies=False)["train"],
        load_clips(videos, extractors=extractors),
    ):
        assert "degraded_audio" not in clips.column_names
