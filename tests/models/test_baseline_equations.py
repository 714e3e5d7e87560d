"""Each baseline's fusion and losses against its paper's equations, written out in NumPy for unpadded clips."""

from itertools import combinations

import numpy as np
import pytest
import torch
from support.clips import WIDTHS
from support.equations import convolution, layer_norm, linear, lstm, lstm_with_cells, relu, sigmoid, softmax
from support.models import lively_model
from torch.nn.utils.rnn import pad_sequence

from mm_bert import Supervision
from mm_bert.models.layers import Stream

NAMES = ["text", *WIDTHS]
LABELS = np.array([2.0, -1.0, 0.5, -2.5, 0.0, 1.5, -0.4])


def make_batch(seed=0, aligned=False):
    generator, clips = np.random.default_rng(seed), []
    for _ in LABELS:
        lengths = generator.integers(2, 30, 3)
        sizes = zip(NAMES, lengths[[0, 0, 0]] if aligned else lengths, [32, *WIDTHS.values()], strict=True)
        clips.append({name: generator.normal(size=(length, width)) for name, length, width in sizes})
    return clips


class Fusion:
    def __init__(self, name, backbone):
        self.module = lively_model(name, backbone)[0].fusion.double()
        self.w = {key: weight.numpy() for key, weight in self.module.state_dict().items()}

    def __call__(self, clips, *supervision):
        streams = {
            name: Stream(
                pad_sequence([torch.tensor(clip[name]) for clip in clips], batch_first=True),
                pad_sequence([torch.ones(len(clip[name]), dtype=bool) for clip in clips], batch_first=True),
            )
            for name in NAMES
        }
        return self.module(*streams.pop("text"), streams, *supervision)

    def supervision(self):
        labels = torch.tensor(LABELS)
        state = {name: rows.double() for name, rows in self.module.new_clip_state(labels).items()}
        return Supervision(labels, torch.arange(len(LABELS)), {}, state)


def assert_equal(actual, expected):
    np.testing.assert_allclose(actual.detach(), expected, atol=1e-6)


def embeddings(clip, w):
    vectors = [linear(clip["text"][0], w, "embeddings.text.1")]
    for name in WIDTHS:
        z = clip[name].mean(axis=0)
        for layer in (1, 3, 5):
            z = relu(linear(z, w, f"embeddings.features.{name}.{layer}"))
        vectors.append(z)
    return [np.append(z, 1) for z in vectors]


def test_tfn(backbone):
    fusion, clips = Fusion("tfn", backbone), make_batch()
    tensors = [np.einsum("i,j,k->ijk", *embeddings(clip, fusion.w)) for clip in clips]
    assert_equal(fusion(clips).pooled, [relu(linear(z.ravel(), fusion.w, "inference")) for z in tensors])


def test_lmf_equals_the_whole_tensor_with_weights_of_low_rank(backbone):
    fusion, clips = Fusion("lmf", backbone), make_batch()
    factors = [fusion.w[f"factors.{name}.weight"].reshape(4, 8, -1) for name in NAMES]
    weight = np.einsum("rhi,rhj,rhk->hijk", *factors)
    assert_equal(fusion(clips).pooled, [np.einsum("hijk,i,j,k", weight, *embeddings(x, fusion.w)) for x in clips])


def test_mfn(backbone):
    fusion, clips, expected = Fusion("mfn", backbone), make_batch(aligned=True), []
    w = fusion.w

    def network(x, name):
        return linear(relu(linear(x, w, f"{name}.0.1")), w, f"{name}.1")

    for clip in clips:
        views = [lstm_with_cells(clip[name], w, f"views.{name}.lstm") for name in NAMES]
        h, cells = (np.hstack(each) for each in zip(*views, strict=True))
        u, before = 0, np.zeros(cells.shape[1])
        for c in cells:
            both = np.concatenate([before, c])
            attended = both * softmax(network(both, "attention"))
            retain, update = (sigmoid(network(attended, name)) for name in ("retain_gate", "update_gate"))
            u, before = retain * u + update * np.tanh(network(attended, "proposal")), c
        expected.append(np.concatenate([h[-1], u]))
    assert_equal(fusion(clips).pooled, expected)


