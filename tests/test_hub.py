"""The real Hub client against a stand-in Hub on loopback."""

import ast
import hashlib

import pytest
from support import formats
from support.clips import QUICK, ROOT, as_options
from support.hub import Repository, stand_in_hub
from support.models import assert_close
from support.processes import run_python

import mm_bert
from mm_bert.data.corpora.downloads import DOWNLOADS
from mm_bert.hub.loading import load_trained


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with stand_in_hub(tmp_path_factory.mktemp("hub-home")) as server:
        yield server


# Each new process takes seconds to start, so one client does all of this.
PUSH_IN_EACH_WAY = """
    import os
    import mm_bert
    from mm_bert.cli.main import main
    from transformers import AutoModel, AutoProcessor, pipeline

    trained, exported, folder, example, corpus_hash, *options = sys.argv[1:]
    report = {}
    command = ["train", "demo", "--model", "cm-bert", "--output", folder, "--push-to-hub", *options]
    token = os.environ.pop("HF_TOKEN")
    report["without login"] = [main([*command, "--overwrite"]), os.listdir(folder)]
    os.environ["HF_TOKEN"] = token
    assert main([*command, "--overwrite"]) == 0
    assert main([*command, "--resume", "--hub-model-id", "user/public", "--hub-public"]) == 0

    model, processor = AutoModel.from_pretrained(trained), AutoProcessor.from_pretrained(trained)
    model.push_to_hub("user/parts")
    first = processor.push_to_hub("user/parts").oid
    mm_bert.push_to_hub(folder, "user/parts")
    processor.push_to_hub("user/processor")
    model.config.push_to_hub("user/config")
    model.save_pretrained(f"{folder}-saved", push_to_hub=True, repo_id="user/saved")
    pipeline("multimodal-sentiment", model=trained).push_to_hub("user/pipeline")

    clips = mm_bert.load_dataset("demo")["test"]
    for name, revision in {"first": first, "main": "main"}.items():
        pair = [auto.from_pretrained("user/parts", revision=revision) for auto in (AutoModel, AutoProcessor)]
        assert type(pair[0]).__module__.startswith("mm_bert")
        report[name] = mm_bert.predict(*pair, clips).tolist()
    report["revision"] = first
"""
PUSH_AN_EXPORT = """
    mm_bert.push_to_hub(exported, "user/exported")
    scorer = pipeline("multimodal-sentiment", model="user/exported")
    report["export"] = [type(scorer.model).__name__, [result["score"] for result in scorer(clips)]]
"""
RUN_THE_EXAMPLE = """
    import contextlib, io, runpy

    sys.argv = [example, trained, "user/example", "demo"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(example)
    report["example"] = printed.getvalue()
"""
DOWNLOAD_CORPORA = """
    from mm_bert.data.corpora.downloads import DOWNLOADS

    def outcome(name):
        try:
            return mm_bert.load_dataset(name).num_rows
        except mm_bert.InputError as error:
            return str(error)

    report["corpora"] = [outcome("mosi"), outcome("mosei")]
    DOWNLOADS["mosi"] = DOWNLOADS["mosi"]._replace(sha256=corpus_hash)
    report["corpora"].append(outcome("mosi"))
"""


@pytest.fixture(scope="module")
def pushed(hub, trained, exported, backbone, tmp_path_factory):
    """Runs the client. Gives the folder of the CM-BERT that it trained, and its report."""
    runs = tmp_path_factory.mktemp("runs")
    folder = runs / "from-cli"
    folder.mkdir()
    (folder / "transcripts.csv").write_text("the film was")
    corpus = formats.dump(formats.mmsa(formats.made_up_clips(), backbone), runs / "made-up.pkl").read_bytes()
    mirror = hub.repositories[DOWNLOADS["mosi"].repository] = Repository()
    mirror.commit({DOWNLOADS["mosi"].file: corpus})

    code = f"{PUSH_IN_EACH_WAY}{PUSH_AN_EXPORT}{RUN_THE_EXAMPLE}{DOWNLOAD_CORPORA}    print(json.dumps(report))"
    arguments = [trained, exported, folder, ROOT / "examples/push_pull_predict.py", hashlib.sha256(corpus).hexdigest()]
    options = as_options(QUICK | {"backbone": backbone, "epochs": 1})
    return folder, run_python(code, *arguments, *options, env=hub.environment, cwd=runs)


