"""Synthetic recordings, and tiny random extractors."""

from fractions import Fraction

import av
import cv2
import numpy as np
import torch
import transformers as tf
from safetensors.torch import save_file
from scipy import signal
from tokenizers.pre_tokenizers import ByteLevel

from mm_bert.media.decoding import read_sound
from mm_bert.media.recording import Recording
from mm_bert.media.speakers.weights import LAYOUT, weights_file

from .clips import ROOT

SPEECH = read_sound(Recording(ROOT / "tests/fixtures/synthetic_speech.opus"))  # 3.4 s, spoken by eSpeak NG
# The same words, thin and a fifth higher, which the stand-in speaker encoder takes for another voice.
OTHER_VOICE = signal.sosfilt(signal.butter(2, 900, "high", fs=16000, output="sos"), signal.resample_poly(SPEECH, 2, 3))
OTHER_VOICE = (OTHER_VOICE * SPEECH.std() / OTHER_VOICE.std()).astype(np.float32)
SIZES = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
SOUND_CODECS = {"wav": "pcm_s16le", "mp3": "libmp3lame", "flac": "flac", "opus": "libopus", "webm": "libopus"}


def silence(seconds):
    return np.zeros(round(seconds * 16000), np.float32)


def drawn_face(shade=0):
    picture, x, y = np.full((160, 240, 3), 70, np.uint8), 120, 80
    parts = [
        ((0, 0), (36, 45), (210 - shade, 175, 150)),
        ((0, 9), (6, 2), (140, 100, 90)),
        ((0, 22), (13, 3), (120, 60, 60)),
    ]
    for side in (-14, 14):
        parts += [((side, -8), (8, 4), (50, 40, 40)), ((side, -16), (9, 1), (70, 50, 40))]
    for (right, down), axes, colour in parts:
        cv2.ellipse(picture, (x + right, y + down), axes, 0, 0, 360, colour, -1)
    return cv2.GaussianBlur(picture, (0, 0), 2.25)


def write_recording(path, sound=SPEECH, rate=48000, stereo=False, pictures=(), times=None, rotation=0, delay=0):
    """`sound` is 16 kHz, with one row for each channel if they differ. Pictures come five a second, or at `times`."""
    suffix = path.suffix[1:]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        if len(pictures):
            video = container.add_stream("libvpx" if suffix == "webm" else "libx264", rate=5)
            video.cctx.height, video.cctx.width = pictures[0].shape[:2]
            video.cctx.time_base = Fraction(1, 1000)
            if rotation:
                video.set_display_rotation(rotation)
        if sound is not None:
            channels = np.atleast_2d(sound).repeat(2 if stereo else 1, axis=0)
            layout = "stereo" if len(channels) == 2 else "mono"
            audio = container.add_stream(SOUND_CODECS.get(suffix, "aac"), rate=rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels, np.float32), "fltp", layout)
            frame.sample_rate, frame.time_base, frame.pts = 16000, Fraction(1, 16000), round(delay * 16000)
            container.mux(audio.encode(frame) + audio.encode(None))
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.time_base, frame.pts = Fraction(1, 1000), round(1000 * (times[index] if times else index / 5))
            container.mux(video.encode(frame))
        if len(pictures):
            container.mux(video.encode(None))
    return path


def save_stand_in_speaker_encoder():
    """Puts weights in the tests' cache with which the encoder's vector is the mean spectrum of its last second."""
    weights = {name: torch.zeros(shape) for shapes in LAYOUT.values() for name, shape in shapes.items()}
    # An LSTM's rows are its input gate, forget gate, candidate and output gate.
    for layer, (gain, memory) in enumerate([(30, 4.0), (1, -9.0), (1, -9.0)]):
        weights[f"lstm.weight_ih_l{layer}"][512:552, :40] = gain * torch.eye(40)
        weights[f"lstm.bias_ih_l{layer}"] = torch.tensor([-memory, memory, 0, 9]).repeat_interleave(256)
    weights_file().parent.mkdir(parents=True, exist_ok=True)
    save_file(weights | {"linear.weight": torch.eye(256)}, weights_file())


def save_tiny_extractors(folder):
    save_stand_in_speaker_encoder()
    torch.manual_seed(0)
    specials = [f"<|{name}|>" for name in ("endoftext", "startoftranscript", "en", "transcribe", "notimestamps")]
    vocab = {piece: index for index, piece in enumerate([*sorted(ByteLevel.alphabet()), *specials])}
    end, start, english, transcribe, no_times = (vocab[name] for name in specials)
    ids = {"pad_token_id": end, "bos_token_id": end, "eos_token_id": end, "decoder_start_token_id": start}
    sizes = {f"{side}_{size}": value for side in ("encoder", "decoder") for size, value in SIZES.items()}
    config = tf.WhisperConfig(
        vocab_size=len(vocab), d_model=16, begin_suppress_tokens=None, init_std=0.2, **sizes, **ids
    )
    whisper = tf.WhisperForConditionalGeneration(config)
    whisper.generation_config = tf.GenerationConfig(
        is_multilingual=True,
        lang_to_id={"<|en|>": english},
        task_to_id={"transcribe": transcribe},
        no_timestamps_token_id=no_times,
        alignment_heads=[[1, 0], [1, 1]],
        suppress_tokens=[
            index for piece, index in vocab.items() if piece not in "goodbad"
        ],  # it always says something
        **ids,
    )
    tokenizer = tf.WhisperTokenizer(vocab=vocab, merges=[], extra_special_tokens=specials[1:])
    for part in (whisper, tf.WhisperProcessor(tf.WhisperFeatureExtractor(), tokenizer)):
        part.save_pretrained(folder / "whisper")
    tf.Dinov2Model(tf.Dinov2Config(hidden_size=12, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(
        folder / "dino"
    )
    (folder / "dino" / "preprocessor_config.json").write_text(
        '{"image_mean": [0.5, 0.5, 0.5], "image_std": [1, 1, 1]}'
    )
    whisper_folder = str(folder / "whisper")
    return {"voice_encoder": whisper_folder, "transcriber": whisper_folder, "face_encoder": str(folder / "dino")}
