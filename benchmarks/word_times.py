"""Measures the error of word times on flowing synthetic speech, whose synthesiser says when each word begins.

Usage: python benchmarks/word_times.py TABLE, whose text column is spoken. It needs libespeak-ng.
"""

import argparse
import ctypes
import ctypes.util
import re

import numpy as np
import transformers

import mm_bert
from mm_bert.media.extractor import Extractor
from mm_bert.media.recording import Recording, as_waveform
from mm_bert.media.settings import ExtractorSettings

VOICES = ("en-us", "en-gb", "en-us+f3", "en-gb-scotland+m3")
WORD_EVENT, SYNCHRONOUS = 1, 2


class Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "message", "character", "length", "milliseconds", "sample")),
        *((name, ctypes.c_void_p) for name in ("user_data", "id")),
    )


class Synthesiser:
    def __init__(self):
        self.library = ctypes.CDLL(ctypes.util.find_library("espeak-ng"))
        self.rate = self.library.espeak_Initialize(SYNCHRONOUS, 0, None, 0)
        signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(Event))
        self.callback = signature(self.receive)
        self.library.espeak_SetSynthCallback(self.callback)

    def receive(self, samples, count, events):
        self.samples += samples[:count]
        for event in events:
            if event.type == 0:
                return 0
            if event.type == WORD_EVENT:
                self.starts.setdefault(event.character - 1, event.milliseconds / 1000)

    def __call__(self, text, voice, lead):
        """The speech after `lead` seconds of silence, and each word's start; NaN where it joins the word before."""
        self.samples, self.starts = [0] * int(lead * self.rate), {}
        self.library.espeak_SetVoiceByName(voice.encode())
        self.library.espeak_Synth(text.encode(), ctypes.c_size_t(len(text) + 1), 0, 0, 0, 0, None, None)
        starts = [self.starts.get(word.start(), np.nan) + lead for word in re.finditer(r"\S+", text)]
        return as_waveform(np.array(self.samples + [0] * (self.rate // 4), np.int16), self.rate), np.array(starts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--transcriber", default=ExtractorSettings.transcriber)
    parser.add_argument("--sentences", type=int, default=80)
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    texts = [text.lower() for text in mm_bert.load_clips(options.table, modalities="text")["text"]]
    sentences = texts[:: len(texts) // options.sentences][: options.sentences]
    passages = [", ".join(sentences[start : start + 16]) for start in range(0, len(sentences), 16)]
    speak, extractor = Synthesiser(), Extractor(ExtractorSettings(transcriber=options.transcriber), ["words"])

    print("| Error of word starts, ms | Words | Median | 90th percentile | Evenly spaced |\n|---|---|---|---|---|")
    for name, spoken in {"Sentences": sentences, "Passages of about a minute": passages}.items():
        errors, even_errors = [], []
        for index, text in enumerate(spoken):
            waveform, starts = speak(text, VOICES[index % len(VOICES)], lead=index % 5 / 5)
            times = extractor(Recording(waveform), text, ["words"])["words"]["word_times"]
            even = np.linspace(0, waveform.samples.size / waveform.rate, len(starts), endpoint=False)
            errors += list(1000 * abs(times[:, 0] - starts)[~np.isnan(starts)])
            even_errors += list(1000 * abs(even - starts)[~np.isnan(starts)])
        median, tail = np.percentile(errors, [50, 90])
        print(f"| {name} | {len(errors)} | {median:.0f} | {tail:.0f} | {np.median(even_errors):.0f} |")


if __name__ == "__main__":
    main()
