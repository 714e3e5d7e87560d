"""Declares each command and its options. Nothing that this module imports may load torch or another large library."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..models.fields import FIELDS_BY_MODEL
from ..serving.arguments import ServingArguments
from ..settings import settings_of
from ..training.fields import NOT_FOR_A_GRID, NOT_FOR_A_SEARCH
from .option_groups import (
    Merge,
    add_data_options,
    add_data_source,
    add_model_options,
    add_model_source,
    add_setting,
    add_speaker_count,
    add_training_options,
    setting_and_values,
)

PLOT_FILE = Path("robustness.png")


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, suggest_on_error=True, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See `{self.prog} --help`.\n")


def make_parser() -> Parser:
    """A command's summary in `--help` is the docstring of the function that adds its options."""
    parser = Parser(prog="mm-bert", description="Sentiment from words, voice and face.")
    parser.add_argument("--version", action="version", version=f"mm-bert {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, add_options in {
        "train": _add_train,
        "evaluate": _add_evaluate,
        "predict": _add_predict,
        "inspect": _add_inspect,
        "compare": _add_compare,
        "search": _add_search,
        "distill": _add_distill,
        "explain": _add_explain,
        "export": _add_export,
        "serve": _add_serve,
        "cache": _add_cache,
    }.items():
        add_options(commands.add_parser(name, help=add_options.__doc__, description=add_options.__doc__))
    return parser


