"""The corpora that can be loaded by name: MMSA's files, from an unofficial mirror on the Hub."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.utils import httpx

from ...errors import InputError


class Download(NamedTuple):
    repository: str
    file: str
    sha256: str  # as published in MMSA's README


MOSI, MOSEI = "tamb2203579/CMU-MOSI", "tamb2203579/CMU-MOSEI"
ALIGNED, UNALIGNED = "Processed/aligned_50.pkl", "Processed/unaligned_50.pkl"
DOWNLOADS = {
    "mosi": Download(MOSI, UNALIGNED, "78e0f8b5ef8ff71558e7307848fc1fa929ecb078203f565ab22b9daab2e02524"),
    "mosi-aligned": Download(MOSI, ALIGNED, "d3994fd25681f9c7ad6e9c6596a6fe9b4beb85ff7d478ba978b124139002e5f9"),
    "mosei": Download(MOSEI, UNALIGNED, "ad8b23d50557045e7d47959ce6c5b955d8d983f2979c7d9b7b9226f6dd6fec1f"),
    "mosei-aligned": Download(MOSEI, ALIGNED, "45eccfb748a87c80ecab9bfac29582e7b1466bf6605ff29d3b338a75120bf791"),
}


def download(name: str) -> Path:
    repository, file, expected = DOWNLOADS[name]
    mend = f"Get {file} from MMSA (https://github.com/thuiar/MMSA), and give its path in place of {name!r}."
    try:
        path = Path(hf_hub_download(repository, file, repo_type="dataset"))
    except (EntryNotFoundError, httpx.HTTPError, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Could not download {name} from the unofficial mirror {repository}: {cause} {mend}"
        ) from error
    with path.open("rb") as handle:
        actual = hashlib.file_digest(handle, "sha256").hexdigest()
    if actual != expected:
        raise InputError(f"{path} has the SHA-256 {actual}, not MMSA's {expected}, so it was not read. {mend}")
    return path
