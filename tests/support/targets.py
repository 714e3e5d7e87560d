"""A label of each kind, made from a sentiment."""

LABEL_OF = {
    "number": lambda score: score,
    "classes": lambda score: "negative" if score < -0.5 else "positive" if score > 0.5 else "neutral",
    "several-numbers": lambda score: {"valence": 50 + 10 * score, "arousal": abs(score) / 3},
    "multi-label": lambda score: ["pleased"] * int(score > 0) + ["strong"] * int(abs(score) >= 2),
}


def labelled(clips, task):
    return [{**clip, "label": LABEL_OF[task](float(clip["label"]))} for clip in clips]