def _add_train(parser: argparse.ArgumentParser) -> None:
    """Fine-tune a model, and save its best epoch."""
    add_data_source(parser, is_optional=True)
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder for the trained model")
    parser.add_argument(
        "--settings", type=Path, metavar="FILE", help="replay a training_run.json; options override it"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_data_options(parser, has_no_model=True)
    add_training_options(parser)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    """Score a trained model against labelled data."""
    add_model_options(parser)
    add_data_source(parser)
    parser.add_argument(
        "--split",
        help="train, validation, test or all (default: test, or all if unsplit, less the clips that were seen)",
    )
    parser.add_argument("--json", action="store_true", help="print the metrics as JSON")
    parser.add_argument("--reliance", action="store_true", help="also score with each modality shuffled between clips")
    parser.add_argument(
        "--robustness", action="store_true", help="also score with dropped frames, noise, no modality and wrong words"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help=f"the .png for those curves (default: {PLOT_FILE})")
    parser.add_argument(
        "--predictions", type=Path, metavar="FILE", help="write each clip's score, as .csv, .xlsx or .jsonl"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace those files if an earlier run wrote them")
    add_data_options(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    """Score recordings, folders of them, data files or sentences."""
    add_model_options(parser)
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="*", help="recordings, subtitles, folders, data files, or the synthetic demo"
    )
    parser.add_argument("--text", action="append", default=[], help="a sentence to score; may be repeated")
    parser.add_argument("--json", action="store_true", help="print JSON Lines on a terminal too, as for a pipe")
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="write .csv, .xlsx or .jsonl; give it again to go on"
    )
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--utterances", action="store_true", help="write a row for each utterance, not for each file")
    rows.add_argument("--by-speaker", action="store_true", help="give a row for each speaker of a conversation")
    add_speaker_count(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if an earlier run wrote it")
    parser.add_argument(
        "--language", dest="reads", metavar="CODE", help="the language that the model reads (default: its own, or en)"
    )
    add_data_options(parser, has_labels=False, takes_each_channel=True)


def _add_inspect(parser: argparse.ArgumentParser) -> None:
    """Describe a dataset: its format, splits, features, labels and faults."""
    add_data_source(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every clip's id where the table counts")
    parser.add_argument("--modalities", default=argparse.SUPPRESS, help="which to extract from recordings")
    parser.add_argument(
        "--backbone", default=argparse.SUPPRESS, help="the text encoder whose tokenizer is tried (default: train's)"
    )
    add_data_options(parser, has_no_model=True)


def _add_compare(parser: argparse.ArgumentParser) -> None:
    """Find out whether voice and face help, against a text-only control."""
    parser.add_argument("data", metavar="DATA", nargs="+", help="data files or folders, or names such as mosi")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder; give it again to go on")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    grid = parser.add_argument_group("the grid", argument_default=argparse.SUPPRESS)
    grid.add_argument(
        "--models",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"any of {', '.join(FIELDS_BY_MODEL)} (default: chfn)",
    )
    grid.add_argument(
        "--modalities",
        nargs="+",
        action="extend",
        metavar="SET",
        help="such as text,audio, T+A+V or A (default: every set with text)",
    )
    grid.add_argument(
        "--vary",
        type=setting_and_values,
        action=Merge,
        metavar="NAME=A,B",
        help="try each value of a setting, and test it against the first; may be repeated",
    )
    grid.add_argument("--seeds", type=int, metavar="N", help="runs of each variant (default: 5)")
    grid.add_argument("--split", choices=("validation", "test"), help="the split to report (default: test)")
    grid.add_argument(
        "--folds-by-group", type=int, metavar="K", help="cross-validate by video or speaker, up to --split's clips"
    )
    grid.add_argument("--keep-models", action="store_true", help="keep every run's weights, not only its scores")
    add_data_options(parser, has_no_model=True)
    add_training_options(parser, leave_out=NOT_FOR_A_GRID)


def _add_search(parser: argparse.ArgumentParser) -> None:
    """Search for the settings that do best on validation data."""
    add_data_source(parser)
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder; give it again to go on")
    parser.add_argument(
        "--trials", type=int, default=argparse.SUPPRESS, metavar="N", help="how many in all (default: 20)"
    )
    parser.add_argument(
        "--space",
        type=setting_and_values,
        action=Merge,
        default=argparse.SUPPRESS,
        metavar="NAME=VALUES",
        help="a setting to search, as A,B,C or LOW..HIGH; may be repeated (default: rates, batch size, regularisers)",
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_data_options(parser, has_no_model=True)
    add_training_options(parser, leave_out=NOT_FOR_A_SEARCH)


def _add_distill(parser: argparse.ArgumentParser) -> None:
    """Train a small, fast student on a teacher's scores and on the labels."""
    parser.add_argument("teacher", metavar="TEACHER", help="the folder or Hub id of a model or of a text classifier")
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="+",
        help="labelled data, as for train; then any further data, which may be unlabelled, or text alone",
    )
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder for the student")
    parser.add_argument("--revision", default="main", help="the teacher's Hub branch, tag or commit")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_data_options(parser)
    add_training_options(parser)
    parser.epilog = "The recipe is fast by default, and the model and its architecture are the teacher's."


def _add_explain(parser: argparse.ArgumentParser) -> None:
    """Write a page that shows what a model made of clips or of a recording."""
    add_model_options(parser, can_leave_out=False)
    parser.add_argument("input", metavar="INPUT", help="a data file, a recording, subtitles, or the synthetic demo")
    parser.add_argument("--output", required=True, type=Path, metavar="PAGE", help="the .html file to write")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    parser.add_argument("--id", action="append", default=[], help="a clip to explain; may be repeated")
    parser.add_argument(
        "--limit", type=int, default=argparse.SUPPRESS, metavar="N", help="clips or utterances to show (default: 6)"
    )
    add_speaker_count(parser)
    add_data_options(parser, has_labels=False)


def _add_export(parser: argparse.ArgumentParser) -> None:
    """Write a trained model as ONNX, for serving."""
    add_model_source(parser)
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder for the export")
    parser.add_argument("--int8", action="store_true", help="quantise: faster and smaller, but scores move a little")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    parser.add_argument("--json", action="store_true", help="print the check's result as JSON")


def _add_serve(parser: argparse.ArgumentParser) -> None:
    """Put a model behind a URL, with a page to try it in."""
    add_model_source(parser)
    parser.add_argument("--cpu", action="store_true", help="use the CPU even where there is a GPU")
    parser.add_argument(
        "--language", metavar="CODE", help="the language that the model reads (default: its own, or en)"
    )
    for entry in settings_of(ServingArguments):
        add_setting(parser, entry, entry.default)


def _add_cache(parser: argparse.ArgumentParser) -> None:
    """Show the size of the cache of converted data and extracted features, or clear it."""
    parser.add_argument("--clear", action="store_true", help="remove it; whatever is needed is made again")
