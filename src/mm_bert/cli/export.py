"""Runs `mm-bert export`."""

import argparse

from ..files.json_files import to_json
from ..onnx.export import export
from .options import check_revision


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