def test_each_revision_pulls_with_the_scores_that_it_was_pushed_with(pushed, trained, demo):
    folder, report = pushed
    assert_close(report["first"], mm_bert.predict(*load_trained(str(trained)), demo["test"]))
    assert_close(report["main"], mm_bert.predict(*load_trained(str(folder)), demo["test"]))


def test_a_missing_login_shows_before_training(pushed):
    assert pushed[1]["without login"] == [1, ["transcripts.csv"]]


def test_repositories_are_private_unless_asked(pushed, hub):
    names = ["from-cli", "parts", "processor", "config", "saved", "pipeline", "public"]
    assert [name for name in names if not hub.repositories[f"user/{name}"].private] == ["public"]


def test_no_transcript_path_or_training_state_is_uploaded(pushed, hub, tmp_path_factory):
    files = hub.repositories["user/from-cli"].files()
    expected = ["README.md", "config.json", "metrics.json", "model.safetensors", "processor_config.json"]
    assert sorted(name for name in files if not name.endswith(".py") and "tokenizer" not in name) == expected
    assert b'model="user/from-cli"' in files["README.md"]
    for repository in (each for name, each in hub.repositories.items() if name.startswith("user/")):
        for name, content in repository.files().items():
            assert str(tmp_path_factory.getbasetemp().parent).encode() not in content, name
            assert b"the whole show" not in content and "seen_clips" not in name, name


def test_a_pushed_model_loads_where_the_package_is_not_installed(pushed, hub, trained, demo, tmp_path):
    _, report = pushed
    code = """
        sys.modules["mm_bert"] = None  # any import of it now fails
        from transformers import AutoModel, AutoProcessor

        clip, scores = json.loads(sys.argv[1]), []
        for revision in sys.argv[2:]:
            options = {"revision": revision, "trust_remote_code": True}
            model, processor = (auto.from_pretrained("user/parts", **options) for auto in (AutoModel, AutoProcessor))
            scores.append(model(**processor(**clip)).logits.item())
        print(json.dumps(scores))
    """
    clip = demo["test"].remove_columns(["id", "label", "group", "position"]).with_format(None)[0]
    arguments = [str(clip).replace("'", '"'), report["revision"], "main"]
    scores = run_python(code, *arguments, env=hub.environment | {"HF_HOME": str(tmp_path)})
    assert_close(scores, [report["first"][0], report["main"][0]])


def test_an_export_is_pushed_and_scores_from_the_hub(pushed, trained, demo):
    kind, scores = pushed[1]["export"]
    assert kind == "ExportedModel"
    assert_close(scores, mm_bert.predict(*load_trained(str(trained)), demo["test"]).clip(-3, 3))


def test_the_example_pushes_pulls_and_predicts(pushed, trained):
    scores = [ast.literal_eval(line)["score"] for line in pushed[1]["example"].splitlines()]
    assert_close(scores, mm_bert.predict(*load_trained(str(trained)), mm_bert.load_clips("demo")).clip(-3, 3))


def test_a_corpus_downloads_by_name_and_is_read_only_with_mmsas_hash(pushed):
    wrong_hash, absent, loaded = pushed[1]["corpora"]
    assert f"not MMSA's {DOWNLOADS['mosi'].sha256}" in wrong_hash
    assert "Could not download mosei from the unofficial mirror" in absent
    assert loaded == {"train": 6, "validation": 3, "test": 6}
