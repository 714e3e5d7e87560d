"""The fast paths against the stock backbone on a padded batch."""

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from support.backbones import BACKBONE_TYPES

from mm_bert.models.encoder.backbone import encode, load_backbone
from mm_bert.models.encoder.grouping import ALWAYS_TOGETHER, length_groups
from mm_bert.models.encoder.packed import dropout_factors


@pytest.fixture(scope="module", params=BACKBONE_TYPES)
def encoder(request, backbones):
    return load_backbone(backbones[request.param])


@given(lengths=st.lists(st.integers(1, 64), min_size=1, max_size=7), first_only=st.booleans())
@example(lengths=[5, 64, 2, 30, 13, 64], first_only=False)
def test_outputs_and_gradients_match_the_stock_backbone(encoder, lengths, first_only):
    torch.manual_seed(0)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    ids = torch.randint(5, 90, mask.shape).masked_fill(~mask, encoder.config.pad_token_id)
    kept = 1 if first_only else max(lengths)
    direction = torch.randn(len(lengths), kept, 32)

    def outcome(states):
        real = states[:, :kept] * mask[:, :kept, None]
        return real, torch.autograd.grad((real * direction).mean(), list(encoder.parameters()))

    stock = outcome(encoder(input_ids=ids, attention_mask=mask).last_hidden_state)
    fast = outcome(encode(encoder, ids, encoder.embeddings(input_ids=ids), mask, first_only))
    torch.testing.assert_close(fast, stock, atol=1e-5, rtol=0)
    with torch.no_grad():
        predicted = encode(encoder, ids, encoder.embeddings(input_ids=ids), mask, first_only)
    torch.testing.assert_close(predicted[:, :kept] * mask[:, :kept, None], stock[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_dense_layers_see_real_tokens_only(backbones, kind):
    encoder = load_backbone(backbones[kind])
    rows_seen = []
    for layer in encoder.encoder.layer:
        layer.intermediate.register_forward_pre_hook(lambda _, inputs: rows_seen.append(inputs[0].shape[:-1].numel()))
    mask = torch.arange(40) < torch.tensor([3, 40, 7])[:, None]
    encode(encoder, mask.long(), torch.randn(3, 40, 32), mask, first_only=True)
    assert rows_seen == [50, 3]


@given(st.lists(st.integers(1, 3000), min_size=1))
def test_groups_hold_every_clip_once_and_bound_the_padding(lengths):
    groups = length_groups(lengths)
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    for group in groups:
        longest = lengths[group[0]]
        assert all(lengths[i] <= longest and (longest <= ALWAYS_TOGETHER or 2 * lengths[i] > longest) for i in group)


@pytest.mark.parametrize("rate", [0, 0.1, 0.5])
def test_dropout_drops_at_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    factors = dropout_factors(torch.empty(999, 301), rate)
    assert (factors == 0).float().mean() == pytest.approx(rate, abs=0.003)
    assert factors.mean() == pytest.approx(1, abs=0.006)


def test_training_mode_without_dropout_equals_evaluation(backbone):
    encoder = load_backbone(backbone, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    mask, embeddings = torch.ones(2, 9, dtype=bool), torch.randn(2, 9, 32)
    evaluated = encode(encoder, mask.long(), embeddings, mask, first_only=False)
    torch.testing.assert_close(encode(encoder.train(), mask.long(), embeddings, mask, first_only=False), evaluated)
