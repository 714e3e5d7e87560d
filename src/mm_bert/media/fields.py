"""The extractors' settings that users choose. The command reads them, so this module must not import numpy."""

from dataclasses import dataclass

from ..settings import setting


@dataclass(frozen=True)
class ExtractorFields:
    voice_encoder: str = setting("openai/whisper-small", "the speech encoder's Hub id")
    voice_layer: int | None = setting(None, "the layer to read; by default, two fifths of the way up", at_least=1)
    voice_rate: int = setting(10, "voice frames a second", at_least=1, below=51)
    face_encoder: str = setting("facebook/dinov2-small", "the image encoder's Hub id")
    face_rate: float = setting(3.0, "face frames a second", at_least=0.1, below=61)
    face_size: int = setting(112, "the side of the face's crop, in pixels", at_least=28, below=1025)
    transcriber: str = setting("openai/whisper-base", "the Whisper model that writes and times the words")
    language: str | None = setting(None, "the language spoken, as Whisper's code for it; by default, detected")
