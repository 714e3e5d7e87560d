"""Writes the same made-up clips in each research format, with that format's quirks."""

import pickle
from itertools import pairwise

import h5py
import numpy as np
import pandas as pd
from transformers import AutoTokenizer

VIDEOS = {"train": ["-3g5yAC_w12", "0001"], "valid": ["b_video"], "test": ["c", "d"]}
SPLIT_NAMES = {"train": "train", "valid": "validation", "test": "test"}
STEPS = 16  # stands for the formats' 50
WORD_SECONDS = 0.5
FRAMES_PER_WORD = {"audio": 4, "vision": 2}
WIDTHS = {"audio": 5, "vision": 3}


def made_up_clips(widths=WIDTHS):
    generator = np.random.default_rng(0)
    clips = []
    for split, videos in VIDEOS.items():
        for video in videos:
            for number in (1, 2, 3):
                words = generator.choice(["the", "film", "was", "good", "goods", "bad"], generator.integers(2, 7))
                clip = {"id": f"{video}_{number}", "video": video, "number": number, "split": split}
                clip |= {"words": words.tolist(), "text": " ".join(words), "start": 100.0 - 10 * number}
                clip |= {"label": round(len(clips) * 0.4 - 2.8, 1), "end": clip["start"] + len(words) * WORD_SECONDS}
                for name, width in widths.items():
                    frames = generator.normal(size=(len(words), FRAMES_PER_WORD[name], width)).astype(np.float32)
                    clip[name] = frames.reshape(-1, width)
                    clip[f"word_{name}"] = frames.mean(axis=1)
                clips.append(clip)
    return clips


def by_split(clips, dev="valid"):
    return {dev if split == "valid" else split: [clip for clip in clips if clip["split"] == split] for split in VIDEOS}


def dump(content, path, protocol=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(content, protocol))
    return path


def padded(arrays, steps, left=False):
    widths = [(steps - len(rows), 0) if left else (0, steps - len(rows)) for rows in arrays]
    return np.array([np.pad(rows, (width, (0, 0))) for rows, width in zip(arrays, widths, strict=True)], np.float64)


def write_label_csv(clips, folder, first_number=1):
    rows = [[c["video"], c["number"] + first_number - 1, c["text"].upper(), c["label"], c["split"]] for c in clips]
    pd.DataFrame(rows, columns=["video_id", "clip_id", "text", "label", "mode"]).to_csv(
        folder / "label.csv", index=False
    )


def piece_rows(clip, name, tokenizer):
    counts = [len(tokenizer.tokenize(word)) for word in clip["words"]]
    return np.pad(clip[f"word_{name}"].repeat(counts, axis=0)[: STEPS - 2], ((1, 1), (0, 0)))


def mmsa(clips, backbone, aligned=False, left=False):
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    content = {}
    for split, some in by_split(clips).items():
        texts = [clip["text"].upper() for clip in some]
        tokens = tokenizer(texts, padding="max_length", truncation=True, max_length=STEPS)
        content[split] = {
            "raw_text": np.array(texts),
            "id": np.array([f"{clip['video']}$_${clip['number']}" for clip in some]),
            "text": np.ones((len(some), STEPS, 8), np.float32),
            "text_bert": np.stack([tokens.input_ids, tokens.attention_mask, tokens.token_type_ids], axis=1),
            "regression_labels": np.array([clip["label"] for clip in some], np.float32),
        }
        for name in WIDTHS:
            rows = [piece_rows(clip, name, tokenizer) if aligned else clip[name] for clip in some]
            content[split][name] = padded(rows, STEPS if aligned else 40, left)
            if not aligned:
                content[split][f"{name}_lengths"] = [1] * len(some)  # too short, as after a lost frame
    return content


def segment_id(clip):
    return f"{clip['video']}[{clip['number'] - 1}]"


def mag_entry(clip):
    with_pause = [np.insert(clip[f"word_{name}"], 1, 9, axis=0) for name in ("vision", "audio")]
    return ([clip["words"][0], "sp", *clip["words"][1:]], *with_pause), np.array([[clip["label"]]]), segment_id(clip)


