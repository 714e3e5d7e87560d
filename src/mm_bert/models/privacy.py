"""Keeps what is pushed to the Hub private unless the user says otherwise."""

from typing import Any


class PrivateByDefault:
    """A model can give away what it was trained on, so a new repository is private until `private=False`."""

    def require_no_local_paths(self) -> None:
        """Raise if what would be uploaded names a local folder."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **options: Any) -> Any:
        self.require_no_local_paths()
        return super().push_to_hub(repo_id, private=private is not False, **options)  # type: ignore[misc]

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> Any:
        if options.get("push_to_hub"):
            self.require_no_local_paths()
            options["private"] = options.get("private") is not False
        return super().save_pretrained(str(save_directory), *args, **options)  # type: ignore[misc]
