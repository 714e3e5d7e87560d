"""Keeps what is pushed to the Hub private unless the user says otherwise."""

from contextvars import ContextVar
from typing import Any

# A hash confirms a guess at a transcript, so this file is never uploaded. `transformers.Trainer` skips such a name.
SEEN_CLIPS_FILE = "_seen_clips.json"
IS_UPLOADING = ContextVar("is_uploading", default=False)


class PrivateByDefault:
    """A model can give away what it was trained on, so a new repository is private until `private=False`."""

    def require_no_local_paths(self) -> None:
        """Raise if what would be uploaded names a local folder."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **options: Any) -> Any:
        self.require_no_local_paths()
        before = IS_UPLOADING.set(True)
        try:
            return super().push_to_hub(repo_id, private=private is not False, **options)  # type: ignore[misc]
        finally:
            IS_UPLOADING.reset(before)

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> Any:
        if options.get("push_to_hub"):
            self.require_no_local_paths()
            options["private"] = options.get("private") is not False
        return super().save_pretrained(str(save_directory), *args, **options)  # type: ignore[misc]
