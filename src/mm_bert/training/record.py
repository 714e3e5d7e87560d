"""The record of a run: all that is needed to resume it or to replay it."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.json_files import read_json_object, to_json
from ..models.configuration import MMBertConfig
from ..settings import settings_of
from .arguments import Recipe
from .plan import Plan

LIBRARIES = ("mm_bert", "torch", "transformers", "accelerate", "datasets", "tokenizers", "numpy")


def make_record(plan: Plan, config: MMBertConfig, modalities: str, processes: int) -> dict[str, Any]:
    arguments = plan.arguments
    settings = {entry.name: getattr(arguments, entry.name) for entry in settings_of(Recipe)}
    del settings["backbone" if arguments.init_from else "init_from"]
    settings["modalities"] = modalities
    settings["model"] = config.model_type
    settings |= {entry.name: getattr(config, entry.name) for entry in settings_of(config)}
    record = {
        "settings": settings,
        "data": plan.audit.facts.loaded_with,
        "data_fingerprint": plan.fingerprint,
        "processes": processes,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    }
    return json.loads(to_json(record | plan.additions))


def require_same_run(earlier: dict[str, Any], record: dict[str, Any], folder: Path) -> None:
    before, now = ({**each["settings"], "processes": each["processes"]} for each in (earlier, record))
    before = asdict(Recipe()) | before  # a record need not name a setting that it leaves alone
    if changed := [f"{name} was {before.get(name)}, not {now[name]}" for name in now if before.get(name) != now[name]]:
        raise InputError(f"The run in {folder} had other settings, so it cannot be resumed: {'; '.join(changed)}.")
    if earlier["data_fingerprint"] != record["data_fingerprint"]:
        other = "other data or another teacher" if "teacher" in earlier | record else "other data"
        raise InputError(f"The run in {folder} had {other}, so it cannot be resumed.")


def read_record(file: Path) -> dict[str, Any]:
    """A run's record, or a file that the user wrote with the same "settings" and "data" keys."""
    record = read_json_object(file)
    if not isinstance(record.get("settings"), dict):
        raise InputError(f'{file} must be a JSON object with "settings", like the training_run.json of a run.')
    if "teacher" in record:
        raise InputError(f"{file} is a student's, which needs its teacher. Run `mm-bert distill` again.")
    return record
