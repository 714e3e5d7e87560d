"""Makes a recording sound as if it came through a room, noise or a telephone, so that training meets those too."""

import numpy as np
import xxhash
from scipy import fft, signal

from .recording import SAMPLE_RATE

ROOM_SHARE, NOISE_SHARE, TELEPHONE_SHARE = 0.25, 0.8, 0.3  # of the copies
NOISE_DECIBELS = (5, 25)  # below the speech
GAIN_DECIBELS = 6
TELEPHONE_BAND = signal.butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE, output="sos")
MU = 255  # of the G.711 codec


def degraded(sound: np.ndarray) -> np.ndarray:
    """A copy of the same length. The sound itself seeds the choices, so every run makes the same copy."""
    generator = np.random.default_rng(xxhash.xxh3_64_intdigest(sound.tobytes()))
    has_room, has_noise, has_telephone = generator.random(3) < (ROOM_SHARE, NOISE_SHARE, TELEPHONE_SHARE)
    if has_room:
        sound = in_a_room(sound, generator)
    if has_noise or not (has_room or has_telephone):
        sound = with_noise(sound, random_noise(len(sound), generator), generator.uniform(*NOISE_DECIBELS))
    if has_telephone:
        sound = over_a_telephone(sound)
    gain = 10 ** (generator.uniform(-GAIN_DECIBELS, GAIN_DECIBELS) / 20)
    return (gain * sound).clip(-1, 1).astype(np.float32)


def in_a_room(sound: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """The echo is noise that fades by 60 dB within 0.2 to 0.8 s."""
    length = round(generator.uniform(0.2, 0.8) * SAMPLE_RATE)
    echo = generator.standard_normal(length) * np.logspace(0, -3, length)
    echo *= generator.uniform(0.3, 1) / np.linalg.norm(echo)
    echo[0] = 1  # the direct sound
    return signal.fftconvolve(sound, echo / np.linalg.norm(echo))[: len(sound)]


def random_noise(length: int, generator: np.random.Generator) -> np.ndarray:
    """Of any colour from blue to brown, with a few broad peaks, and a level that may swell and fade."""
    size = fft.next_fast_len(max(length, 2), real=True)
    octaves = np.log2(fft.rfftfreq(size, 1 / SAMPLE_RATE).clip(60))
    peaks = np.interp(octaves, np.linspace(6, 13, 8), generator.normal(0, 5, 8))
    decibels = generator.uniform(-6, 2) * octaves + peaks
    noise = fft.irfft(fft.rfft(generator.standard_normal(size)) * 10 ** (decibels / 20), size)[:length]
    levels = generator.normal(0, generator.uniform(0, 5), 2 + 5 * length // SAMPLE_RATE)
    return noise * 10 ** (np.interp(np.linspace(0, 1, length), np.linspace(0, 1, len(levels)), levels) / 20)


def with_noise(sound: np.ndarray, noise: np.ndarray, decibels_below: float) -> np.ndarray:
    return sound + noise * np.sqrt(np.mean(sound**2) / np.mean(noise**2)) * 10 ** (-decibels_below / 20)


def over_a_telephone(sound: np.ndarray) -> np.ndarray:
    """300 to 3,400 Hz, at 8 kHz, in the eight bits of the mu-law."""
    narrow = signal.resample_poly(signal.sosfilt(TELEPHONE_BAND, sound), 1, 2).clip(-1, 1)
    codes = np.round(127 * np.log1p(MU * np.abs(narrow)) / np.log1p(MU))
    decoded = np.sign(narrow) * np.expm1(codes / 127 * np.log1p(MU)) / MU
    return signal.resample_poly(decoded, 2, 1)[: len(sound)]
