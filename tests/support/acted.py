"""Small synthetic corpora in which it is known what the words, the voice and the face each tell."""

import numpy as np

SHORT = {"epochs": 1, "progress": False}


def by_speaker(clips):
    """Of twelve speakers, eight are for training and two each for validation and test."""
    first, second = len(clips) * 8 // 12, len(clips) * 10 // 12
    return {"train": clips[:first], "validation": clips[first:second], "test": clips[second:]}


def acted_clips(has_noise_for=()):
    """Everyone says the same. Two negative emotions lie either side of the positive one, so no line orders them."""
    generator, clips = np.random.default_rng(0), []
    places = {"audio": [(-2, 0), (0, 0), (2, 0), (0, 2)], "vision": [(0, 2), (2, 0), (0, -2), (-2, 0)]}
    for speaker in range(12):
        offsets = {name: generator.normal(0, 0.3 + (name in has_noise_for), 6) for name in places}
        for index in range(20):
            emotion = index % 4
            clip = {"id": f"{speaker}-{index}", "group": str(speaker), "text": "the film"}
            clip["label"] = [-2, 2, -3, 0][emotion]
            for name, offset in offsets.items():
                clip[name] = (offset + generator.normal(size=(2, 6))).astype(np.float32)
                clip[name][:, :2] += 0 if name in has_noise_for else np.array(places[name][emotion])
            clips.append(clip)
    return by_speaker(clips)


def words_and_tones(label_of):
    """Each clip says good or bad, in one of two tones. `label_of` gets both as 1 or -1, and the clip's number."""
    generator, clips = np.random.default_rng(0), []
    for number in range(12 * 24):
        word, tone = generator.choice([-1, 1], 2).tolist()
        text = f"{generator.choice(['the film', 'the plot', 'it'])} was {'good' if word > 0 else 'bad'}"
        voice = generator.normal(size=(len(text.split()), 6)) + tone * np.array([2, 2, 0, 0, 0, 0])
        clip = {"id": str(number), "group": str(number // 24), "text": text, "audio": voice.astype(np.float32)}
        clips.append(clip | {"label": label_of(word, tone, number)})
    return by_speaker(clips)


def words_tones_and_looks():
    """The label is the sum of three signs: one said, one heard and one seen. With only two, the least MAE is 1."""
    generator, data = np.random.default_rng(1), words_and_tones(lambda word, tone, _: word + tone)
    for clip in (clip for clips in data.values() for clip in clips):
        look = int(generator.choice([-1, 1]))
        clip["vision"] = generator.normal(size=(len(clip["audio"]), 4)) + look * np.array([2, 2, 0, 0])
        clip["label"] += look
    return data