def misa_entry(clip):
    inputs = (np.arange(len(clip["words"])), clip["word_vision"], clip["word_audio"], clip["words"])
    return inputs, np.array([[clip["label"]]], np.float32), segment_id(clip)


def mmim_entry(clip, id_key="id"):
    inputs = ([], clip["vision"], clip["audio"], clip["words"], len(clip["vision"]), len(clip["audio"]))
    return inputs, np.array([[clip["label"]]], np.float32), clip[id_key]


def write_caches(clips, folder, entry):
    for split, some in by_split(clips, "dev").items():
        dump([entry(clip) for clip in some], folder / f"{split}.pkl")
    return folder


def mosi_mult_id(clip):
    return [clip["id"].encode(), b"0.0", b"1.0"]


def mosei_mult_id(clip):
    return [clip["video"], str(clip["start"]), str(clip["end"])]


def mult(clips, aligned, make_id=mosi_mult_id, kept=slice(-STEPS, None)):
    def vectors(clip):
        return np.array([np.random.default_rng(list(word.encode())).normal(size=300) for word in clip["words"]])

    content = {}
    for split, some in by_split(clips).items():
        content[split] = {
            "id": np.array([make_id(clip) for clip in some]),
            "labels": np.array([[[clip["label"]]] for clip in some]),
            "text": padded([vectors(clip)[kept] for clip in some], STEPS, left=True),
        }
        for name in WIDTHS:
            rows = [clip[f"word_{name}"][kept] if aligned else clip[name] for clip in some]
            content[split][name] = padded(rows, STEPS if aligned else 40, left=True)
    return content


def write_cm_bert_folder(clips, folder, rows_of):
    (folder / "data" / "text").mkdir(parents=True)
    for split, some in by_split(clips, "dev").items():
        lines = ["text\tlabel", *(f" {clip['text'].upper()} \t{clip['label']}" for clip in some)]
        (folder / "data" / "text" / f"{split}.tsv").write_bytes("\r\n".join(lines).encode())
    audio = [padded([rows_of(clip) for clip in some], STEPS) for some in by_split(clips).values()]
    dump(audio, folder / "data" / "audio" / "MOSI_cmu_audio_CLS.pickle")
    return folder


def write_csd(path, videos):
    with h5py.File(path, "w") as file:
        for video, (features, intervals) in videos.items():
            file[f"any root/data/{video}/features"] = np.array(features)
            file[f"any root/data/{video}/intervals"] = np.array(intervals)


def write_csd_folder(clips, folder, corpus="MOSI", word_shift=0):
    def timed(clip, count):
        edges = np.linspace(clip["start"], clip["end"], count + 1)
        return list(pairwise(edges))

    files = {"Opinion_Labels": {}, "TimestampedWords": {}, "COVAREP": {}, "VisualFacet42": {}}
    for video in dict.fromkeys(clip["video"] for clip in clips):
        own = [clip for clip in clips if clip["video"] == video]  # not in time order, as in MOSEI
        emotions = [0.5, 0, 1, 0, 0, 3] if corpus == "MOSEI" else []
        files["Opinion_Labels"][video] = [[c["label"], *emotions] for c in own], [[c["start"], c["end"]] for c in own]
        words, times = [], []
        for clip in own[::-1]:
            words += [*clip["words"], "sp"]
            times += [*timed(clip, len(clip["words"])), (clip["end"] - (0 if word_shift else 0.01), clip["end"] + 1)]
        files["TimestampedWords"][video] = np.roll(np.array(words, "S")[:, None], word_shift), times
        for name, file in {"audio": "COVAREP", "vision": "VisualFacet42"}.items():
            times = [interval for clip in own for interval in timed(clip, len(clip[name]))]
            files[file][video] = np.concatenate([clip[name] for clip in own]), times
    folder.mkdir(exist_ok=True)
    for name, videos in files.items():
        write_csd(folder / f"CMU_{corpus}_{name}.csd", videos)
    return folder
