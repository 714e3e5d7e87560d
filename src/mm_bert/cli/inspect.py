"""Runs `mm-bert inspect`."""

import argparse
from typing import Any

from ..errors import name_some
from ..files.json_files import to_json
from ..processing.alignment import ROW_KINDS
from ..training.data_checks import inspect_dataset
from .options import data_options, data_source, given
from .printing import print_table


def run(arguments: argparse.Namespace) -> None:
    options = data_options(arguments) | given(arguments, ["modalities", "backbone"])
    report = inspect_dataset(data_source(arguments.data), **options)
    if arguments.json:
        print(to_json(report))
        return
    title = report["format"] + (f" ({report['corpus']})" if report["corpus"] else "")
    header = ["split", "clips", "standard", "groups", "unlabelled", "labels"]
    print_table(title, header, (_split_row(*entry) for entry in report["splits"].items()))
    print_table("", ["", ""], _observations(report))


def _split_row(name: str, split: dict[str, Any]) -> list[Any]:
    labels = dict(split["labels"])
    sizes = [split["clips"], split["standard_clips"] or "", split["groups"], labels.pop("missing")]
    return [name, *sizes, _in_words(labels)]


def _in_words(summary: dict[str, Any]) -> str:
    parts = (
        _in_words(value) if isinstance(value, dict) else f"{key} {round(value, 2):g}" for key, value in summary.items()
    )
    return ", ".join(parts)


def _observations(report: dict[str, Any]) -> list[tuple[str, str]]:
    def counted(names: Any) -> str:
        return f"{len(names)}: {name_some(list(names))}" if names else "none"

    rows = [(name, f"{each['width']} wide, {ROW_KINDS[each['row']]}") for name, each in report["features"].items()]
    rows += [(f"clips with no {name}", counted(report["empty"].get(name))) for name in ("text", *report["features"])]
    repaired = report["repaired"]
    rows.append(
        ("values repaired", f"{sum(repaired.values())} in {name_some(list(repaired))}" if repaired else "none")
    )
    rows.append(("groups in two splits", counted(report["groups_in_two_splits"])))
    rows.append(("copies of another split's clips", counted(report["copies_of_other_splits"])))
    if report["splits_drawn"]:
        rows.append(("note", "The data has no splits. These were drawn, with each group kept together."))
    if "not_checked" in report:
        rows.append(("not checked", report["not_checked"]))
    return rows + [("note", note) for note in report["notes"]]
