"""A GPT, one scalar at a time: the model, its loss, Adam and sampling."""

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate
from random import Random

from .settings import Settings
from .value import Value, add_up, dot

Vector = list[Value]
Matrix = list[Vector]  # a row for each output
Weights = dict[str, Matrix]
Cache = list[Matrix]  # [layer][position][dimension]


def linear(x: Vector, w: Matrix) -> Vector:
    return [dot(row, x) for row in w]


def softmax(scores: Vector) -> Vector:
    # Shifting changes no result, and keeps exp from overflowing.
    max_val = max(score.data for score in scores)
    exps = [(score - max_val).exp() for score in scores]
    total = add_up(exps)
    return [share / total for share in exps]


def rmsnorm(x: Vector) -> Vector:
    ms = dot(x, x) / len(x)
    scale = (ms + 1e-5) ** -0.5
    return [xj * scale for xj in x]


def gpt(
    token_id: int,
    pos_id: int,
    keys: Cache,
    values: Cache,
    state_dict: Weights,
    settings: Settings,
) -> Vector:
    """Read one token, and score every token that could follow it."""
    # Embedding: what the token is, plus where it stands.
    tok_emb = state_dict["wte"][token_id]
    pos_emb = state_dict["wpe"][pos_id]
    x = [what + where for what, where in zip(tok_emb, pos_emb)]
    x = rmsnorm(x)

    head_dim = settings.n_embd // settings.n_head
    for li in range(settings.n_layer):
        # Attention: gather from the positions read so far.
        x_residual = x
        x = rmsnorm(x)
        q = linear(x, state_dict[f"layer{li}.attn_wq"])
        k = linear(x, state_dict[f"layer{li}.attn_wk"])
        v = linear(x, state_dict[f"layer{li}.attn_wv"])
        keys[li].append(k)
        values[li].append(v)
        x_attn = []
        for h in range(settings.n_head):
            part = slice(h * head_dim, (h + 1) * head_dim)
            q_h = q[part]
            k_h = [key[part] for key in keys[li]]
            v_h = [value[part] for value in values[li]]
            attn_logits = [dot(q_h, key) / head_dim**0.5 for key in k_h]
            attn_weights = softmax(attn_logits)
            head_out = [dot(attn_weights, column) for column in zip(*v_h)]
            x_attn += head_out
        attn_out = linear(x_attn, state_dict[f"layer{li}.attn_wo"])
        x = [new + old for new, old in zip(attn_out, x_residual)]

        # MLP: work on what this position now holds.
        x_residual = x
        x = rmsnorm(x)
        hidden = linear(x, state_dict[f"layer{li}.mlp_fc1"])
        active = [unit.relu() for unit in hidden]
        mlp_out = linear(active, state_dict[f"layer{li}.mlp_fc2"])
        x = [new + old for new, old in zip(mlp_out, x_residual)]

    return linear(x, state_dict["lm_head"])


def forward(tokens: list[int], state_dict: Weights, settings: Settings) -> Value:
    """The loss on one document: the mean surprise at each next token."""
    n = min(settings.block_size, len(tokens) - 1)
    keys, values = empty_cache(settings), empty_cache(settings)
    losses = []
    for pos_id in range(n):
        token_id, target_id = tokens[pos_id : pos_id + 2]
        logits = gpt(token_id, pos_id, keys, values, state_dict, settings)
        probs = softmax(logits)
        loss_t = -probs[target_id].log()
        losses.append(loss_t)
    loss = add_up(losses) * (1 / n)
    return loss


def adam(
    data: float, grad: float, m: float, v: float, step: int, settings: Settings
) -> tuple[float, float, float, float, float, float]:
    """One parameter's update: its new data, m and v, then the working."""
    beta1, beta2 = settings.beta1, settings.beta2
    lr_t = settings.learning_rate * (1 - step / settings.num_steps)  # running down
    m = beta1 * m + (1 - beta1) * grad  # which way, lately
    v = beta2 * v + (1 - beta2) * grad**2  # how steep, lately
    m_hat = m / (1 - beta1 ** (step + 1))  # both began at 0: correct for it
    v_hat = v / (1 - beta2 ** (step + 1))
    data -= lr_t * m_hat / (v_hat**0.5 + settings.eps_adam)  # a step downhill
    return data, m, v, m_hat, v_hat, lr_t


def train(
    docs: list[list[int]], state_dict: Weights, settings: Settings
) -> Iterator[float]:
    """Learn from one document an iteration, and yield each loss."""
    params = [p for matrix in state_dict.values() for row in matrix for p in row]
    m, v = [0.0] * len(params), [0.0] * len(params)
    for step in range(settings.num_steps):
        loss = forward(docs[step % len(docs)], state_dict, settings)
        loss.backward()
        for i, p in enumerate(params):
            p.data, m[i], v[i], *_ = adam(p.data, p.grad, m[i], v[i], step, settings)
            p.grad = 0.0
        yield loss.data


def draw(probs: list[float], u: float, temperature: float) -> int:
    """Lay the probabilities end to end, and see where u, from 0 to 1, lands."""
    if temperature == 0:
        return probs.index(max(probs))
    ends = list(accumulate(probs))
    return bisect(ends, u * ends[-1], hi=len(ends) - 1)


def sample(
    bos: int, temperature: float, rng: Random, state_dict: Weights, settings: Settings
) -> list[int]:
    """Write a new document, feeding each drawn token back in."""
    keys, values = empty_cache(settings), empty_cache(settings)
    token_id = bos
    drawn = []
    for pos_id in range(settings.block_size):
        logits = gpt(token_id, pos_id, keys, values, state_dict, settings)
        scaled = [z / temperature for z in logits] if temperature else logits
        probs = softmax(scaled)
        chances = [p.data for p in probs]
        token_id = draw(chances, rng.random(), temperature)
        if token_id == bos:
            break
        drawn.append(token_id)
    return drawn


def empty_cache(settings: Settings) -> Cache:
    return [[] for _ in range(settings.n_layer)]
