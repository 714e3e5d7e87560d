"""Write a trained model as ONNX, for serving."""

import argparse
from pathlib import Path

from ..files.json_files import to_json
from ..onnx.export import export
from .options import add_model_source, check_revision


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_source(parser)
    parser.add_argument("--output", required=True, type=Path, metavar="DIR", help="the folder for the export")
    parser.add_argument("--int8", action="store_true", help="quantise: faster and smaller, but scores move a little")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    parser.add_argument("--json", action="store_true", help="print the check's result as JSON")


def run(arguments: argparse.Namespace) -> None:
    check_revision(arguments.model, arguments.revision)
    options = {"int8": arguments.int8, "revision": arguments.revision, "overwrite": arguments.overwrite}
    report = export(arguments.model, arguments.output, **options)
    if arguments.json:
        print(to_json(report))
        return
    print(
        f"Exported to {arguments.output}. On {report['clips']} sample clips, its scores differ from PyTorch's by "
        f"{report['mean_difference']:.2g} on average, and {report['largest_difference']:.2g} at most."
    )
