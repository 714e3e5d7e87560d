"""What a caller says of where a model comes from is heeded, and the libraries report nothing."""

import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file
from support.hub import Repository, stand_in_hub
from support.processes import run_python

from mm_bert import Predictor

CLIENT = """
    import glob, os
    import transformers  # before the package, as in the README
    from transformers import AutoModel, pipeline
    from transformers.pipelines import PIPELINE_REGISTRY

    import mm_bert

    classifier, trained, backbone, cache = sys.argv[1:]
    source = {"token": "hf_given", "model_kwargs": {"cache_dir": cache}}
    task, report = "multimodal-sentiment", {}
    report["main"] = pipeline(task, "user/classifier", **source)("good film")
    scorer = pipeline(task, "user/classifier", revision=classifier, **source)
    report["first"] = scorer("good film")
    report["keeps the token"] = any("hf_given" in str(vars(each)) for each in scorer.model.modules())
    PIPELINE_REGISTRY.supported_tasks[task]["default"] = {"model": ("user/classifier", classifier)}
    report["default"] = pipeline(task, **source)("good film")
    # Only downloads count: transformers itself notes in the usual cache that the model has no adapter.
    report["usual cache"] = glob.glob("hub/models--user--classifier/snapshots/*/*", root_dir=os.environ["HF_HOME"])

    os.environ["HF_TOKEN"] = "hf_given"
    loaded = AutoModel.from_pretrained("user/trained", revision=trained)
    report["as an object"] = pipeline(task, loaded).processor.max_length
    model = mm_bert.CHFNForSequenceRegression.from_pretrained("user/backbone")
    report["adapter"] = mm_bert.with_lora(model).active_peft_config.revision
    print(json.dumps(report | {"ONNX Runtime": os.environ["ORT_DISABLE_TELEMETRY"]}))
"""


def files_of(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def pulled(classifier, backbone, tmp_path_factory):
    """The client's report, the first commit of each repository, and the requests that the Hub got."""
    folder = tmp_path_factory.mktemp("sources")
    changed = shutil.copytree(classifier, folder / "changed")
    weights = load_file(changed / "model.safetensors")
    weights["classifier.bias"][0] += 3
    save_file(weights, changed / "model.safetensors")
    trained = files_of(Path(__file__).parent / "fixtures" / "saved_models" / "format-2-chfn-number")
    shorter = trained["processor_config.json"].replace(b'"max_length": 32', b'"max_length": 9')
    versions = {
        "classifier": [files_of(classifier), files_of(changed)],
        "trained": [trained | {"processor_config.json": shorter}, trained],
        "backbone": [files_of(backbone)],
    }
    with stand_in_hub(folder / "home") as hub:
        firsts = {}
        for name, commits in versions.items():
            repository = hub.repositories[f"user/{name}"] = Repository()
            firsts[name], *_ = map(repository.commit, commits)
        unset = ("HF_TOKEN", "HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY")
        environment = {name: value for name, value in hub.environment.items() if name not in unset}
        return run_python(CLIENT, *firsts.values(), folder / "cache", env=environment), firsts, hub.requests


def test_a_classifier_is_loaded_at_its_revision_and_so_is_the_default(pulled, classifier):
    report, [first] = pulled[0], Predictor.from_pretrained(classifier)("good film")
    assert report["first"]["probabilities"] == pytest.approx(first.to_dict()["probabilities"])
    assert report["default"] == report["first"] != report["main"]


def test_the_token_and_the_cache_folder_are_used_for_every_file(pulled):
    report, _, requests = pulled
    assert {headers["Authorization"] for path, headers in requests if "/resolve/" in path} == {"Bearer hf_given"}
    assert not report["usual cache"] and not report["keeps the token"]


def test_a_loaded_model_gets_the_processor_of_its_own_commit(pulled):
    assert pulled[0]["as an object"] == 9


def test_an_adapter_names_the_commit_of_its_backbone(pulled):
    assert pulled[0]["adapter"] == pulled[1]["backbone"]


def test_telemetry_is_off(pulled):
    assert pulled[0]["ONNX Runtime"] == "1"
    agents = {headers["User-Agent"] for _, headers in pulled[2]}
    assert all("telemetry/off" in agent if "session_id" in agent else "torch/" not in agent for agent in agents)
