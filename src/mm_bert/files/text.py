"""Reads a text file, whatever saved it."""

import json
from pathlib import Path

from ..errors import InputError

# Bytes that are not UTF-8, and the control characters that such bytes became in an earlier, wrong conversion.
WINDOWS_1252 = {
    code: bytes([code % 0x100]).decode("windows-1252", "replace")
    for code in (*range(0xDC80, 0xDD00), *range(0x80, 0xA0))
}


def read_text(path: Path) -> str:
    """UTF-8, UTF-16, or the Windows-1252 that Excel writes, which joined files mix with UTF-8."""
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data), "surrogateescape").translate(WINDOWS_1252)
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is truncated, or is not text. Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path.name} is not text in a known encoding. Save it as UTF-8.")
    return text
