"""Trains with `transformers.Trainer`. Usage: python examples/own_table_with_trainer.py TABLE [BACKBONE]"""

import sys

from transformers import Trainer, TrainingArguments

import mm_bert

data = mm_bert.load_dataset(sys.argv[1])
backbone = sys.argv[2] if len(sys.argv) > 2 else "google-bert/bert-base-uncased"
model, processor = mm_bert.new_model(data["train"], model="chfn", backbone=backbone)

trainer = Trainer(
    model,
    TrainingArguments(
        "runs/trainer",
        per_device_train_batch_size=24,
        eval_strategy="epoch",
        save_strategy="no",
        remove_unused_columns=False,  # the collator reads the text
    ),
    data_collator=mm_bert.MMBertCollator(processor),
    train_dataset=data["train"],
    eval_dataset=data["validation"],
    processing_class=processor,
    compute_metrics=lambda outputs: mm_bert.compute_metrics(outputs.predictions, outputs.label_ids),
)
trainer.train()
trainer.save_model()
print(trainer.evaluate(data["test"], metric_key_prefix="test"))
