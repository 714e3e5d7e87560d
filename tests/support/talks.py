"""Synthetic conversations, in which it is known what the earlier turns tell."""

import numpy as np

from .acted import by_speaker


def talks(label_of=lambda mood: 2.0 * mood, moods_last=True, count=36):
    """Each speaker has a mood, which only some of their turns show in the voice. Those have no label.

    Unless `moods_last`, the other turns' labels have nothing to do with it.
    """
    generator, rows = np.random.default_rng(0), []
    for talk in range(count):
        moods = generator.choice([-1, 1], 2)
        for turn, side in enumerate([0, 1, *generator.integers(2, size=8)]):
            mood, shows = int(moods[side] if moods_last else generator.choice([-1, 1])), turn < 2
            voice = generator.normal(size=(3, 4)) + shows * moods[side] * np.array([4, 4, 0, 0])
            row = {"id": f"{talk}-{turn}", "conversation": f"talk {talk}", "turn": turn, "speaker": "AB"[side]}
            row |= {"text": "it was so", "audio": voice.astype(np.float32)}
            rows.append(row | {"label": None if shows else label_of(mood)})
    return by_speaker(rows)
