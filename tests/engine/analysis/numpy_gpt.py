"""The model's forward pass on NumPy, keeping what each part writes into the residual stream."""

from types import SimpleNamespace

import numpy as np


def weights_of(debugger):
    moment = debugger.timeline.in_run(debugger.moment)
    return {name: moment.weights[ids] for name, ids in moment.episode.parameters.items()}


def rmsnorm(x):
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-5)


def softmax(z):
    exps = np.exp(z - z.max(axis=-1, keepdims=True))
    return exps / exps.sum(axis=-1, keepdims=True)


def forward(w, tokens, heads, silenced=None):
    """`written` has the vectors that add up to the last position's stream, in order."""
    size, layers = len(tokens), sum(name.endswith("attn_wq") for name in w)
    x = rmsnorm(w["wte"][tokens] + w["wpe"][:size])
    written, attention = [x[-1]], np.zeros((layers, heads, size, size))
    for layer in range(layers):
        own = {name.partition("_")[2]: w[name] for name in w if name.startswith(f"layer{layer}.")}
        q, k, v = (rmsnorm(x) @ own[name].T for name in ("wq", "wk", "wv"))
        for head, part in enumerate(np.split(np.arange(x.shape[1]), heads)):
            scores = q[:, part] @ k[:, part].T / len(part) ** 0.5
            weights = attention[layer, head] = softmax(np.where(np.tri(size), scores, -np.inf))
            offered = v[:, part] @ own["wo"][:, part].T * ((layer, head) != silenced)
            x = x + weights @ offered
            written += list(weights[-1][:, None] * offered)
        units = np.maximum(0, rmsnorm(x) @ own["fc1"].T)
        x = x + units @ own["fc2"].T
        written += list(units[-1][:, None] * own["fc2"].T)
    probs = softmax(x @ w["lm_head"].T)
    return SimpleNamespace(written=np.array(written), attention=attention, probs=probs, stream=x)


def loss(w, tokens, heads, silenced=None):
    size = min(len(tokens) - 1, len(w["wpe"]))
    probs = forward(w, tokens[:size], heads, silenced).probs
    return -np.log(probs[range(size), tokens[1 : size + 1]]).mean()
