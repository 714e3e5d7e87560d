"""What each of two real processes runs. Usage: two_processes.py BACKBONE FOLDER"""

import gc
import json
import sys
from pathlib import Path

from accelerate import Accelerator

sys.path.append(str(Path(__file__).parents[1]))
import mm_bert
from mm_bert.hub.loading import load_trained
from mm_bert.training import batches
from mm_bert.training.loop import predict_on_all_processes
from support.clips import QUICK, lacking, make_clips

SETTINGS = QUICK | {
    "head_dropout": 0.0,
    "modality_dropout": 0.0,
    "fusion_dropout": 0.0,
    "activation_checkpointing": True,
    "cpu": True,
}


def odd_data():
    """13 training clips leave one process with nothing at each epoch's last step. Only two have audio."""
    clips = make_clips([2 + index % 5 for index in range(23)])
    clips = [clip if index in (0, 5, 14, 21) else lacking(clip, "audio") for index, clip in enumerate(clips)]
    return {"train": clips[:13], "validation": clips[13:20], "test": clips[20:]}


if __name__ == "__main__":
    gc.freeze()  # so that collections skip the libraries
    backbone, folder = sys.argv[1], Path(sys.argv[2])
    seen, take = [], batches.take
    batches.take = lambda clips, indices: seen.append(indices) or take(clips, indices)
    report = {}
    for name in ("chfn", "cm-bert"):
        settings = SETTINGS | {"batch_size": 1, "gradient_accumulation_steps": 3}
        results = mm_bert.train(odd_data(), folder / name, model=name, backbone=backbone, **settings)
        accelerator = Accelerator(cpu=True)
        scores = predict_on_all_processes(*load_trained(str(folder / name)), odd_data()["validation"], accelerator)
        report[name] = {"results": results, "scores": scores.tolist(), "batches": list(seen)}
        seen.clear()
    report["processes"] = accelerator.num_processes
    (folder / f"{accelerator.process_index}.json").write_text(json.dumps(report))
    accelerator.state.destroy_process_group()  # or gloo's threads can abort the exit
