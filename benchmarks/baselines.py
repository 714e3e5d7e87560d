"""The two baselines: stock `BertModel` and a linear head, on text alone. On a GPU they train in bf16."""

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

BATCH_SIZE = 24
MAX_TOKENS = 50


class PeersRecipe:
    """Random batches, padded to 50 tokens, with frozen embeddings and the default AdamW."""

    padding = "max_length"
    fused = None

    def __init__(self, backbone, clips, device):
        self.clips, self.device = clips, device
        self.tokenizer = AutoTokenizer.from_pretrained(backbone)
        self.bert = AutoModel.from_pretrained(backbone, use_kernels=False).to(device)
        self.bert.embeddings.requires_grad_(False)
        self.head = nn.Linear(self.bert.config.hidden_size, 1).to(device)
        weights = [weight for weight in (*self.bert.parameters(), *self.head.parameters()) if weight.requires_grad]
        self.optimizer = torch.optim.AdamW(weights, lr=2e-5, fused=self.fused)
        self.training_batches = self.batches(clips)

    def order(self, clips):
        return np.random.default_rng(0).permutation(len(clips))

    def batches(self, clips):
        ordered = [clips[index] for index in self.order(clips)]
        return [ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE)]

    def score(self, batch):
        texts = [clip["text"] for clip in batch]
        inputs = self.tokenizer(
            texts, padding=self.padding, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        with torch.autocast(self.device, torch.bfloat16, enabled=self.device == "cuda" and self.bert.training):
            return self.head(self.bert(**inputs.to(self.device)).pooler_output)[:, 0].float()

    def train_step(self, step):
        self.bert.train()
        batch = self.training_batches[step % len(self.training_batches)]
        labels = torch.tensor([clip["label"] for clip in batch], device=self.device)
        loss = nn.functional.mse_loss(self.score(batch), labels)
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    @torch.no_grad()
    def predict(self, clips):
        self.bert.eval()
        return [self.score(batch).tolist() for batch in self.batches(clips)]


class BestStock(PeersRecipe):
    """The same, with batches grouped by length and padded to their longest, and fused AdamW."""

    padding = "longest"
    fused = True

    def order(self, clips):
        return np.argsort([len(ids) for ids in self.tokenizer([clip["text"] for clip in clips]).input_ids])
