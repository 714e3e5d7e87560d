"""Turns off what the libraries would report to their makers, unless the user has set their variables."""

import os
import sys


def turn_off_telemetry() -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it when it starts
    if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        if constants := sys.modules.get("huggingface_hub.constants"):  # it read the variable when it was imported
            vars(constants)["HF_HUB_DISABLE_TELEMETRY"] = True
