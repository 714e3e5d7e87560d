import numpy as np
import pytest

import mm_bert
from mm_bert import InputError, InputWarning

MEANS, DEVIATIONS = np.linspace(0.2, 4, 12), np.linspace(0.5, 1, 12)


def clips_of(speakers, change=lambda rows: rows):
    clips = []
    for speaker in speakers:
        generator = np.random.default_rng(speaker)
        own = MEANS + generator.normal(size=12) * DEVIATIONS
        clips += [
            {"text": "good", "audio": change(own + generator.normal(size=(3, 12)) * DEVIATIONS)} for _ in range(25)
        ]
    return clips


@pytest.fixture(scope="module")
def pair(backbone):
    return mm_bert.new_model(clips_of(range(8)), backbone=backbone)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows * 1000, "12 of 12 columns lie over"),
        (lambda rows: rows / 1000, "far smaller"),
        (lambda rows: rows[:, ::-1], "another order"),
        (lambda rows: np.roll(rows, 6, axis=1), "another order"),
    ],
)
def test_other_units_or_columns_are_refused_unless_insisted_on(pair, change, message):
    clips = clips_of(range(8, 12), change)
    with pytest.raises(InputError, match=f"{message}.*--allow-unlike-features"):
        mm_bert.predict(*pair, clips)
    assert len(mm_bert.predict(*pair, clips, allow_unlike_features=True)) == 100


@pytest.mark.filterwarnings("error::mm_bert.InputWarning")
def test_new_speakers_pass_singly_and_together(pair):
    for speaker in range(8, 38):
        clips = clips_of([speaker])
        assert [len(mm_bert.predict(*pair, some)) for some in (clips, clips[:1], clips[:1] * 30)] == [25, 1, 30]


def test_one_clip_in_other_units_is_named(pair):
    odd = clips_of([9], lambda rows: rows * 1000)[0] | {"id": "odd"}
    with pytest.warns(InputWarning, match="'odd' lie far outside"):
        mm_bert.predict(*pair, [*clips_of([8]), odd])
