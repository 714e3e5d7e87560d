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


def with_columns(columns, change):
    def changed(rows):
        rows[:, columns] = change(rows[:, columns])
        return rows

    return changed


@pytest.mark.parametrize(
    ("columns", "change", "named"),
    [
        ([11], lambda values: -999, "column 11 "),
        ([9], lambda values: values * 100, "column 9 "),
        ([0, 5, 11], lambda values: 9999, "columns 0, 5, 11 "),
    ],
)
def test_a_few_wrong_columns_are_named_in_a_warning(pair, columns, change, named):
    clips = clips_of(range(8, 12), with_columns(columns, change))
    for some in (clips, clips[:1]):
        with pytest.warns(InputWarning, match=f"audio lies far outside.* in {named}"):
            mm_bert.predict(*pair, some)


def test_a_wrong_value_in_one_frame_is_told_in_that_clips_result_alone(pair):
    clips = clips_of([8])
    clips[3]["audio"][1, 7] = -999
    with pytest.warns(InputWarning, match="column 7 .*Clips '3' have such values as -999"):
        results = mm_bert.Predictor(*pair)(clips)
    assert [(index, "column 7" in each.warnings[0]) for index, each in enumerate(results) if each.warnings] == [
        (3, True)
    ]


@pytest.mark.filterwarnings("error::mm_bert.InputWarning")
@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_placeholder_near_a_wide_column_is_named_by_its_header(has_ranges, backbone):
    generator = np.random.default_rng(0)
    rows = generator.normal([1500, 900, 0], [400, 1, 1], size=(60, 3))
    model, processor = mm_bert.new_model([{"text": "good", "audio": row} for row in rows], backbone=backbone)
    processor.feature_columns = {"audio": ["formant", "level", "slope"]}
    if not has_ranges:
        processor.scaling["audio"] = {key: processor.scaling["audio"][key] for key in ("mean", "std")}
    predictor, clip = mm_bert.Predictor(model, processor), {"text": "good", "formant": 999, "level": None, "slope": 4}
    assert predictor(clip)[0].warnings == []
    with pytest.warns(InputWarning, match="column 'formant'"):
        predictor(clip | {"formant": -999})


@pytest.mark.filterwarnings("error::mm_bert.InputWarning")
def test_a_lost_frame_and_a_rare_features_long_tail_are_no_suspects(backbone):
    rows = np.column_stack([np.linspace(900, 901, 2000), np.arange(2000) == 0, *np.ones((6, 2000))])
    pair = mm_bert.new_model([{"text": "good", "audio": rows}], backbone=backbone)
    frames = np.vstack([rows[500:1500], np.zeros(8), [900, 3, *np.ones(6)]])  # 3 is 130 standard deviations
    assert mm_bert.Predictor(*pair)({"text": "good", "audio": frames})[0].warnings == []