def block(z, source, w, name):
    z, source = layer_norm(z, w, f"{name}.norm"), layer_norm(source, w, f"{name}.norm")
    parts = linear(z, w, f"{name}.query"), linear(source, w, f"{name}.key"), linear(source, w, f"{name}.value")
    heads = [
        softmax(q @ k.T / np.sqrt(k.shape[1])) @ v for q, k, v in zip(*(np.hsplit(x, 2) for x in parts), strict=True)
    ]
    z = layer_norm(z + linear(np.hstack(heads), w, f"{name}.out"), w, f"{name}.second_norm")
    return z + linear(relu(linear(z, w, f"{name}.feed_forward.0")), w, f"{name}.feed_forward.2")


def test_mult(backbone):
    fusion, clips, expected = Fusion("mult", backbone), make_batch(), []
    w = fusion.w

    def transformer(z, source, name):
        for layer in range(2):
            z = block(z, z if source is None else source, w, f"{name}.blocks.{layer}")
        return z

    for clip in clips:
        z = {name: convolution(clip[name], w, f"convolutions.{name}") for name in WIDTHS}
        z["text"] = clip["text"] @ w["convolutions.text.weight"][:, :, 0].T + w["convolutions.text.bias"]
        for rows in z.values():
            angles = np.arange(1, len(rows) + 1)[:, None] / 10_000 ** (2 * np.arange(4) / 8)
            rows[:, 0::2] += np.sin(angles)
            rows[:, 1::2] += np.cos(angles)
        joined = {
            a: np.hstack([transformer(z[a], z[b], f"crossmodal.{a}.{b}") for b in NAMES if b != a]) for a in NAMES
        }
        expected.append(np.concatenate([transformer(joined[a], None, f"memories.{a}")[-1] for a in NAMES]))
    assert_equal(fusion(clips).pooled, expected)


def test_misa(backbone):
    fusion, clips = Fusion("misa", backbone), make_batch()
    w = fusion.w

    def summary(x, name):
        if name == "text":
            return x.mean(axis=0)
        ends = []
        for layer in ("first", "second"):
            onwards, back = lstm(x, w, f"lstms.{name}.{layer}.onwards"), lstm(x[::-1], w, f"lstms.{name}.{layer}.back")
            ends += [onwards[-1], back[-1]]
            x = layer_norm(np.hstack([onwards, back[::-1]]), w, f"lstms.{name}.norm")
        return np.concatenate(ends)

    u = {m: relu(linear(np.array([summary(clip[m], m) for clip in clips]), w, f"projections.{m}.0")) for m in NAMES}
    u = {m: layer_norm(u[m], w, f"projections.{m}.2") for m in NAMES}
    shared = {m: sigmoid(linear(u[m], w, "shared")) for m in NAMES}
    private = {m: sigmoid(linear(u[m], w, f"private.{m}")) for m in NAMES}
    matrices = np.stack([*shared.values(), *private.values()], axis=1)

    def discrepancy(x, y):
        central = [((x - x.mean(0)) ** k).mean(0) - ((y - y.mean(0)) ** k).mean(0) for k in range(2, 6)]
        return sum(map(np.linalg.norm, [x.mean(0) - y.mean(0), *central]))

    def difference(x, y):
        x, y = ((h - h.mean(0)) / (np.linalg.norm(h - h.mean(0), axis=1, keepdims=True) + 1e-6) for h in (x, y))
        return np.linalg.norm(x.T @ y, "fro") ** 2 / 8**2

    fused, pairs = fusion(clips, Supervision(torch.tensor(LABELS))), list(combinations(NAMES, 2))
    assert_equal(fused.pooled, [relu(linear(block(m, m, w, "attention").ravel(), w, "joint.1")) for m in matrices])
    assert_equal(fused.losses["similarity"], np.mean([discrepancy(shared[a], shared[b]) for a, b in pairs]))
    differences = [difference(shared[m], private[m]) for m in NAMES]
    differences += [difference(private[a], private[b]) for a, b in pairs]
    assert_equal(fused.losses["difference"], 0.3 * sum(differences))
    errors = [(linear(shared[m] + private[m], w, f"decoders.{m}") - u[m]) ** 2 for m in NAMES]
    assert_equal(fused.losses["reconstruction"], np.mean(errors))


