"""Declares the options that several commands share. Like the parser, it must not load a large library."""

import argparse
from collections import defaultdict
from collections.abc import Collection
from dataclasses import Field
from typing import Any

from ..media.fields import ExtractorFields
from ..models.fields import FIELDS_BY_MODEL
from ..settings import kind_of, settings_of
from ..training.fields import TrainingFields
from ..training.recipes import ADDITIONS, RECIPE_HELP, RECIPE_NAMES

# The modules that give these names their meaning load torch. A test keeps both sides equal.
TASK_NAMES = ("multi-label", "several-numbers", "classes", "number")
DECIMAL_MARK_NAMES = ("point", "comma")


def add_setting(group: Any, entry: Field, default: object) -> None:
    """An option for a field made with `setting`. It reaches the namespace only when it is given."""
    kind = kind_of(entry)
    how: dict[str, Any] = {"type": kind, "choices": entry.metadata["choices"]}
    if kind is bool:
        how = {"action": argparse.BooleanOptionalAction if entry.default or entry.name in ADDITIONS else "store_true"}
    elif not how["choices"]:
        how["metavar"] = {int: "N", float: "X"}.get(kind, "NAME")
    description = entry.metadata["help"] + (
        "" if entry.default is None or entry.default is False else f" (default: {default})"
    )
    group.add_argument(f"--{entry.name.replace('_', '-')}", default=argparse.SUPPRESS, help=description, **how)


