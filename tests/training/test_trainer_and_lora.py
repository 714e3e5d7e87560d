"""The stock `transformers.Trainer`, and PEFT."""

import pytest
import torch
from peft import LoraConfig, get_peft_model
from support.backbones import BACKBONE_TYPES
from support.clips import make_clips
from support.models import assert_close, lively_model
from support.processes import run_python
from transformers import Trainer, TrainingArguments

import mm_bert
from mm_bert import InputError
from mm_bert.hub.loading import load_trained


def make_trainer(model, processor, data, folder, **arguments):
    defaults = {"learning_rate": 3e-3, "num_train_epochs": 3, "remove_unused_columns": False, "use_cpu": True}
    return Trainer(
        model,
        TrainingArguments(folder, save_strategy="no", disable_tqdm=True, **defaults | arguments),
        data_collator=mm_bert.MMBertCollator(processor),
        train_dataset=data["train"],
        eval_dataset=data["train"],
        processing_class=processor,
        compute_metrics=lambda outputs: mm_bert.compute_metrics(outputs.predictions, outputs.label_ids),
    )


def test_trainer_trains_evaluates_and_saves(model_name, backbone, small_demo, tmp_path):
    pair = mm_bert.new_model(small_demo["train"], model=model_name, backbone=backbone)
    trainer = make_trainer(*pair, small_demo, tmp_path)
    before = trainer.evaluate()["eval_mae"]
    trainer.train()
    trainer.save_model()
    after = mm_bert.evaluate(*load_trained(str(tmp_path)), small_demo["train"])["mae"]
    assert before > after == pytest.approx(trainer.evaluate()["eval_mae"], abs=1e-5)


def test_trainers_loss_does_not_grow_with_accumulation(backbone, small_demo, tmp_path):
    def loss(**arguments):
        pair = mm_bert.new_model(small_demo["train"], backbone=backbone)
        return make_trainer(*pair, small_demo, tmp_path, learning_rate=0, num_train_epochs=1, **arguments).train()[1]

    assert loss(gradient_accumulation_steps=3) == pytest.approx(loss(), rel=0.1)


def test_dropped_columns_are_explained(backbone, small_demo, tmp_path):
    pair = mm_bert.new_model(small_demo["train"], backbone=backbone)
    with pytest.raises(InputError, match="remove_unused_columns=False"):
        make_trainer(*pair, small_demo, tmp_path, remove_unused_columns=True).train()


def test_lora_trains_the_new_layers_and_reloads_in_a_fresh_process(backbone, tmp_path):
    expected = []
    for name, task_type in {"chfn": None, "cm-bert": "SEQ_CLS"}.items():
        model, processor = lively_model(name, backbone)
        adapted = mm_bert.with_lora(model, r=2, task_type=task_type)
        before = {key: weight.clone() for key, weight in adapted.named_parameters()}
        trainer = make_trainer(adapted, processor, {"train": make_clips()}, tmp_path / name)
        trainer.train()
        trainer.save_model()
        model.config.save_pretrained(tmp_path / name)
        moved = [key for key, weight in adapted.named_parameters() if not torch.equal(weight, before[key])]
        assert {key.split(".")[2] for key in moved} == {"backbone", "fusion", "head"}
        assert all("lora" in key for key in moved if "backbone" in key)
        expected += [mm_bert.predict(adapted, processor, make_clips()).tolist()] * 2
        for part in (adapted.merge_and_unload(), processor):
            part.save_pretrained(tmp_path / f"{name}-merged")

    code = """
        import mm_bert
        from peft import PeftModel
        from support.clips import make_clips
        from transformers import AutoConfig, AutoModel, AutoProcessor

        scores = []
        for folder in sys.argv[2:]:
            base = AutoModel.from_pretrained(sys.argv[1], config=AutoConfig.from_pretrained(folder))
            for model in (PeftModel.from_pretrained(base, folder), AutoModel.from_pretrained(f"{folder}-merged")):
                scores.append(mm_bert.predict(model, AutoProcessor.from_pretrained(folder), make_clips()).tolist())
        print(json.dumps(scores))
    """
    assert_close(run_python(code, backbone, tmp_path / "chfn", tmp_path / "cm-bert"), expected)


@pytest.mark.parametrize("kind", BACKBONE_TYPES)
def test_lora_reaches_every_backbone(backbones, kind):
    model, processor = lively_model("chfn", backbones[kind])
    adapted = mm_bert.with_lora(model).train()
    adapted(**mm_bert.MMBertCollator(processor)(make_clips())).loss.backward()
    gradients = [weight.grad for name, weight in adapted.named_parameters() if "lora_B" in name]
    assert gradients and all(gradient.any() for gradient in gradients)


def test_lora_that_would_leave_the_new_layers_random_is_refused(backbone):
    model, processor = lively_model("chfn", backbone)
    adapted = get_peft_model(model, LoraConfig(target_modules=["query", "value"], task_type="SEQ_CLS")).train()
    with pytest.raises(InputError, match="modules_to_save"):
        adapted(**mm_bert.MMBertCollator(processor)(make_clips()))
