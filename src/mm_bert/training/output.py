"""The output folder: what may be in it before a run, and what is in it after."""

import shutil
from pathlib import Path
from typing import Any

from ..inference.loading import METRICS_FILE
from ..jsonfiles import read_json_object, to_json
from ..models.errors import InputError
from ..models.processing import MMBertProcessor
from .arguments import TrainingArguments
from .checkpoints import Checkpoints, move_into_place
from .record import require_same_run

CARD_FILE = "README.md"
RECORD_FILE = "training_run.json"


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.logs = path / "logs"
        self.checkpoints = Checkpoints(path / "unfinished-run")

    def check(self, arguments: TrainingArguments) -> None:
        """Refuse to touch a folder that holds something, unless asked to."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"The output {self.path} is a file. Name a folder.")
        if arguments.overwrite or (arguments.resume and self._earlier_record()):
            return
        if self.checkpoints.state_file.exists():
            raise InputError(
                f"{self.path} holds an unfinished run. Go on with --resume, or start over with --overwrite."
            )
        own = {self.checkpoints.folder, self.logs} if arguments.resume else {self.checkpoints.folder}
        if self.path.exists() and set(self.path.iterdir()) - own:
            raise InputError(f"The output folder {self.path} is not empty. Name another, or add --overwrite.")

    def results_to_resume(self, record: dict[str, Any]) -> dict[str, Any] | None:
        """Check that the run in the folder is this one. Returns its results if it has finished."""
        if earlier := self._earlier_record():
            require_same_run(earlier, record, self.path)
        if not earlier or self.checkpoints.state_file.exists():
            return None
        self.checkpoints.remove()  # a run may be killed while it tidies up
        return read_json_object(self.path / METRICS_FILE)

    def save(
        self, model: Any, processor: MMBertProcessor, record: dict[str, Any], results: dict[str, Any], card: str
    ) -> None:
        """Write everything aside first, so that a failure costs neither an earlier model nor the checkpoint."""
        drafts = self.checkpoints.folder / "drafts"
        shutil.rmtree(drafts, ignore_errors=True)
        model.save_pretrained(drafts)
        processor.save_pretrained(drafts)
        (drafts / CARD_FILE).write_text(card, encoding="utf-8")
        (drafts / RECORD_FILE).write_text(to_json(record, indent=2) + "\n")
        (drafts / METRICS_FILE).write_text(to_json(results, indent=2) + "\n")
        for draft in sorted(drafts.iterdir()):
            move_into_place(draft, self.path / draft.name)
        self.checkpoints.remove()

    def _earlier_record(self) -> dict[str, Any] | None:
        if self.checkpoints.state_file.exists():
            return self.checkpoints.header()["record"]
        file = self.path / RECORD_FILE
        return read_json_object(file) if file.exists() else None