class Merge(argparse.Action):
    """An option of pairs that is given twice adds to itself, where argparse would keep only the last."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, flag: str | None = None) -> None:
        merged = dict(getattr(namespace, self.dest, {}))
        for key, value in values:
            if key in merged:
                parser.error(f"{flag} names {key!r} twice")
            merged[key] = value
        setattr(namespace, self.dest, merged)


def add_data_options(
    parser: argparse.ArgumentParser,
    has_no_model: bool = False,
    has_labels: bool = True,
    takes_each_channel: bool = False,
) -> None:
    """A trained model brings its own extractors."""
    group = parser.add_argument_group("reading the data", argument_default=argparse.SUPPRESS)
    of_pairs: dict[str, Any] = {"type": pairs, "action": Merge}
    group.add_argument(
        "--columns",
        **of_pairs,
        metavar="text=NAME,...",
        help="the table's headers; for features, a pattern such as AU*",
    )
    group.add_argument("--features", **of_pairs, metavar="vision=FILE", help="a second table, with a column a feature")
    group.add_argument("--key", metavar="NAME", help="the column that joins the two tables (default: id or path)")
    group.add_argument("--row-kinds", **of_pairs, metavar="audio=KIND,...", help="a row is a word, frame or clip")
    group.add_argument("--recordings", metavar="FOLDER", help="where the table's recordings are (default: beside it)")
    group.add_argument("--decimal-mark", choices=DECIMAL_MARK_NAMES, help="settles numbers such as 1,250")
    if has_labels:
        group.add_argument("--task", choices=TASK_NAMES, help="what to predict (default: what the labels call for)")
        of_names: dict[str, Any] = {"type": names, "action": "extend", "metavar": "NAME,..."}
        group.add_argument("--targets", **of_names, help="the columns of a label that has several parts")
        group.add_argument("--extra-labels", **of_names, help="further columns of numbers, for a fusion's own losses")
        group.add_argument(
            "--speaker-pattern", metavar="REGEX", help="finds the speaker in a recording's name or path"
        )
        group.add_argument("--label-pattern", metavar="REGEX", help="finds the label in a recording's name or path")
        group.add_argument("--no-label", **of_names, help="labels that mark a clip as unlabelled (default: xxx, ?)")
        group.add_argument("--split-seed", type=int, metavar="N", help="seeds the splits that the data does not give")
        group.add_argument(
            "--label-range",
            type=float,
            nargs=2,
            metavar=("LOW", "HIGH"),
            help="the labels' scale (default: -3 3, or the model's)",
        )
    group.add_argument(
        "--transcripts", metavar="PATH", help="a label.csv or CMU's transcripts, to supply or check words"
    )
    group.add_argument("--folds", metavar="FILE", help="the SDK's fold file, for a folder of .csd files")
    group.add_argument("--piece-tokenizer", metavar="NAME", help="the tokenizer that made a file's word-piece rows")
    group.add_argument(
        "--channel",
        type=channel_or_each if takes_each_channel else int,
        metavar="N",
        help=f"the recordings' channel, from 0{', or each' * takes_each_channel} (default: all, mixed)",
    )
    group.add_argument("--skip-missing", action="store_true", help="leave out rows whose recording is missing")
    group.add_argument("--skip-failed", action="store_true", help="leave out rows whose recording cannot be used")
    if has_no_model:
        extractors = parser.add_argument_group("features from recordings")
        for entry in settings_of(ExtractorFields):
            add_setting(extractors, entry, entry.default)


def add_data_source(parser: argparse.ArgumentParser, is_optional: bool = False) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="*" if is_optional else "+",
        help="a data file or folder; a file for each split, as train=a.csv test=b.csv or by their names; or a name: "
        "mosi, or the synthetic demo",
    )


def add_model_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="the folder or Hub id of a trained model, or of a text classifier"
    )
    parser.add_argument("--revision", default="main", help="the Hub branch, tag or commit")


def add_model_options(parser: argparse.ArgumentParser, can_leave_out: bool = True) -> None:
    add_model_source(parser)
    parser.add_argument("--cpu", action="store_true", help="use the CPU even where there is a GPU")
    parser.add_argument(
        "--allow-unlike-features", action="store_true", help="score features that are grossly unlike training's"
    )
    if can_leave_out:
        parser.add_argument(
            "--without",
            type=names,
            action="extend",
            default=[],
            metavar="audio,vision",
            help="modalities to leave out",
        )


def add_speaker_count(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--speakers", type=int, metavar="N", help="how many people speak in a recording (default: it is found)"
    )


def add_training_options(parser: argparse.ArgumentParser, leave_out: Collection[str] = ()) -> None:
    group = parser.add_argument_group("training")
    group.add_argument("--recipe", choices=RECIPE_NAMES, default=argparse.SUPPRESS, help=RECIPE_HELP)
    for entry in settings_of(TrainingFields):
        if entry.name not in leave_out:
            add_setting(
                group,
                entry,
                f"{entry.default}; one of {', '.join(FIELDS_BY_MODEL)}" if entry.name == "model" else entry.default,
            )
    group = parser.add_argument_group("architecture")
    for by_model in config_fields().values():
        add_setting(group, next(iter(by_model.values())), _defaults(by_model))


def _defaults(by_model: dict[str, Field]) -> str:
    models_by_default = defaultdict(list)
    for model, entry in by_model.items():
        models_by_default[entry.default].append(model)
    return "; ".join(
        str(default) if len(models) == len(FIELDS_BY_MODEL) else f"{default} for {', '.join(models)}"
        for default, models in models_by_default.items()
    )


def config_fields() -> dict[str, dict[str, Field]]:
    """Each config field, for each model that has it."""
    found: dict[str, dict[str, Field]] = {}
    for model, owner in FIELDS_BY_MODEL.items():
        for entry in settings_of(owner):
            found.setdefault(entry.name, {})[model] = entry
    return found


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def channel_or_each(text: str) -> int | str:
    return text if text == "each" else int(text)


def pairs(text: str) -> list[tuple[str, str]]:
    if not all("=" in pair for pair in names(text)):
        raise argparse.ArgumentTypeError(f"expected pairs such as a=b,c=d, not {text!r}")
    return [(key.strip(), value.strip()) for key, value in (pair.split("=", 1) for pair in names(text))]


def setting_and_values(text: str) -> list[tuple[str, str]]:
    name, _, values = text.partition("=")
    if not name or not values:
        raise argparse.ArgumentTypeError(f"expected a setting and its values, such as epochs=3,5, not {text!r}")
    return [(name.strip().replace("-", "_"), values)]
