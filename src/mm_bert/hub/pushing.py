"""Pushes a trained model's folder to the Hub."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import HfApi

from .loading import CARD_FILE, METRICS_FILE, load_trained, require_trained
from .model_card import LOCATION


def create_repository(repo_id: str, private: bool) -> str:
    return HfApi().create_repo(repo_id, private=private, exist_ok=True).repo_id


def push_to_hub(folder: str | PathLike[str], repo_id: str, *, private: bool = True) -> str:
    """Upload a model with its processor, code, card and metrics, in one commit. Returns the commit's id.

    An adapter is merged first. Nothing else in the folder is uploaded: no checkpoint, no hashes of clips, and no
    record with local paths.
    """
    require_trained(str(folder))
    parts = load_trained(str(folder), device="cpu")
    parts[1].require_no_local_paths()
    parts[1].seen_clips = None
    repo_id = create_repository(repo_id, private)
    with TemporaryDirectory() as upload:
        for part in parts:
            part.save_pretrained(upload)
        for name in (CARD_FILE, METRICS_FILE):
            if (file := Path(folder, name)).exists():
                Path(upload, name).write_bytes(file.read_bytes().replace(LOCATION.encode(), repo_id.encode()))
        return HfApi().upload_folder(repo_id=repo_id, folder_path=upload, commit_message="Upload the model").oid
