"""Layers written out in NumPy. `w` holds a module's weights by name."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)


def layer_norm(x, w, name="norm"):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]


def linear(x, w, name):
    return x @ w[f"{name}.weight"].T + w.get(f"{name}.bias", 0)


def relu(x):
    return np.maximum(x, 0)


def lstm(x, w, name):
    return lstm_with_cells(x, w, name)[0]


def lstm_with_cells(x, w, name):
    h = c = np.zeros(w[f"{name}.weight_hh_l0"].shape[1])
    states, cells = [], []
    for row in x:
        gates = w[f"{name}.weight_ih_l0"] @ row + w[f"{name}.weight_hh_l0"] @ h
        i, f, g, o = np.split(gates + w[f"{name}.bias_ih_l0"] + w[f"{name}.bias_hh_l0"], 4)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        states.append(h)
        cells.append(c)
    return np.array(states), np.array(cells)


def convolution(x, w, name):
    padded = np.pad(x, ((1, 1), (0, 0)))
    return sum(padded[k : k + len(x)] @ w[f"{name}.weight"][:, :, k].T for k in range(3)) + w[f"{name}.bias"]
