"""Each fusion block against the paper's equations, written out in NumPy for one unpadded clip."""

import numpy as np
import pytest
import torch
from support.clips import WIDTHS
from support.equations import convolution, layer_norm, lstm, softmax
from support.models import lively_model

from mm_bert import CMBertConfig, InputWarning
from mm_bert.models.layers import Stream


def run_fusion(model, lengths):
    """Returns the fusion's weights, its random inputs, and its outputs for them."""
    fusion = model.fusion.double()
    generator = np.random.default_rng(0)
    text = generator.normal(size=(6, 32))
    features = {name: generator.normal(size=(lengths[name], width)) for name, width in WIDTHS.items()}
    streams = {n: Stream(torch.tensor(x)[None], torch.ones(1, len(x), dtype=bool)) for n, x in features.items()}
    outputs = fusion(torch.tensor(text)[None], torch.ones(1, 6, dtype=bool), streams)
    weights = {name: weight.numpy() for name, weight in fusion.state_dict().items()}
    return weights, text, features, [output[0].detach().numpy() for output in outputs if output is not None]


@pytest.mark.parametrize(("shift_limit", "is_limited"), [(0.01, True), (100, False)])
def test_chfn(backbone, shift_limit, is_limited):
    model, _ = lively_model("chfn", backbone, shift_limit=shift_limit, even_modalities=False)
    w, x_l, features, (shifted, attention, length) = run_fusion(model, {"audio": 9, "vision": 4})

    encoded = [
        convolution(lstm(x, w, f"encoders.{m}.lstm"), w, f"encoders.{m}.convolution") for m, x in features.items()
    ]
    x_b = np.concatenate(encoded)
    q, k, v = x_l @ w["to_query.weight"].T, x_b @ w["to_key.weight"].T, x_b @ w["to_value.weight"].T
    e = softmax(q @ k.T / np.sqrt(k.shape[1]))
    h = e @ v
    alpha = np.minimum(np.linalg.norm(x_l, axis=1) / np.linalg.norm(h, axis=1) * shift_limit, 1)

    assert (alpha < 1).all() == is_limited
    np.testing.assert_allclose(attention, e, atol=1e-10)
    np.testing.assert_allclose(shifted, layer_norm(x_l + alpha[:, None] * h, w, "shift.norm"), atol=1e-10)
    np.testing.assert_allclose(length, alpha * np.linalg.norm(h, axis=1) / np.linalg.norm(x_l, axis=1))


def test_chfn_with_even_modalities_is_the_papers_on_repeated_rows(backbone):
    model, _ = lively_model("chfn", backbone)
    w, x_l, features, (_, attention, _) = run_fusion(model, {"audio": 9, "vision": 3})
    audio, vision = (
        convolution(lstm(x, w, f"encoders.{m}.lstm"), w, f"encoders.{m}.convolution") for m, x in features.items()
    )
    q, k = x_l @ w["to_query.weight"].T, np.concatenate([audio, vision.repeat(3, axis=0)]) @ w["to_key.weight"].T
    e = softmax(q @ k.T / np.sqrt(k.shape[1]))
    np.testing.assert_allclose(attention, np.hstack([e[:, :9], 3 * e[:, 9::3]]), atol=1e-10)


def test_mag_bert(backbone):
    model, _ = lively_model("mag-bert", backbone, shift_limit=0.3)
    w, e, features, (shifted, _) = run_fusion(model, {"audio": 6, "vision": 6})

    def linear(name, x):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    h = sum(
        np.maximum(linear(f"gates.{m}", np.hstack([x, e])), 0) * linear(f"values.{m}", x) for m, x in features.items()
    )
    alpha = np.minimum(np.linalg.norm(e, axis=1) / np.linalg.norm(h, axis=1) * 0.3, 1)
    np.testing.assert_allclose(shifted, layer_norm(e + alpha[:, None] * h, w, "shift.norm"), atol=1e-10)


@pytest.mark.parametrize("first_row_mean", [False, True])
def test_cm_bert(backbone, first_row_mean):
    model, _ = lively_model("cm-bert", backbone, first_row_mean=first_row_mean)
    w, x_t, features, (first, attention) = run_fusion(model, {"audio": 6, "vision": 6})

    if first_row_mean:
        features = {name: np.vstack([x.mean(axis=0), x[1:]]) for name, x in features.items()}
    w_f = 0.7  # the paper's bias b: any value gives the same result
    for name, x in {"text": x_t, **features}.items():
        projected = convolution(x, w, f"terms.{name}.convolution")
        scaled = projected / np.sqrt(np.linalg.norm(projected))
        w_f = w_f + w[f"terms.{name}.weight"] * np.maximum(scaled @ scaled.T, 0)
    w_m = softmax(w_f)
    y = layer_norm((w_m @ x_t + x_t) @ w["dense.weight"].T + w["dense.bias"], w)

    np.testing.assert_allclose(attention, w_m, atol=1e-10)
    np.testing.assert_allclose(first, y[:1], atol=1e-10)


@pytest.mark.parametrize("name", ["chfn", "cm-bert"])
def test_the_attention_is_returned_on_request_and_ignores_padding(backbone, name):
    model, processor = lively_model(name, backbone, modalities="text,audio")
    rows = [np.ones((count, 5)) for count in (3, 1)]
    processor.row_kinds = {}
    batch = processor(["the good film", "bad"], audio=rows)
    assert model(**batch).fusion_attention is None
    attention = model(**batch, output_attentions=True).fusion_attention
    keys = batch["audio_mask"] if name == "chfn" else batch["attention_mask"].bool()
    torch.testing.assert_close(attention.sum(dim=-1), batch["attention_mask"].float())
    assert (attention.sum(dim=1)[~keys] == 0).all()


def test_a_cm_bert_that_cannot_hear_says_so():
    with pytest.warns(InputWarning, match="cannot affect"):
        CMBertConfig(audio_dim=5, kernel_size=1, convolution_bias=False, first_row_mean=False)
