"""Saving and pushing, as configs, models and processors all do it."""

from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ..errors import InputError

# A hash confirms a guess at a transcript, so this file is never uploaded. `transformers.Trainer` skips such a name.
SEEN_CLIPS_FILE = "_seen_clips.json"
IS_UPLOADING = ContextVar("is_uploading", default=False)
PUSH_OPTIONS = ("commit_message", "create_pr", "private", "revision", "token")


class Shareable:
    """A model can give away what it was trained on, so a new repository is private until `private=False`."""

    def require_no_local_paths(self) -> None:
        """Raise if what would be uploaded names a local folder."""

    def write_own_files(self, folder: Path) -> None:
        """Called before transformers writes its files."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **options: Any) -> Any:
        self.require_no_local_paths()
        before = IS_UPLOADING.set(True)
        try:
            return super().push_to_hub(repo_id, private=private is not False, **options)  # type: ignore[misc]
        finally:
            IS_UPLOADING.reset(before)

    def save_pretrained(self, save_directory: Any, *args: Any, push_to_hub: bool = False, **options: Any) -> Any:
        folder = Path(save_directory)
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name a folder.")
        repo_id = options.pop("repo_id", folder.name)
        pushing = {name: options.pop(name) for name in PUSH_OPTIONS if name in options}
        if options.get("is_main_process", True):
            folder.mkdir(parents=True, exist_ok=True)
            self.write_own_files(folder)
        saved = super().save_pretrained(str(folder), *args, **options)  # type: ignore[misc]
        if push_to_hub:  # transformers' own upload would leave out the files that were written before its own
            self.push_to_hub(repo_id, **pushing)
        return saved