def summaries(clips, w):
    found = {name: np.array([lstm(clip[name], w, f"lstms.{name}.lstm")[-1] for clip in clips]) for name in WIDTHS}
    return {"text": np.array([clip["text"][0] for clip in clips])} | found


def test_self_mm_over_four_epochs(backbone):
    fusion = Fusion("self-mm", backbone)
    w, supervision, labels, stored = fusion.w, fusion.supervision(), dict.fromkeys(["joint", *NAMES], LABELS), {}

    def alpha(features, name):
        positive, negative = (stored[name][side].mean(axis=0) for side in (labels[name] > 0, labels[name] < 0))
        to_positive, to_negative = (np.linalg.norm(features - centre, axis=1) for centre in (positive, negative))
        return (to_negative - to_positive) / (to_positive + 1e-8)

    for epoch in range(1, 5):
        clips = make_batch(epoch)
        f, fused = summaries(clips, w), fusion(clips, supervision)
        features = {name: relu(linear(f[name], w, f"own.{name}.1")) for name in NAMES}
        features["joint"] = relu(linear(np.hstack(list(f.values())), w, "joint.1"))
        assert_equal(fused.pooled, features["joint"])
        for name in NAMES:
            errors = np.abs(linear(features[name], w, f"own_heads.{name}")[:, 0] - labels[name])
            assert_equal(fused.losses[name], np.mean(np.tanh(np.abs(labels[name] - LABELS)) * errors))
            if epoch > 1:
                a_s, a_m = alpha(features[name], name), alpha(features["joint"], "joint")
                found = np.clip(LABELS + (a_s - a_m) / 2 * (LABELS + a_m) / a_m, -3, 3)
                labels[name] = (epoch - 1) / (epoch + 1) * labels[name] + 2 / (epoch + 1) * found
            np.testing.assert_allclose(supervision.clip_state[f"{name}_labels"], labels[name], atol=1e-4)
            labels[name] = supervision.clip_state[f"{name}_labels"].numpy().copy()
        stored = features
    assert all(loss > 0.01 for loss in fused.losses.values())


def test_mmim_over_three_batches(backbone):
    fusion = Fusion("mmim", backbone)
    w, supervision, history = fusion.w, fusion.supervision(), []

    def network(x, name):
        return linear(relu(linear(x, w, f"{name}.0")), w, f"{name}.2")

    def unit(x):
        return x / np.linalg.norm(x, axis=1, keepdims=True)

    for seed in range(3):
        clips = make_batch(seed)
        h, fused = summaries(clips, w), fusion(clips, supervision)
        z, history = np.tanh(linear(np.hstack(list(h.values())), w, "joint.1")), [*history[-1:], h]
        likelihood = entropy = contrast = 0
        for name in WIDTHS:
            mean = network(h["text"], f"likelihoods.{name}.mean")
            variance = np.exp(np.tanh(network(h["text"], f"likelihoods.{name}.log_variance")))
            likelihood += np.log(np.exp(-((h[name] - mean) ** 2) / (2 * variance)) / np.sqrt(variance)).sum(1).mean()
            for side in (LABELS > 0, LABELS < 0):
                covariance = np.cov(np.vstack([each[name][side] for each in history]).T, bias=True)
                entropy += np.log(np.linalg.det(covariance + 0.01 * np.eye(4)) / 0.01**4) / 4
        for name in NAMES:
            scores = np.exp(unit(linear(z, w, f"predictors.{name}")) @ unit(h[name]).T)
            contrast -= np.log(scores.diagonal() / scores.sum(axis=1)).mean()
        assert_equal(fused.pooled, z)
        expected = {"likelihood": -likelihood / 4, "information": -(likelihood + entropy) / 4, "contrastive": contrast}
        assert {name: loss.item() for name, loss in fused.losses.items()} == pytest.approx(
            {name: 0.1 * loss for name, loss in expected.items()}
        )


def test_mmims_phases_train_separate_weights(backbone):
    fusion = Fusion("mmim", backbone)
    for phase, trained in {"likelihood": {"likelihoods"}, "information": {"lstms"}}.items():
        fusion.module.zero_grad()
        fusion(make_batch(), fusion.supervision()).losses[phase].backward()
        assert {
            name.partition(".")[0] for name, x in fusion.module.named_parameters() if x.grad is not None
        } == trained
